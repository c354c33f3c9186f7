//! Causal profiling, outside the program: the scope before the experiments, and the results after.
//!
//! Each process adds a record to `experiments.json`. All else is made from that file alone: the
//! `.coz` file, the [`curves`] and the ranking.

mod coz;
pub mod curves;
mod estimate;
mod export;
mod phases;
pub mod ranking;
mod record;
pub mod results;
mod scope;
mod store;

use std::ffi::OsString;
use std::process::ExitCode;

use rocprof_sys_recording::causal::SCOPE_FLAG;

pub use self::export::export;
use crate::wording::say;

/// How `rocprof-sys-causal` asks for a ranking.
const RANKING_FLAG: &str = "--internal-causal-ranking-1";

/// Runs what the runtime or `rocprof-sys-causal` asks for, if these are their arguments.
pub fn serve(arguments: &[OsString]) -> Option<ExitCode> {
    let (flag, rest) = arguments.split_first()?;
    let result = match flag.to_str()? {
        SCOPE_FLAG => scope::command(rest),
        RANKING_FLAG => ranking::command(rest),
        _ => return None,
    };
    let result = result.inspect_err(|why| say([format!("error: {why}")]));
    Some(if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

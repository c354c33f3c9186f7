//! An ELF file in, the same file with probes out.
//!
//! [`input::Input::open`] reads the file, [`Survey::of`] finds its functions, the caller chooses
//! among them, and [`rewrite`] does the rest.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

pub mod address;
mod code;
mod debug;
pub mod error;
pub mod input;
pub mod output;
pub mod survey;
pub mod unwind;

use std::path::Path;

use rocprof_sys_recording::probe::SiteId;

use code::Code;
pub use code::Tactic;
use error::Result;
use input::Input;
use output::{Contents, Module, Plan};
pub use survey::{Callee, Function, FunctionId, Loop, Name, Obstacle, Shape, Survey};
use unwind::UnwindTables;

/// A function to clone, and the probes that it gets.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Which function.
    pub function: FunctionId,
    /// The site of its entry and exits, if those get probes.
    pub site: Option<SiteId>,
    /// The site of the first of its [`Shape::loops`], if those get probes. The others follow.
    pub first_loop_site: Option<SiteId>,
    /// What is counted for coverage, if anything.
    pub counters: Option<Counters>,
}

/// A function's counters, by their numbers in the module.
#[derive(Clone, Copy, Debug)]
pub enum Counters {
    /// One, of its calls.
    Entry {
        /// Its number.
        number: u32,
    },
    /// One for each of its [`Shape::blocks`].
    Blocks {
        /// The number of the first. The others follow.
        first: u32,
    },
}

/// Told from any thread how many targets are cloned, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// What to make of an input.
pub struct Request<'a> {
    /// Each function once at most.
    pub targets: Vec<Target>,
    /// What the output says about itself.
    pub module: Module,
    /// For a progress bar.
    pub progress: Option<Progress<'a>>,
}

/// What became of a request.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// For each target, how its callers reach the clone, or why it was left alone.
    pub outcomes: Vec<std::result::Result<Tactic, Obstacle>>,
    /// Indirect jumps that go through a cloned table.
    pub table_jumps: usize,
    /// Indirect jumps whose target is looked up when they run.
    pub translated_jumps: usize,
    /// The bytes of new code.
    pub code_size: u64,
}

/// Writes `input` with probes to `output`. After an error there is no new file.
pub fn rewrite(input: &Input, survey: &Survey, request: Request, output: &Path) -> Result<Summary> {
    let (code, summary) = Code::build(survey, &request.targets, request.progress)?;
    let landing_pad = |piece, old| code.landing_pad(piece, old);
    let unwind = UnwindTables::build(&survey.frames, code.pieces(), code.hops(), landing_pad)
        .map_err(|why| input.error(why.into()))?;
    let plan = Plan::new(input, &request.module, code.sizes(), unwind, output)?;
    let placement = plan.placement();
    let name_of_piece = |piece| code.name_of_piece(piece);
    let sections = debug::describe(input, code.pieces(), name_of_piece, placement.text);
    input.release_pages();
    let contents = code.link(&placement).map_err(|problem| input.error(problem))?;
    plan.write(Contents { sections, ..contents })?;
    Ok(summary)
}

/// What [`rewrite`] would make of the targets, without writing anything.
pub fn rehearse(survey: &Survey, targets: &[Target]) -> Result<Summary> {
    Code::build(survey, targets, None).map(|(_, summary)| summary)
}

//! The command line of `rocprof-sys-critical-trace`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, Command, value_parser};
use rocprof_sys_recording::Recording;

use super::family;
use crate::command::gather;
use crate::error::Error;
use crate::job::{Job, Member};
use crate::outputs::Outputs;
use crate::perfetto;
use crate::run::{Request, Run};
use crate::session::Session;
use crate::wording::say;

const ABOUT: &str = "\
Finds what a recorded run waited for: its critical path through threads, ranks, devices and children.
Writes critical-trace.txt and critical-trace.json, prints the first, and adds the path to the trace.

  ROCPROFSYS_CRITICAL_TRACE=1 mpirun -n 4 ./app.inst    record the dependencies
  rocprof-sys-critical-trace rocprofsys-app.inst-output";

pub fn command() -> Command {
    let paths = Arg::new("paths").value_name("FOLDER or RECORDING").required(true).num_args(1..);
    let output = Arg::new("output").short('o').long("output").value_name("FOLDER");
    Command::new("rocprof-sys-critical-trace")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .arg_required_else_help(true)
        .args([
            paths.value_parser(value_parser!(PathBuf)).help("Folders are searched for recordings"),
            output
                .value_parser(value_parser!(PathBuf))
                .help("Write there, not beside the recordings"),
        ])
}

/// Runs `rocprof-sys-critical-trace` with the arguments of this process.
pub fn main() -> ExitCode {
    let mut command = command();
    let matches = command.get_matches_mut();
    let request = Request {
        paths: matches.get_many("paths").into_iter().flatten().cloned().collect(),
        folder: matches.get_one("output").cloned(),
        ..Request::default()
    };
    let session = Session::new(&request);
    let (mut ranks, mut heads, mut children) = (Vec::new(), Vec::new(), Vec::new());
    for path in gather(&mut command, &request, &session) {
        let Ok(recording) = Recording::open(&path).map_err(|error| session.fail(error.into()))
        else {
            continue;
        };
        match Member::new(recording.process(), &path, &request) {
            member if member.size.is_some() => ranks.push(member),
            member if family::is_head(&path, &recording) => heads.push(member),
            member => children.push(member),
        }
    }
    // Whoever names only a child wants its own path.
    let alone = if ranks.is_empty() && heads.is_empty() { children } else { heads };
    let export = |members: &[(u32, PathBuf)], _: &Member| {
        export(members, &request).unwrap_or_else(|error| session.fail(error));
    };
    alone.iter().for_each(|member| export(&[(member.rank, member.path.clone())], member));
    session.for_each_job(ranks, export);
    if session.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn export(members: &[(u32, PathBuf)], request: &Request) -> Result<(), Error> {
    let mut outputs = Outputs::default();
    let mut job = Job::open(members, request, |_| true)?;
    super::export_job(&job, &mut outputs)?;
    if let Some(path) = job.critical_path.get() {
        // A reader that has seen enough may close the pipe.
        super::text::write(path, &mut std::io::stdout().lock()).ok();
    }
    let settings = &job.settings.clone();
    let lacks_path = |trace: &Path| settings.trace && !(settings.critical_trace && trace.exists());
    let traced = if members.len() > 1 {
        let is_wanted =
            settings.perfetto_combine_traces && lacks_path(&job.names.file("merged", "proto"));
        job.read_ahead(|rank| is_wanted && settings.trace_ranks.contains(rank));
        if is_wanted { perfetto::merged::export(&job, &mut outputs) } else { Ok(()) }
    } else if lacks_path(&job.names.trace(settings)) {
        Run::read(&members[0].1, request).and_then(|run| {
            perfetto::export(&Run { critical_path: job.critical_path.take(), ..run }, &mut outputs)
        })
    } else {
        Ok(())
    };
    say(outputs.notes.iter().chain(&outputs.pointers));
    traced
}

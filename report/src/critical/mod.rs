//! The critical path: the chain of work and waits that decided how long a run took.
//!
//! 1. `read` goes through each process once, and keeps only its waits and what can end them.
//! 2. `edges` gives each wait its cause: a moment of another thread, or of a device.
//! 3. `walk` follows the causes back from the end of the run.
//! 4. `attribute` replays the blocks that the path touches, to learn which functions ran on it.

mod attribute;
mod blame;
pub mod command;
mod edges;
pub mod family;
mod graph;
pub mod json;
mod names;
mod notes;
mod outline;
mod path;
mod read;
mod roles;
mod sampled;
mod stack;
mod text;
mod walk;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use rocprof_sys_settings::OutputNames;

use self::names::Names;
pub use self::path::{CriticalPath, Strand, Stretch};
pub use self::roles::{holds_code, waits_for_a_lock, waits_for_work};
pub use self::text::{paragraph, share};
use crate::error::Error;
use crate::job::Job;
use crate::outputs::{Format, Outputs};
use crate::run::{Request, Run};
use crate::wording::duration;

pub fn find(job: &Job) -> Result<CriticalPath, Error> {
    let (parties, mut names) = (family::of(job), Names::default());
    let mut graph = read::all(job, &parties, &mut names)?;
    edges::between_processes(job, &parties, &mut graph);
    let walk = walk::back_from_the_end(&graph, &parties, &mut names);
    let blame = blame::of(&graph, &walk.segments);
    let outline = outline::of(&graph, &walk.segments);
    let times = attribute::all(job, &parties, &graph, (&walk.segments, &outline, &blame), &names)?;
    let notes = notes::of(job, &parties, &graph, &walk);
    Ok(path::assemble(job, (&parties, &graph, &names), &walk, (outline, blame, times), notes))
}

/// That of a process which is no rank, with its children.
pub fn find_for_process(recording: PathBuf, request: &Request) -> Result<CriticalPath, Error> {
    find(&Job::open(&[(0, recording)], request, |_| false)?)
}

/// Writes the path that was found for a process.
pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    run.critical_path.iter().try_for_each(|path| write(path, &run.names, outputs))
}

/// Finds and writes the path of a job, and leaves it there for the trace.
pub fn export_job(job: &Job, outputs: &mut Outputs) -> Result<(), Error> {
    let path = find(job)?;
    write(job.critical_path.get_or_init(|| path), &job.names, outputs)
}

fn write(path: &CriticalPath, names: &OutputNames, outputs: &mut Outputs) -> Result<(), Error> {
    const KEY: &str = "critical-trace";
    // The names have no process id, and another run may have written to the same folder.
    let head = json::head(path);
    let is_own = |file: &std::path::Path| {
        let mut found = vec![0; head.len()];
        file.is_file()
            && File::open(file).and_then(|mut file| file.read_exact(&mut found)).is_ok()
            && found == head.as_bytes()
    };
    let wanted = names.clone().with_id(None).file(KEY, "json");
    let ((), file) = outputs
        .write_beside_others(Format::Json, KEY, &wanted, is_own, |sink| json::write(path, sink))?;
    let file = file.with_extension("txt");
    outputs.write(Format::Text, KEY, &file, |sink| text::write(path, sink))?;
    let most = path.functions.first().map_or(String::new(), |function| {
        format!(", {} of it in {}", text::share(function.on_path_ns, path.length_ns), function.name)
    });
    let length = duration(path.length_ns);
    outputs.pointers.push(format!("critical path: {} ({length}{most})", file.display()));
    Ok(())
}

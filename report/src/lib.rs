//! Recordings in, traces and profiles out.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
//!
//! One pass over the events makes a `Run`: its call tree, names and notes. Each exporter in
//! `export` then writes its files from that, and replays the events again if it needs them.

mod annotations;
mod answers;
mod carried;
mod causal;
mod command;
mod communicators;
mod counters;
mod coverage;
mod critical;
mod devices;
mod error;
mod export;
mod facts;
mod functions;
mod html;
mod job;
mod labels;
mod memo;
mod metadata;
mod muted;
mod notes;
mod otf2;
mod outputs;
mod overview;
mod parallel;
mod perfetto;
mod places;
mod profile;
mod progress;
mod rocpd;
mod run;
mod samples;
mod session;
mod sink;
mod stacks;
mod summary;
mod tree;
mod turns;
mod wording;

pub use command::main;
pub use critical::command::main as critical_main;

/// The flags of this crate's commands, for their man pages and completions.
pub fn definitions() -> [clap::Command; 2] {
    [command::command(), critical::command::command()]
}

//! The benchmark: every speed target as a ratio to a peer or a floor measured in the same run.
//!
//! Internal to rocprof-sys. Run it with `scripts/bench`; it prints a Markdown table.

mod call_loop;
mod calls;
mod causal;
mod critical;
mod defaults;
mod dormant;
mod export;
mod gpu;
mod locks;
mod measure;
mod memory;
mod merge;
mod mpi;
mod opencl;
mod peers;
mod rewrite;
mod sampling;
mod start;
mod table;

use std::process::ExitCode;

use measure::Effort;

struct Section {
    name: &'static str,
    about: &'static str,
    run: fn(Effort),
}

const SECTIONS: [Section; 15] = [
    Section { name: "calls", about: "Every call traced and profiled", run: calls::run },
    Section { name: "export", about: "Export to Perfetto and rocpd", run: export::run },
    Section { name: "start", about: "Start and exit of an empty program", run: start::run },
    Section {
        name: "rewrite",
        about: "Rewriting every function of large files",
        run: rewrite::run,
    },
    Section {
        name: "dormant",
        about: "Rewritten programs with recording off, and with coverage",
        run: dormant::run,
    },
    Section {
        name: "defaults",
        about: "Real programs with default flags, export included",
        run: defaults::run,
    },
    Section { name: "memory", about: "Memory of the runtime", run: memory::run },
    Section { name: "sampling", about: "Sampling at 1,000 Hz", run: sampling::run },
    Section { name: "mpi", about: "MPI", run: mpi::run },
    Section { name: "locks", about: "Uncontended locks", run: locks::run },
    Section { name: "opencl", about: "OpenCL on PoCL", run: opencl::run },
    Section { name: "gpu", about: "Dispatches from the double of rocprofiler-sdk", run: gpu::run },
    Section { name: "merge", about: "Merging the recordings of a job", run: merge::run },
    Section { name: "causal", about: "Causal predictions and real changes", run: causal::run },
    Section { name: "critical", about: "The critical path", run: critical::run },
];

fn main() -> ExitCode {
    let (flags, names): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let is_section = |name: &String| SECTIONS.iter().any(|section| section.name == name);
    if !flags.iter().all(|flag| flag == "--quick") || !names.iter().all(is_section) {
        eprintln!("usage: scripts/bench [--quick] [SECTION...]\n");
        eprintln!("  --quick   Tiny runs that only show that the benchmark works");
        SECTIONS.iter().for_each(|section| eprintln!("  {:9} {}", section.name, section.about));
        return ExitCode::from(if flags.iter().any(|flag| flag == "--help" || flag == "-h") {
            0
        } else {
            2
        });
    }
    let effort = if flags.is_empty() { Effort::Full } else { Effort::Quick };

    table::begin(effort);
    let mut status = ExitCode::SUCCESS;
    for section in SECTIONS
        .iter()
        .filter(|section| names.is_empty() || names.iter().any(|name| name == section.name))
    {
        table::heading(section.about);
        if std::panic::catch_unwind(|| (section.run)(effort)).is_err() {
            table::figure("The rest of this section", "failed; see stderr");
            status = ExitCode::FAILURE;
        }
    }
    status
}

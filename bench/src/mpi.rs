//! What a wrapped call of MPI costs, and what all of the recording costs a real MPI program.

use std::collections::BTreeMap;
use std::path::Path;

use rocprof_sys_harness::{Mpi, Profile, Scratch, Workload, binary, repository};

use crate::measure::{Effort, seconds};
use crate::table::{self, Target};

/// As `programs/mpi_calls.c` has it.
const ROUNDS_A_BATCH: u64 = 20_000;

pub fn run(effort: Effort) {
    wrapped_calls(effort, Mpi::Open, "Open MPI");
    wrapped_calls(effort, Mpi::Mpich, "MPICH");
    lammps(effort);
}

fn wrapped_calls(effort: Effort, mpi: Mpi, name: &str) {
    let (scratch, batches) = (Scratch::new(), effort.pick(1, 20));
    let source = repository().join("bench/programs/mpi_calls.c");
    mpi.compile(&scratch, source.to_str().expect("the path is text"), "-O2 -lm", "app");
    // Several processes, since the addresses that one gets can slow all of its batches.
    let mut best = BTreeMap::new();
    for _ in 0..effort.pick(1, 5) {
        scratch.remove_outputs();
        // Open MPI's empty polls would each be a system call.
        let launcher = mpi.launcher(&scratch, 1).words("env OMPI_MCA_mpi_yield_when_idle=0");
        let run = (launcher.arg(binary("rocprof-sys-run")).words(&format!("-- ./app {batches}")))
            .envs([("ROCPROFSYS_TRACE", "off"), ("ROCPROFSYS_USE_SAMPLING", "off")])
            .succeed();
        assert_eq!(scratch.profile().calls("MPI_Send"), batches * ROUNDS_A_BATCH, "we lost calls");
        for line in run.stdout.lines() {
            let (what, time) = line.split_once('\t').expect("a line has a name and a time");
            let best = best.entry(what.to_owned()).or_insert(f64::INFINITY);
            *best = best.min(time.parse().expect("a number"));
        }
    }

    let floor = best["floor"];
    table::figure(format!("{name}: floor, two `rdtsc`"), format!("{floor:.1} ns a call"));
    for (what, straight) in &best {
        let Some(kind) = what.strip_prefix("straight ") else { continue };
        let added = best[&format!("imported {kind}")] - straight;
        table::judged(
            format!("{name}: added to {kind}, to the floor"),
            format!("{added:.1} ns on {straight:.1} ns a call"),
            added / floor,
            "x",
            Target::AtMost(2.5),
        );
    }
}

fn lammps(effort: Effort) {
    const SOURCES: [&str; 3] =
        ["TRACE_THREAD_LOCKS", "TRACE_THREAD_RW_LOCKS", "TRACE_THREAD_SPIN_LOCKS"];
    const FORMATS: [&str; 2] = ["USE_OTF2", "USE_ROCPD"];
    let (scratch, workload) = (Scratch::new(), Workload::Lammps { ranks: 2 });
    let (rewritten, _) = workload.instrument(&scratch, "--with-libraries=lammps", "rewritten");
    let time = |file: &Path, switches: &[&str]| {
        scratch.remove_outputs();
        let settings = switches.iter().map(|name| (format!("ROCPROFSYS_{name}"), "on"));
        seconds(workload.command(&scratch, file, effort.pick(1, 150)).envs(settings))
    };
    let [plain, with_sources, with_formats] = effort.best_of(
        3,
        [&|| time(&workload.original(), &[]), &|| time(&rewritten, &SOURCES), &|| {
            time(&rewritten, &[&SOURCES[..], &FORMATS].concat())
        }],
    );
    let profile = Profile::read(scratch.find_one(r"wall_clock-0\.json"));
    assert!(profile.calls("MPI_Send") > 0 && !scratch.find(r"merged\.proto").is_empty());
    for (name, ours) in [
        (
            "LAMMPS on 2 ranks, with its library, MPI, locks and the merge: time, to the original",
            with_sources,
        ),
        ("The same, with OTF2 and rocpd too", with_formats),
    ] {
        let measured = format!("{ours:.2} and {plain:.2} s");
        table::judged(name, measured, ours / plain, "x", Target::AtMost(1.05));
    }
}

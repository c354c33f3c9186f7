//! What a wrapped call of MPI costs, and what all of the recording costs a real MPI program.

use std::path::Path;

use rocprof_sys_harness::{Mpi, Scratch, Workload, repository};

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
    let (scratch, batches) = (Scratch::new(), effort.pick(1, 100));
    let source = repository().join("bench/programs/mpi_calls.c");
    mpi.compile(&scratch, source.to_str().expect("the path is text"), "-O2 -lm", "app");
    // Open MPI's empty polls would each be a system call.
    let run = (mpi.profiler(&scratch, 1).env("ROCPROFSYS_TRACE", "off"))
        .env("ROCPROFSYS_USE_SAMPLING", "off")
        .words(&format!("-- /usr/bin/env OMPI_MCA_mpi_yield_when_idle=0 ./app {batches}"))
        .succeed();
    assert_eq!(scratch.profile().calls("MPI_Send"), batches * ROUNDS_A_BATCH, "we lost calls");

    let number = |text: &str| text.parse::<f64>().expect("a number");
    let (floor, kinds) = run.stdout.split_once('\n').expect("the floor comes first");
    table::figure(format!("{name}: floor, two `rdtsc`"), format!("{:.1} ns", number(floor)));
    for line in kinds.lines() {
        let [kind, straight, wrapped] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a line has three fields: {line}")
        };
        let (straight, added) = (number(straight), number(wrapped) - number(straight));
        table::judged(
            format!("{name}: added to {kind}, to the floor"),
            format!("{added:.1} ns on {straight:.1} ns a call"),
            added / number(floor),
            "x",
            Target::AtMost(2.5),
        );
    }
}

fn lammps(effort: Effort) {
    let (scratch, workload) = (Scratch::new(), Workload::Lammps { ranks: 2 });
    let (rewritten, _) = workload.instrument(&scratch, "--with-libraries=lammps", "rewritten");
    let command = |file: &Path| {
        scratch.remove_outputs();
        workload.command(&scratch, file, effort.pick(1, 150))
    };
    let [plain, ours] = effort
        .best_of(3, [&|| seconds(command(&workload.original())), &|| seconds(command(&rewritten))]);
    assert!(scratch.profiles().iter().any(|profile| profile.calls("MPI_Send") > 0));
    table::judged(
        "LAMMPS and its library on 2 ranks: time with the export, to the original",
        format!("{ours:.2} and {plain:.2} s"),
        ours / plain,
        "x",
        Target::AtMost(1.05),
    );
}

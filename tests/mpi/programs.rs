//! Whole programs, and Open MPI's own count of their messages.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Mpi, Profile, Scratch, Workload};
use rocprof_sys_recording::facts::{Fact, Ranks};

use crate::transcript::ranks;

/// Messages and bytes, by sender and receiver.
type Matrix = BTreeMap<(u32, u32), (u64, u64)>;

/// Open MPI takes `--mca pml` only once, so each rank changes its own. Its monitoring counts every
/// persistent send as the program's, so `MPI_Alltoall` gets an algorithm that has none.
const MONITORED: &str = r#"#!/bin/sh
export OMPI_MCA_pml=ob1,monitoring OMPI_MCA_pml_monitoring_enable=2
export OMPI_MCA_pml_monitoring_enable_output=3 OMPI_MCA_pml_monitoring_filename=monitoring
export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_alltoall_algorithm=2
exec "$PROGRAM" "$@"
"#;

fn monitored(scratch: &Scratch) -> Matrix {
    let line = regex::Regex::new(r"(?m)^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs sent").unwrap();
    let text: String = scratch.find(r"monitoring\..*").iter().map(|it| scratch.read(it)).collect();
    let numbers = line.captures_iter(&text).map(|it| it.extract().1.map(|n| n.parse().unwrap()));
    let cell = |[from, to, bytes, count]: [u64; 4]| ((from as u32, to as u32), (count, bytes));
    numbers.map(cell).collect()
}

/// By the sends, and by the receives.
fn recorded(scratch: &Scratch) -> [Matrix; 2] {
    let mut matrices = [Matrix::new(), Matrix::new()];
    for (own, rank) in (0..).zip(ranks(scratch)) {
        let communicators = rank.communicators();
        for fact in rank.facts() {
            let (Fact::Send { message, .. } | Fact::Receive { message, .. }) = fact else {
                continue;
            };
            let peer = Ranks::nth(&communicators[&message.communicator].members, message.peer);
            let (count, bytes) = match fact {
                Fact::Send { .. } => matrices[0].entry((own, peer.unwrap())).or_default(),
                _ => matrices[1].entry((peer.unwrap(), own)).or_default(),
            };
            (*count, *bytes) = (*count + 1, *bytes + message.bytes);
        }
    }
    matrices
}

fn in_job_profile(scratch: &Scratch) -> Matrix {
    let text = scratch.read(scratch.find_one(r"job-profile\.json"));
    let mut profile: serde_json::Value = serde_json::from_str(&text).unwrap();
    let rows = (0..).zip(profile["ranks"].as_array_mut().unwrap()).flat_map(|(from, rank)| {
        let row: Vec<(u32, u64, u64)> = serde_json::from_value(rank["sent_to"].take()).unwrap();
        row.into_iter().map(move |(to, count, bytes)| ((from, to), (count, bytes)))
    });
    rows.collect()
}

/// Returns the folder, and the program's result.
fn agrees_with_the_monitoring(workload: Workload, flags: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    let (rewritten, _) = workload.instrument(&scratch, flags, "rewritten");
    let script = scratch.write("monitored", MONITORED);
    scratch.tool("chmod").arg("+x").arg(&script).succeed();
    let job = workload.command(&scratch, &script, 1).env("PROGRAM", rewritten);
    let run = job.env("ROCPROFSYS_TRACE", "off").succeed();

    let (expected, [sent, received]) = (monitored(&scratch), recorded(&scratch));
    let (count, bytes) = expected.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    println!("{}: {count} messages with {bytes} bytes", workload.name());
    assert!(expected.len() >= 8, "{expected:?}");
    assert_eq!(sent, expected);
    assert_eq!(received, expected);
    assert_eq!(in_job_profile(&scratch), expected);
    let result = workload.result(&scratch, &run);
    (scratch, result)
}

#[test]
fn lammps_has_the_messages_that_open_mpi_counts() {
    let workload = Workload::Lammps { ranks: 4 };
    let (scratch, result) = agrees_with_the_monitoring(workload, "--with-libraries=lammps");
    let plain = workload.command(&scratch, &workload.original(), 1).succeed();
    assert!(result.starts_with("energy -"), "{result}");
    assert_eq!(result, workload.result(&scratch, &plain));
    let profile = Profile::read(scratch.find_one(r"wall_clock-0\.json"));
    assert!(profile.parents("MPI_Send").iter().any(|name| name.contains("forward_comm")));
}

#[test]
fn hpcc_has_the_messages_that_open_mpi_counts() {
    let (_, result) = agrees_with_the_monitoring(Workload::Hpcc { ranks: 4 }, "");
    assert!(result.starts_with("Success=1\n"), "{result}");
}

#[test]
fn fortran_with_mpi_and_openmp() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, "mpi/hybrid.f90", "-fopenmp", "app");
        scratch.instrument("-i 0", "app", "app.inst");
        let job = mpi.launcher(&scratch, 2).env("OMP_WAIT_POLICY", "passive");
        assert_eq!(job.arg("./app.inst").succeed().stdout, "heat 1024.000\n");
        let matrix = Matrix::from([((0, 1), (40, 320)), ((1, 0), (40, 320))]);
        assert_eq!(recorded(&scratch), [matrix.clone(), matrix]);
        for rank in 0..2 {
            let profile = Profile::read(scratch.find_one(&format!(r"wall_clock-{rank}\.json")));
            assert_eq!(profile.calls("rod::exchange > MPI_Sendrecv"), 40);
            assert_eq!((profile.calls("MPI_Sendrecv"), profile.calls("MPI_Reduce")), (40, 1));
        }
    }
}

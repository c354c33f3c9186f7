//! The facts of a real MPI program reach its outputs, whatever befalls the recording.

use rocprof_sys_harness::{Command, Mpi, Scratch};
use serde_json::json;

use crate::profile::{function, job_profile};

fn built(mpi: Mpi, instrument: &str) -> Scratch {
    let scratch = Scratch::new();
    mpi.compile(&scratch, "job/ring.c", "-O1", "app");
    scratch.instrument(instrument, "app", "app.inst");
    scratch
}

/// It sends to itself, and so waits for no other process.
fn one_rank(scratch: &Scratch, arguments: &str) -> Command {
    Mpi::Mpich.launcher(scratch, 1).arg("./app.inst").words(arguments)
}

/// The count, the least and the most of the tags. Each slice must have just its own two messages.
fn tags(scratch: &Scratch) -> [i64; 3] {
    let [tag, second, third] =
        ["tag", "tag_2", "tag_3"].map(|it| format!("extract_arg(arg_set_id, 'debug.{it}')"));
    let trace = scratch.trace();
    let others =
        format!("name != 'MPI_Sendrecv' and {second} >= 0 or {third} >= 0 or {tag} != {second}");
    assert_eq!(trace.integer(&format!("select count(*) from slice where {others}")), 0);
    let sql =
        format!("select count(tag), min(tag), max(tag) from (select {second} as tag from slice)");
    let row = trace.query(&sql).remove(0);
    [0, 1, 2].map(|column| row[column].integer())
}

#[test]
fn the_job_profile_has_every_message_and_every_poll() {
    for (mpi, size) in [(Mpi::Open, 3), (Mpi::Mpich, 2)] {
        let scratch = built(mpi, "-i 0");
        let run = mpi.launcher(&scratch, size).words("./app.inst 5 30000").succeed();
        let profile = job_profile(&scratch);
        for rank in 0..size {
            let mut row = [[rank, 1, 0], [(rank + 1) % size, 5, 5 * 4 * (rank + 1)]];
            row.sort_unstable();
            assert_eq!(profile["ranks"][rank as usize]["sent_to"], json!(row));
        }
        let tests: Vec<u64> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
        let calls = &function(&profile, "MPI_Test")["calls"];
        assert_eq!(
            [calls["min"].as_u64(), calls["max"].as_u64()],
            [tests.iter().copied().min(), tests.iter().copied().max()]
        );
        let share = &profile["over_ranks"]["mpi_percent"];
        assert!(
            share["min"].as_f64() > Some(0.0) && share["max"].as_f64() < Some(100.0),
            "{share}"
        );
    }
}

#[test]
fn a_kill_loses_no_message_and_no_poll() {
    let scratch = built(Mpi::Mpich, "-i 0 -E has_come");
    assert!(!one_rank(&scratch, "3000 20001 kill").run().succeeded());
    scratch.ours("report").arg(".").succeed();
    assert_eq!(tags(&scratch), [3000, 0, 2999]);
    assert_eq!(scratch.profile().calls("main > MPI_Test"), 20001);
    assert!(
        !scratch.read(scratch.find_one("wall_clock.*txt")).contains(" -"),
        "a time is negative"
    );
}

#[test]
fn the_polls_of_a_muted_function_go_to_its_caller() {
    let scratch = built(Mpi::Mpich, "");
    let run = one_rank(&scratch, "0 2000000").env("ROCPROFSYS_TRACE", "off").succeed();
    let profile = scratch.profile();
    assert_eq!(profile.calls("MPI_Test").to_string(), run.stdout.trim());
    assert_eq!(profile.parents("MPI_Test"), ["has_come [muted]", "main"]);
    assert!(profile.calls("main > MPI_Test") > 0, "{profile}");
}

#[test]
fn the_ring_buffer_keeps_the_last_messages() {
    let scratch = built(Mpi::Mpich, "-i 0");
    let limited = one_rank(&scratch, "100000 7").env("ROCPROFSYS_RECORDING_LIMIT_MB", "1");
    limited.env("ROCPROFSYS_PERFETTO_FILL_POLICY", "ring_buffer").succeed();
    let [count, first, last] = tags(&scratch);
    assert!(
        first > 0 && (count, last) == (100_000 - first, 99_999),
        "{count} from {first} to {last}"
    );
}

#[test]
fn messages_between_trace_windows_are_on_no_slice() {
    let scratch = built(Mpi::Mpich, "-i 0");
    one_rank(&scratch, "200000 0").env("ROCPROFSYS_TRACE_PERIODS", "0.002:0.0005:0").succeed();
    let [count, ..] = tags(&scratch);
    assert!((1..200_000).contains(&count), "{count}");
}

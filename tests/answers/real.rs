//! Answers about programs that really ran.

use rocprof_sys_harness::{Mpi, Profile, Row, Scratch};

use super::{json, rows};

#[test]
fn the_calls_of_a_real_job_are_counted_and_timed_as_in_its_profiles() {
    let scratch = Scratch::new();
    Mpi::Open.record(&scratch, "job/halo.c", "-O1", 3);
    let all = json(&scratch, ". --source calls --match ^MPI_(Send|Wait)$");
    let mut found = rows(&all["functions"], "name count processes");
    found.sort();
    assert_eq!(found, ["MPI_Send 120 3", "MPI_Wait 180 3"]);
    let one = json(&scratch, ". --source calls --rank 1 --callers ^MPI_Recv$");
    assert_eq!(rows(&one["callers"], "caller name count"), ["app MPI_Recv 20"]);

    let of_rank = |profile: &Profile| -> f64 {
        let is_mpi = |row: &&Row| {
            row.path.iter().position(|name| name.starts_with("MPI_")) == Some(row.path.len() - 1)
        };
        profile.rows.iter().filter(is_mpi).map(|row| row.sum).sum()
    };
    let seconds: f64 = scratch.profiles().iter().map(of_rank).sum();
    assert!((all["mpi"]["time_ns"].as_f64().unwrap() / 1e9 - seconds).abs() < 1e-4, "{all}");
}

#[test]
fn a_sampled_run_is_answered_from_its_samples() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2 -g", "sampling/split.c", "app");
    scratch.ours("sample").words("-f 500 -- ./app 1000 3").succeed();
    let all = json(&scratch, ". --tree");
    assert_eq!(all["source"], "samples");
    let profile = Profile::read(scratch.find_one(r"sampling_cpu_clock.*\.json"));
    let mut expected = Vec::from_iter(
        profile.rows.iter().map(|row| format!("{} {}", row.path[row.path.len() - 1], row.count)),
    );
    let mut found = rows(&all["tree"], "name count");
    expected.sort();
    found.sort();
    assert!(found.iter().any(|row| row.starts_with("main ")), "{found:?}");
    assert_eq!(found, expected);
}

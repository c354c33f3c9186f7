//! Who gets which folder and id.

use std::collections::BTreeSet;
use std::path::Path;

use rocprof_sys_settings::{Claim, Process, resolve};

use crate::process;

fn claim(process: &Process) -> Claim {
    Claim::new(&resolve(process, &[]).settings, process).unwrap()
}

/// The recording's path below the working directory, without its extension.
fn place(claim: &Claim, folder: &Path) -> String {
    assert!(claim.recording().is_file());
    claim.recording().strip_prefix(folder).unwrap().to_str().unwrap().replace(".rocprofsys", "")
}

fn claimed(process: &Process) -> String {
    place(&claim(process), &process.directory)
}

/// A rank of two under Open MPI, started some minutes after 09:30.
fn rank(folder: &Path, job: &str, rank: &str, minutes: i64, settings: &[(&str, &str)]) -> Process {
    let launcher =
        [("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", "2"), ("PMIX_NAMESPACE", job)];
    let mut process =
        process(folder, &[settings, &launcher, &[("ROCPROFSYS_OUTPUT_PATH", "o")]].concat());
    process.launch_time.unix_seconds += 60 * minutes;
    process
}

#[test]
fn serial_runs_have_upstreams_names_until_one_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let usual = process(folder.path(), &[]);
    assert_eq!(claimed(&usual), "rocprofsys-app-output/2025-03-04_09.30/recording-4711");
    assert_eq!(claimed(&usual), "rocprofsys-app-output/2025-03-04_09.30/recording-4711_2");

    let fixed = process(
        folder.path(),
        &[
            ("ROCPROFSYS_OUTPUT_PATH", "o"),
            ("ROCPROFSYS_OUTPUT_PREFIX", "sub/%tag%"),
            ("ROCPROFSYS_TIME_OUTPUT", "off"),
            ("ROCPROFSYS_USE_PID", "off"),
        ],
    );
    let first = claim(&fixed);
    assert_eq!(place(&first, folder.path()), "o/sub/app-recording");
    assert_eq!(place(&first.for_child(5).unwrap(), folder.path()), "o/sub/app-recording-5");
    std::fs::rename(first.recording(), first.names().file("metadata", "json")).unwrap();
    assert_eq!(claimed(&fixed), "o/sub/app-recording-4711");
}

#[test]
fn ranks_share_a_folder_across_minutes_and_jobs_do_not() {
    let folder = tempfile::tempdir().unwrap();
    let start = |job, number, minutes| claimed(&rank(folder.path(), job, number, minutes, &[]));
    assert_eq!(start("a", "1", 0), "o/2025-03-04_09.30/recording-1");
    assert_eq!(start("b", "0", 0), "o/2025-03-04_09.30_2/recording-0");
    assert_eq!(start("a", "1", 1), "o/2025-03-04_09.31/recording-1", "the job's second program");
    assert_eq!(start("a", "0", 5), "o/2025-03-04_09.30/recording-0");
    assert_eq!(start("b", "1", 7), "o/2025-03-04_09.30_2/recording-1");
    assert_eq!(start("a", "0", 9), "o/2025-03-04_09.31/recording-0");
    let child = claim(&rank(folder.path(), "c", "1", 20, &[])).for_child(9).unwrap();
    assert_eq!(place(&child, folder.path()), "o/2025-03-04_09.50/recording-1-9");
}

#[test]
fn that_holds_without_a_time_folder_and_with_the_time_in_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let settings = [("ROCPROFSYS_TIME_OUTPUT", "off"), ("ROCPROFSYS_USE_PID", "off")];
    assert_eq!(claimed(&rank(folder.path(), "a", "0", 0, &settings)), "o/recording-0");
    assert_eq!(claimed(&rank(folder.path(), "b", "1", 0, &settings)), "o/run_2/recording-1");
    for number in [0, 1] {
        let mut process = rank(folder.path(), "c", &number.to_string(), number, &settings);
        process.environment.set("ROCPROFSYS_OUTPUT_PATH", "t/at-%launch_time%");
        assert_eq!(claimed(&process), format!("t/at-2025-03-04_09.30/recording-{number}"));
    }
}

#[test]
fn jobs_that_start_at_once_agree_each_on_a_folder_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let ready = std::sync::Barrier::new(16);
    let start = |index: i64| {
        let process =
            rank(folder.path(), &(index / 2).to_string(), &(index % 2).to_string(), index % 2, &[]);
        ready.wait();
        claim(&process).names().folder().to_owned()
    };
    let folders: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|index| scope.spawn(move || start(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(folders.chunks(2).all(|job| job[0] == job[1]), "{folders:?}");
    assert_eq!(folders.iter().collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn the_innermost_launcher_gives_the_rank() {
    let batch = [("SLURM_JOB_ID", "7"), ("SLURM_PROCID", "1"), ("SLURM_NTASKS", "4")];
    let rank_with = |more: &[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        process(folder.path(), &[&batch, more].concat()).job().map(|job| (job.rank, job.size))
    };
    let step = ("SLURM_STEP_ID", "0");
    assert_eq!(rank_with(&[]), None);
    assert_eq!(rank_with(&[step]), Some((1, 4)));
    assert_eq!(
        rank_with(&[step, ("OMPI_COMM_WORLD_RANK", "5"), ("OMPI_COMM_WORLD_SIZE", "6")]),
        Some((5, 6))
    );
    assert_eq!(
        rank_with(&[step, ("PMI_RANK", "7"), ("PMI_SIZE", "8"), ("MPI_LOCALRANKID", "0")]),
        Some((7, 8))
    );
    assert_eq!(rank_with(&[("PMI_RANK", "x"), ("PMI_SIZE", "8")]), None);
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("o"), "").unwrap();
    let process = rank(folder.path(), "a", "0", 0, &[]);
    let error = Claim::new(&resolve(&process, &[]).settings, &process).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("cannot create {}", folder.path().join("o").display())),
        "{error}"
    );
}

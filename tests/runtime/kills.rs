//! `SIGKILL` loses nothing, and a job that still runs can be looked at.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rocprof_sys_harness::{Profile, Scratch, Status};

use crate::{LIVE_FILE, OUTPUT_FOLDER, RECORDING, app, remove_outputs, rewritten, unfinished};

const COUNTED: [&str; 2] = ["main > first", "worker > second"];

fn logged(scratch: &Scratch) -> [u64; 2] {
    let log = std::fs::read(scratch.path("log")).unwrap();
    [0, 1].map(|thread| u64::from_le_bytes(log.as_chunks().0[thread]))
}

fn returned(profile: &Profile) -> [u64; 2] {
    COUNTED.map(|path| profile.calls(path) - unfinished(profile, path))
}

fn report(scratch: &Scratch) -> Profile {
    scratch.ours("report").arg(OUTPUT_FOLDER).succeed();
    scratch.profile()
}

#[test]
fn every_call_that_returned_survives_a_kill_at_any_moment() {
    let scratch = rewritten("counting");
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..200 {
        let mut running = app(&scratch).env("ROCPROFSYS_TRACE", "off").spawn();
        running.wait_for_line("started");
        std::thread::sleep(Duration::from_micros(random.u64(..1 << (6 + round % 8))));
        running.signal(libc::SIGKILL);
        assert_eq!(running.finish().status, Status::Killed(libc::SIGKILL));

        let profile = report(&scratch);
        for (returned, logged) in returned(&profile).into_iter().zip(logged(&scratch)) {
            // The program counts a call just after it has returned.
            assert!(
                (logged..=logged + 1).contains(&returned),
                "{logged} logged in round {round}\n{profile}"
            );
        }
        assert_eq!(unfinished(&profile, "main"), 1, "{profile}");
        assert!(scratch.find(LIVE_FILE).is_empty());
        remove_outputs(&scratch);
    }
}

#[test]
fn a_recovered_recording_stands_alone() {
    let scratch = rewritten("endings");
    let mut running = app(&scratch).arg("wait").spawn();
    running.wait_for_line("waiting");
    running.signal(libc::SIGKILL);
    running.finish();
    let first = report(&scratch).calls_by_name();
    assert_eq!((first["work"], first["end"]), (10000, 1));
    assert_eq!(scratch.trace().slices("work"), 10000);

    std::fs::remove_file(scratch.path("app.inst")).unwrap();
    assert_eq!(report(&scratch).calls_by_name(), first);
}

#[test]
fn a_damaged_live_file_gives_what_can_be_read() {
    /// The first raw slots of the first buffer, its header, and the first blocks after that.
    const IN_USE: [std::ops::Range<usize>; 3] = [4096..60_000, 135_168..135_200, 135_232..150_000];
    let scratch = rewritten("endings");
    let mut running = app(&scratch).arg("wait").env("ROCPROFSYS_TRACE", "off").spawn();
    running.wait_for_line("waiting");
    running.signal(libc::SIGKILL);
    running.finish();
    let files = [RECORDING, LIVE_FILE].map(|name| scratch.find_one(name));
    let [recording, live] = files.each_ref().map(|path| std::fs::read(path).unwrap());

    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..40 {
        let mut damaged = live.clone();
        for _ in 0..=round {
            damaged[random.usize(IN_USE[round % 3].clone())] = random.u8(..);
        }
        if round % 10 == 9 {
            damaged.truncate(random.usize(..damaged.len()));
        }
        std::fs::write(&files[0], &recording).unwrap();
        std::fs::write(&files[1], damaged).unwrap();
        let run = scratch.ours("report").arg(OUTPUT_FOLDER).run();
        assert!(matches!(run.status, Status::Exited(0 | 1)), "round {round}: {run}");
        // Damage among the raw slots spares the two blocks that were packed before them.
        if round % 3 == 0 && round % 10 != 9 {
            assert!(scratch.profile().calls("work") >= 8000, "round {round}: {run}");
        }
    }
}

#[test]
fn without_its_live_file_a_recording_says_that_its_end_is_missing() {
    let scratch = rewritten("endings");
    let mut running = app(&scratch).arg("wait").spawn();
    running.wait_for_line("waiting");
    running.signal(libc::SIGKILL);
    running.finish();
    std::fs::remove_file(scratch.find_one(LIVE_FILE)).unwrap();
    let run = scratch.ours("report").arg(OUTPUT_FOLDER).run();
    assert!(run.stderr.contains("missing"), "{run}");
}

#[test]
fn a_report_on_a_running_job_shows_where_it_hangs_and_does_not_disturb_it() {
    let scratch = rewritten("endings");
    let mut running = app(&scratch).arg("wait").spawn();
    running.wait_for_line("waiting");
    let live_file = scratch.find_one(LIVE_FILE);
    assert_eq!(live_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let recording = std::fs::read(scratch.find_one(RECORDING)).unwrap();

    let profile = report(&scratch);
    assert_eq!((profile.calls("main > work"), unfinished(&profile, "main > end")), (10000, 1));
    assert!(live_file.exists());
    assert!(std::fs::read(scratch.find_one(RECORDING)).unwrap().starts_with(&recording));

    assert!(running.finish().succeeded());
    let profile = scratch.profile();
    assert_eq!((profile.calls("main > work"), unfinished(&profile, "main > end")), (10000, 0));
    assert!(!live_file.exists());
}

#[test]
fn a_report_on_a_busy_job_lies_between_its_counts_before_and_after() {
    let scratch = rewritten("counting");
    for _ in 0..5 {
        let mut running = app(&scratch).env("ROCPROFSYS_TRACE", "off").spawn();
        running.wait_for_line("started");
        for _ in 0..4 {
            let (before, returned, after) =
                (logged(&scratch), returned(&report(&scratch)), logged(&scratch));
            for thread in 0..2 {
                let bounds = before[thread]..=after[thread] + 1;
                assert!(bounds.contains(&returned[thread]), "{returned:?} is not in {bounds:?}");
            }
        }
        running.signal(libc::SIGKILL);
        running.finish();
        std::fs::remove_file(scratch.find_one(LIVE_FILE)).unwrap();
        remove_outputs(&scratch);
    }
}

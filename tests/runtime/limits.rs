//! A recording that reaches its limit, or cannot be written, says so once; the program goes on.

use rocprof_sys_harness::{Finished, Profile, Scratch, Status};

use crate::{LIVE_FILE, OUTPUT_FOLDER, RECORDING, app, live_folder, rewritten};

const CALLS: u64 = 2_000_000;

#[track_caller]
fn assert_unharmed(scratch: &Scratch, run: &Finished) {
    assert_eq!((run.status, run.stdout.as_str()), (Status::Exited(3), "done\n"), "{run}");
    assert!(scratch.find(LIVE_FILE).is_empty());
}

#[track_caller]
fn assert_one_warning(run: &Finished, cause: &str) {
    let lines: Vec<_> = run.stderr.lines().collect();
    assert!(
        matches!(lines[..], [line] if line.starts_with("[rocprof-sys] warning:") && line.contains(cause)),
        "{run}"
    );
}

#[test]
fn the_policy_says_which_end_of_the_run_is_kept() {
    for (policy, kept, verbose) in [("discard", (1, 0), "-1"), ("ring_buffer", (0, 1), "0")] {
        let scratch = rewritten("phases");
        let command = app(&scratch)
            .env("ROCPROFSYS_RECORDING_LIMIT_MB", "1")
            .env("ROCPROFSYS_VERBOSE", verbose);
        let run = command.env("ROCPROFSYS_PERFETTO_FILL_POLICY", policy).run();
        assert_unharmed(&scratch, &run);
        assert_eq!(run.stderr.matches("reached its limit of 1 MB").count(), 1, "{run}");
        let length = scratch.find_one(RECORDING).metadata().unwrap().len();
        assert!((400_000..=1_000_000).contains(&length), "{length} bytes");

        let profile = scratch.profile();
        assert_eq!((profile.calls("opening"), profile.calls("closing")), kept, "{profile}");
        assert_eq!(profile.parents("middle"), ["main"]);
        assert!((20_000..CALLS).contains(&profile.calls("middle")), "{profile}");
        assert!(std::fs::read_to_string(&profile.file).unwrap().contains("reached its limit"));
    }
}

#[test]
fn a_child_that_is_forked_past_the_limit_has_a_recording_of_its_own() {
    let scratch = rewritten("phases");
    let run = app(&scratch).arg("fork").env("ROCPROFSYS_RECORDING_LIMIT_MB", "1");
    let run = run.env("ROCPROFSYS_PERFETTO_FILL_POLICY", "discard").run();
    assert_unharmed(&scratch, &run);
    assert_eq!(run.stderr.matches("children of vfork").count(), 1, "{run}");
    let ends = |profile: &Profile| (profile.calls("opening"), profile.calls("closing"));
    let mut ends: Vec<_> = scratch.profiles().iter().map(ends).collect();
    ends.sort_unstable();
    assert_eq!(ends, [(0, 1), (1, 0)]);
}

#[test]
fn an_output_folder_that_cannot_be_made() {
    let scratch = rewritten("phases");
    let run = app(&scratch).env("ROCPROFSYS_OUTPUT_PATH", "app/below-a-file").run();
    assert_unharmed(&scratch, &run);
    assert_one_warning(&run, "app/below-a-file");
}

/// A limit on the size of files fills the disk for anyone, and adds a fatal `SIGXFSZ`.
fn run_with_size_limit(scratch: &Scratch, kibibytes: u32) -> Finished {
    let script = format!("ulimit -f {}; exec ./app.inst", 2 * kibibytes);
    let command = scratch.command("/bin/sh").args(["-c", &script]);
    command
        .env("ROCPROFSYS_OUTPUT_PATH", OUTPUT_FOLDER)
        .env("ROCPROFSYS_TMPDIR", live_folder(scratch))
        .run()
}

/// The outputs and the live file share a tmpfs, which is copied out before it vanishes. Where the
/// system allows no mount, the limit on size has to do.
fn run_on_small_disk(scratch: &Scratch, kibibytes: u32) -> Finished {
    let script = format!(
        "mkdir -p disk && mount -t tmpfs -o size={}k none disk && mkdir disk/live disk/{OUTPUT_FOLDER} \
         && echo > disk/first-page && echo > mounted || exit
         ./app.inst; status=$?; cp -r disk/* . && exit $status",
        kibibytes + 4
    );
    let command = scratch.tool("/bin/sh").args(["-c", r#"unshare -Urm /bin/sh -c "$0""#, &script]);
    let run = command
        .env("HOME", scratch.root())
        .env("ROCPROFSYS_OUTPUT_PATH", format!("disk/{OUTPUT_FOLDER}"))
        .env("ROCPROFSYS_TMPDIR", "disk/live")
        .run();
    let was_mounted = std::fs::remove_file(scratch.path("mounted")).is_ok();
    if was_mounted { run } else { run_with_size_limit(scratch, kibibytes) }
}

#[test]
fn a_disk_that_is_full_from_the_start_or_fills_up() {
    let scratch = rewritten("phases");
    for run_with_room_for in [run_with_size_limit, run_on_small_disk] {
        // With 200 KiB there is no room for a live buffer either.
        for kibibytes in [0, 200, 1000] {
            let run = run_with_room_for(&scratch, kibibytes);
            assert_unharmed(&scratch, &run);
            assert_one_warning(&run, "cannot write");
            if kibibytes == 0 {
                assert!(scratch.find(RECORDING).is_empty(), "{run}");
            } else {
                let recording = scratch.find_one(RECORDING);
                // Once in hundreds of runs, the last events that fit leave no room for the note.
                let is_brimful = recording.metadata().unwrap().len().wrapping_neg() % 4096 < 300;
                let report = scratch.ours("report").arg(recording).succeed();
                let has_note = report.stderr.contains("could not be written to its end");
                assert!(has_note || is_brimful, "{report}");
                assert_eq!(scratch.profile().calls("main > opening"), 1);
            }
            crate::remove_outputs(&scratch);
        }
    }
}

#[test]
fn with_no_place_for_live_buffers_nothing_is_lost_and_a_note_says_what_could_be() {
    let scratch = rewritten("phases");
    let run =
        app(&scratch).env("ROCPROFSYS_TMPDIR", "missing").env("ROCPROFSYS_TRACE", "off").run();
    assert_unharmed(&scratch, &run);
    assert_eq!(run.stderr.matches("No live buffer").count(), 1, "{run}");
    assert_eq!(scratch.profile().calls("main > middle"), CALLS);
}

#[test]
fn runs_with_one_name_overwrite_nothing() {
    let scratch = rewritten("endings");
    let start = || app(&scratch).arg("exit").env("ROCPROFSYS_USE_PID", "off").spawn();
    for running in [start(), start(), start()] {
        assert_eq!(running.finish().status, Status::Exited(3));
    }
    let calls: Vec<_> = scratch.profiles().iter().map(|profile| profile.calls("work")).collect();
    assert_eq!(calls, [10000; 3]);
}

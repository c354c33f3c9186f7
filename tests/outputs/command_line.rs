//! The arguments of `rocprof-sys-report`, good and bad.

use rocprof_sys_harness::{Scratch, Status};

use crate::script::{Script, assert_has};

#[test]
fn bad_arguments_name_the_cause_and_write_nothing() {
    let scratch = Scratch::new();
    let recording = Script::example().save(&scratch);
    scratch.write("again/recording-4711.rocprofsys", std::fs::read(recording).unwrap());
    scratch.write("other/notes.txt", "a page of notes that is longer than any header would be");
    let files = scratch.find(".*");
    for (arguments, status, message) in [
        ("missing", 1, "cannot read missing: No such file"),
        ("other", 1, "other holds no recording"),
        ("other/notes.txt", 1, "other/notes.txt is not a recording"),
        ("--from 3 out", 1, "ends after 2.000000 s"),
        (
            "-o other/notes.txt/below out",
            1,
            "cannot write other/notes.txt/below/wall_clock-4711.txt",
        ),
        ("--from 2 --to 1 out", 2, "--to must be later than --from"),
        ("--from soon out", 2, "expected seconds"),
        ("--from=-1 out", 2, "expected seconds"),
        ("--budget much out", 2, "invalid value 'much'"),
        ("--set FLAT_PROFILE=maybe out", 2, "expected on or off"),
        ("--set THROTTLE=off out", 2, "THROTTLE is not one of"),
        ("-o both out again", 2, "have the same names"),
    ] {
        let finished = scratch.ours("report").words(arguments).run();
        assert_eq!(finished.status, Status::Exited(status), "{finished}");
        assert_has(&finished.stderr, message);
        assert_eq!(scratch.find(".*"), files, "{arguments}");
    }
}

#[test]
fn a_folder_is_searched_and_one_bad_recording_does_not_stop_the_others() {
    let scratch = Scratch::new();
    scratch.write("out/morning/a-recording-0.rocprofsys", "");
    scratch.write("out/noon/b-recording-1.rocprofsys", Script::example().bytes());
    let finished = scratch.ours("report").words("out --output exported").run();
    assert_eq!(finished.status, Status::Exited(1));
    assert_has(&finished.stderr, "a-recording-0.rocprofsys is not a recording");
    assert_has(&scratch.read("exported/b-wall_clock-1.txt"), "solve");
}

#[test]
fn a_quiet_run_prints_nothing_and_a_second_export_gives_the_same_bytes() {
    let (scratch, finished) = Script::example().set("VERBOSE", "-1").report("--at-exit");
    assert_eq!(finished.stderr, "");
    let contents =
        || scratch.find(".*").iter().map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>();
    let first = contents();
    let again = scratch.ours("report").words("--export out").succeed();
    assert_has(&again.stderr, "trace: out/perfetto-trace");
    assert!(first.len() == 7 && contents() == first);
}

#[test]
fn a_quiet_report_still_says_that_the_end_is_missing() {
    let mut script = Script::example();
    script.ends = false;
    let (_, finished) = script.report("--set VERBOSE=-1");
    assert_eq!(finished.stderr.lines().count(), 1, "{finished}");
    assert_has(&finished.stderr, "its last events are missing");
}

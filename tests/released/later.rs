//! A file of a later version is never misread or changed, and a message says what it needs.

use rocprof_sys_harness::Scratch;

use crate::program::OUTPUT;
use crate::{export, in_place, unpack_live_file, upgraded};

/// Makes a 2 of the 1 that follows `magic` in the file, and gives its new contents.
fn raise_version(scratch: &Scratch, path: &str, magic: &[u8]) -> Vec<u8> {
    let mut bytes = std::fs::read(scratch.path(path)).unwrap();
    let is_start = |place: &[u8]| place.strip_suffix(&[1]) == Some(magic);
    let start = bytes.windows(magic.len() + 1).position(is_start).unwrap();
    bytes[start + magic.len()] = 2;
    scratch.write(path, &bytes);
    bytes
}

#[test]
fn a_recording_is_refused() {
    let (scratch, path) = (upgraded(), "calls/recording.rocprofsys");
    let bytes = raise_version(&scratch, path, b"rocprofsys\r\n");
    for flag in ["--export", "--summary"] {
        let refused = scratch.ours("report").args([flag, "calls"]).run();
        let message = "has format version 2, and this release reads up to 1; use a later one";
        assert!(!refused.succeeded() && refused.stderr.contains(message), "{refused}");
    }
    assert_eq!(scratch.path("calls").read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read(scratch.path(path)).unwrap(), bytes);
}

#[test]
fn counters_are_left_out_with_a_note() {
    let scratch = upgraded();
    raise_version(&scratch, "coverage/recording.counts", b"RPSCOUNT");
    let finished = export(&scratch, "coverage");
    assert!(finished.stderr.contains("recording.counts needs a later release"), "{finished}");
    assert!(scratch.find(r"coverage\..*").is_empty());
}

#[test]
fn live_buffers_are_left_alone() {
    let scratch = upgraded();
    let path = unpack_live_file(&scratch);
    let bytes = raise_version(&scratch, path.to_str().unwrap(), b"rocprofsys live");
    let finished = export(&scratch, "killed");
    assert!(finished.stderr.contains("its last events are missing"), "{finished}");
    assert_eq!(std::fs::read(path).unwrap(), bytes);
}

#[test]
fn a_rewritten_program_runs_unrecorded() {
    // The descriptor follows the name of the note.
    for magic in [&b"rocprofsys\0\0"[..], b"RPSSITES"] {
        let scratch = upgraded();
        raise_version(&scratch, "program/app", magic);
        let run = in_place(&scratch, "program/app").succeed();
        let warning = "/srv/program/app was rewritten by another release and is not recorded";
        assert!(run.stdout == OUTPUT && run.stderr.contains(warning), "{run}");
        assert_eq!(["main", "twice"].map(|name| scratch.profile().calls(name)), [0, 40]);
    }
}

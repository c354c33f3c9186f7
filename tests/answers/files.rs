//! When the command writes files, and when it leaves them alone.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use rocprof_sys_harness::Scratch;

use super::{job, text};

#[test]
fn a_folder_is_exported_only_if_a_file_is_missing_or_old() {
    let scratch = Scratch::new();
    let recordings = job().save(scratch.path("out"));
    let date = |time| {
        recordings.iter().for_each(|it| File::open(it).unwrap().set_modified(time).unwrap());
    };
    date(SystemTime::UNIX_EPOCH);
    let screen = text(&scratch, "--summary out");
    assert_eq!(scratch.find(".*"), recordings);
    assert_eq!(text(&scratch, "out"), screen);

    let rewrites = |words: &str| {
        // While it is open, no new file can get its number.
        let old = File::open(scratch.path("out/wall_clock-0.txt")).unwrap();
        text(&scratch, words);
        old.metadata().unwrap().ino()
            != scratch.path("out/wall_clock-0.txt").metadata().unwrap().ino()
    };
    assert!(!rewrites("out") && rewrites("--export out") && rewrites("out/recording-0.rocprofsys"));
    for name in ["out/merged.proto", "out/perfetto-trace-2.proto", "out/metadata-1.json"] {
        fs::remove_file(scratch.path(name)).unwrap();
        assert!(
            !rewrites("--tree out") && rewrites("out") && scratch.path(name).exists(),
            "{name}"
        );
    }
    assert!(!rewrites("out"));
    date(SystemTime::now());
    assert!(rewrites("out"));
}

//! What a release promises: its names stay, and the files that it wrote are still read whole.
//!
//! The files in `testdata/released/<version>/` are never made again; see `docs/compatibility.md`.

mod inputs;
mod kinds;
mod later;
mod names;
mod program;
mod recordings;

use std::fs;
use std::path::PathBuf;

use rocprof_sys_harness::{Command, Finished, Scratch, binary, testdata};
use serde_json::Value;

/// The files of the first release, with today's binaries installed in the place of its own.
fn upgraded() -> Scratch {
    let scratch = Scratch::new();
    scratch.tool("cp").arg("-R").arg(testdata("released/0.1.0/.")).arg(".").succeed();
    for (name, place) in [
        ("rocprof-sys-report", "bin/rocprof-sys-report"),
        ("rocprof-sys-runtime", "bin/librocprof-sys.so.1"),
        ("rocprof-sys-user", "lib/librocprof-sys-user.so.1"),
    ] {
        let place = scratch.path(place);
        fs::create_dir_all(place.with_file_name("")).unwrap();
        fs::hard_link(binary(name), &place)
            .or_else(|_| fs::copy(binary(name), &place).map(drop))
            .unwrap();
    }
    scratch
}

/// A program of that folder, which it sees at the path where the files were made.
fn in_place(scratch: &Scratch, program: &str) -> Command {
    let command = scratch.command(program).under(testdata("released/in_place.sh"), "");
    command.under("/usr/bin/unshare", "-Urm")
}

/// Writes the outputs of a stored run to `out`.
fn export(scratch: &Scratch, words: &str) -> Finished {
    in_place(scratch, "bin/rocprof-sys-report").words("-o out").words(words).succeed()
}

/// Puts it where the killed run had it, and gives that path.
fn unpack_live_file(scratch: &Scratch) -> PathBuf {
    let packed = scratch.find_one(r".*\.live\.gz");
    let unpacked = scratch.path("live").join(packed.file_stem().unwrap());
    scratch.tool("gzip").arg("-d").arg(&packed).succeed();
    fs::create_dir(scratch.path("live")).unwrap();
    fs::rename(packed.with_extension(""), &unpacked).unwrap();
    unpacked
}

fn json(scratch: &Scratch, path: &str) -> Value {
    serde_json::from_str(&scratch.read(path)).unwrap()
}

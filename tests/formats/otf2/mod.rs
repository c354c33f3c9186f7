//! The OTF2 archive, as that format's own readers see it.

mod generated;
mod mpi;
mod programs;
#[path = "../../outputs/script.rs"]
#[expect(dead_code, reason = "its own tests use the rest")]
mod script;

use rocprof_sys_harness::{Archive, Scratch};

use self::script::assert_has;

const ANCHOR: &str = r"traces\.otf2";

#[track_caller]
fn archive(scratch: &Scratch) -> Archive {
    Archive::open(scratch.find_one(ANCHOR))
}

fn paths(archive: &Archive) -> Vec<&str> {
    archive.locations.iter().map(|location| &*location.path).collect()
}

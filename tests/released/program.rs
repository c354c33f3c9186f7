//! A program and a library that the first release rewrote work with today's runtime, and what its
//! runtime asks of the commands is still answered.

use rocprof_sys_harness::{Scratch, repository};
use rocprof_sys_recording::causal::Scope;
use rocprof_sys_recording::wire::Field;

use crate::{in_place, upgraded};

pub const OUTPUT: &str = "930 110 1\n";

/// The calls of `program.c`, whose loops ran so many `rounds`.
#[track_caller]
pub fn assert_calls(scratch: &Scratch, rounds: u64) {
    let profile = scratch.profile();
    for (path, calls) in [
        ("repeat > repeat [loop program.c:35]", 2),
        ("repeat [loop program.c:35] > tail", rounds),
        ("repeat [loop program.c:35] > twice", rounds),
        ("leaf", rounds + 1),
        ("main > use_the_api > phase > leaf", 1),
        ("main > use_the_api > count_mark", 1),
        ("main > land > escape", 1),
    ] {
        assert_eq!(profile.calls(path), calls, "{path} in\n{profile}");
    }
    assert_eq!(profile.matching("escape").next().unwrap().json["unwound"], 1);

    let trace = scratch.trace();
    assert_eq!(trace.slices("mark"), 1);
    let annotations = "select display_value from slice join args using (arg_set_id) \
                       where name = 'phase' and key in ('debug.real', 'debug.small', 'debug.text') \
                       order by key";
    assert_eq!(trace.texts(annotations), ["2.5", "-7", "words"]);
}

#[track_caller]
pub fn assert_coverage(scratch: &Scratch, rounds: u64) {
    let text = scratch.read(scratch.find_one(r".*coverage.*\.txt"));
    let rows =
        Vec::from_iter(text.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    assert_eq!(rows.len(), 25);
    assert_eq!(rows[0], format!("{} 0x9d0 leaf [program.c:25]", rounds + 2));
    assert_eq!(rows[2], format!("{rounds} 0xa00 repeat [program.c:35]"));
    assert_eq!(rows[24], "0 0xab0 spin [program.c:41]");
}

#[test]
fn it_is_recorded_exactly_with_its_embedded_settings() {
    let scratch = upgraded();
    let run = in_place(&scratch, "program/app").succeed();
    assert!(run.stdout == OUTPUT && !run.stderr.contains("warning"), "{run}");
    assert_calls(&scratch, 40);
    assert_coverage(&scratch, 40);
    scratch.find_one(r"embedded-recording-\d+\.rocprofsys");
}

#[test]
fn its_source_builds_with_todays_headers() {
    let scratch = upgraded();
    let (source, include) = (scratch.path("program.c"), repository().join("include"));
    let compiler = scratch.tool("gcc").words("-fsyntax-only -Wall -Werror -I").arg(include);
    compiler.arg(source).succeed();
}

/// A copy of an earlier runtime reads the answer, so it must keep the stored one's layout.
#[test]
fn the_scope_of_causal_experiments_reads_as_the_stored_one() {
    let scratch = upgraded();
    let question =
        "--internal-causal-scope-1 --out scope ROCPROFSYS_CAUSAL_MODE=line -- program/app";
    scratch.ours("report").words(question).succeed();
    for path in ["causal/scope", "scope"] {
        let bytes = std::fs::read(scratch.path(path)).unwrap();
        let scope = Scope::take(&mut &bytes[..]).unwrap();
        let target = scope.target(scope.files[0].target_at(0xa98).unwrap()).unwrap();
        let place =
            (target.binary.to_str().unwrap(), &*target.function, &*target.file, target.line);
        assert_eq!((target.is_line, place), (true, ("program/app", "spin", "/srv/program.c", 40)));
    }
}

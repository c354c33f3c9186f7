//! `--with-libraries`, and the hint that names it.

use crate::sample::{assert_says, installed, instrumenter};

const FINDS_LIBRARIES: &str = "-Wl,-rpath,$ORIGIN/../lib";

#[test]
fn the_program_and_its_libraries_find_each_other_wherever_they_are_moved() {
    for tag in ["-Wl,--enable-new-dtags", "-Wl,--disable-new-dtags"] {
        let scratch = installed(&format!("{FINDS_LIBRARIES} {tag}"));
        let finished = scratch.instrument("--with-libraries", "tree/bin/app", "made/app.inst");
        assert!(
            !finished.stderr.contains("note:") && !finished.stderr.contains("libc."),
            "{finished}"
        );
        std::fs::rename(scratch.path("made"), scratch.path("moved")).unwrap();
        scratch.command("moved/app.inst").succeed();
        assert_eq!(scratch.profile().calls("main > outer_work > inner_work"), 2);
    }
}

#[test]
fn a_pattern_or_the_off_limits_list_narrows_the_libraries() {
    let scratch = installed(FINDS_LIBRARIES);
    scratch.instrument("--with-libraries", "tree/bin/app", "app.inst");
    for flags in [
        "--with-libraries=libouter",
        "--with-libraries=[.]so --internal-library-append libinner.so",
    ] {
        scratch.instrument(flags, "tree/bin/app", "app.inst");
        scratch.command("./app.inst").succeed();
        let profile = scratch.profile();
        assert_eq!((profile.calls("main > outer_work"), profile.calls("inner_work")), (1, 0));
        scratch.remove_outputs();
    }
    let flags =
        "--with-libraries=libinner --internal-library-append libouter --internal-library-deps";
    let finished = scratch.instrument(flags, "tree/bin/app", "app.inst");
    assert_says(&finished, "--with-libraries 'libinner' matches no library that may be rewritten");
}

#[test]
fn a_library_that_only_another_needs_is_used_too() {
    let scratch = installed(FINDS_LIBRARIES);
    let finished = scratch.instrument("--with-libraries=libinner", "tree/bin/app", "app.inst");
    assert!(!finished.stderr.contains("warning"), "{finished}");
    scratch.command("./app.inst").succeed();
    assert_eq!(scratch.profile().calls("inner_work"), 2);
}

#[test]
fn a_pattern_needs_to_match_in_only_one_of_the_files() {
    let scratch = installed(FINDS_LIBRARIES);
    let finished =
        scratch.instrument("--with-libraries -e -R inner_work", "tree/bin/app", "app.inst");
    assert_says(&finished, "libinner.so: instrumented 1 of 1 function");
}

#[test]
fn the_summary_says_when_most_code_is_in_libraries() {
    let scratch = installed(FINDS_LIBRARIES);
    let finished = scratch.instrument("", "tree/bin/app", "app.inst");
    assert_says(&finished, "not instrumented, above all libinner.so; add --with-libraries\n");
}

#[test]
fn a_library_path_that_would_win_is_pointed_out() {
    let scratch = installed(&format!("{FINDS_LIBRARIES} -Wl,--enable-new-dtags"));
    let command = instrumenter(&scratch, "--with-libraries -o app.inst -- tree/bin/app");
    let finished = command.env("LD_LIBRARY_PATH", scratch.path("tree/lib")).succeed();
    assert_says(&finished, "libouter.so' to its rewritten copy; put 'app.inst.libs' first");
}

#[test]
fn a_library_that_is_not_found_is_pointed_out() {
    let finished = installed("").instrument("--with-libraries", "tree/bin/app", "app.inst");
    assert_says(&finished, "warning: libouter.so is not found; add its folder to LD_LIBRARY_PATH");
}

//! Where the rewritten file goes, and what it carries.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rocprof_sys_harness::Scratch;

use crate::sample::{assert_says, built, instrumenter};

#[test]
fn a_bare_o_chooses_a_name_that_is_not_the_inputs() {
    let scratch = built();
    scratch.compile("gcc -shared -fPIC", "instrument/selection_other.c", "libother.so");
    fs::create_dir(scratch.path("elsewhere")).unwrap();
    for (folder, words, output) in [
        (".", "-o -- ./app", "app.inst"),
        (".", "-o -c libother.so", "instrumented/libother.so"),
        ("elsewhere", "-o -- ../app", "elsewhere/app"),
    ] {
        instrumenter(&scratch, words).current_dir(scratch.path(folder)).succeed();
        assert_says(
            &instrumenter(&scratch, "-o again --").arg(output).run(),
            "already instrumented",
        );
    }
}

#[test]
fn the_folder_of_the_output_is_made() {
    let scratch = built();
    instrumenter(&scratch, "-o new/deeper/app -- ./app").succeed();
    assert_eq!(scratch.command("new/deeper/app").succeed().stdout, "sum 20\n");
}

#[test]
fn a_command_is_found_in_path() {
    let scratch = built();
    let elsewhere = Scratch::new();
    instrumenter(&elsewhere, "-o app.inst -- app").env("PATH", scratch.root()).succeed();
    assert_eq!(elsewhere.command("./app.inst").succeed().stdout, "sum 20\n");
}

#[test]
fn a_stale_runtime_is_replaced_and_not_overwritten() {
    let scratch = built();
    let runtime = scratch.write("librocprof-sys.so.1", "in use");
    fs::hard_link(&runtime, scratch.path("mapped")).unwrap();
    scratch.instrument("", "app", "app.inst");
    assert_eq!(scratch.read("mapped"), "in use");
    scratch.command("./app.inst").succeed();

    let inode = fs::metadata(&runtime).unwrap().ino();
    scratch.instrument("", "app", "app.inst");
    assert_eq!(fs::metadata(&runtime).unwrap().ino(), inode);
}

#[test]
fn a_file_that_is_moved_away_from_the_runtime_finds_the_installed_one() {
    let scratch = built();
    scratch.instrument("", "app", "made/app.inst");
    fs::rename(scratch.path("made/app.inst"), scratch.path("moved")).unwrap();
    scratch.command("./moved").succeed();
    assert_eq!(scratch.profile().calls("main > large"), 1);
}

#[test]
fn the_environment_beats_env_which_beats_config() {
    let scratch = built();
    scratch.write("app.cfg", "ROCPROFSYS_OUTPUT_PATH = from-config\nROCPROFSYS_TRACE = off\n");
    let written_to = |flags: &str, variables: &[(&str, &str)], folder: &str| {
        scratch.instrument(flags, "app", "app.inst");
        scratch.command("./app.inst").envs(variables.iter().copied()).succeed();
        assert!(scratch.profile().file.starts_with(scratch.path(folder)), "{flags}");
        assert!(scratch.find(".*proto").is_empty());
        fs::remove_dir_all(scratch.path(folder)).unwrap();
    };
    let both = "--env ROCPROFSYS_OUTPUT_PATH=from-env -C app.cfg";
    written_to("-C app.cfg", &[], "from-config");
    written_to(both, &[], "from-env");
    written_to(both, &[("ROCPROFSYS_OUTPUT_PATH", "from-run")], "from-run");
}

#[test]
fn env_also_gives_the_program_its_own_variables() {
    let scratch = Scratch::new();
    scratch.instrument("--env COLOUR=red SHAPE=a=b COLOUR=blue", "/usr/bin/printenv", "app.inst");
    let print = || scratch.command("./app.inst").words("COLOUR SHAPE");
    assert_eq!(print().succeed().stdout, "blue\na=b\n");
    assert_eq!(print().env("COLOUR", "green").succeed().stdout, "green\na=b\n");
}

//! Without `-o`: the program is rewritten into the cache and run.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use rocprof_sys_harness::{Command, Scratch, Status};

use crate::sample::{assert_says, built, installed, instrumenter};

const FINDS_LIBRARIES: &str = "-Wl,-rpath,$ORIGIN/../lib";

/// A command whose cache lies outside `scratch`, so that searches there do not follow its links.
fn launcher(scratch: &Scratch, home: &Scratch, words: &str) -> Command {
    instrumenter(scratch, words).env("HOME", home.root())
}

/// The copy that a run names on stderr.
fn copy_in(stderr: &str) -> &str {
    let line = stderr.lines().find(|line| line.contains("running '") || line.contains("reusing '"));
    line.unwrap().split('\'').nth(1).unwrap()
}

#[test]
fn the_program_gets_its_arguments_files_and_status_and_its_libraries_are_profiled() {
    let (scratch, home) = (installed(FINDS_LIBRARIES), Scratch::new());
    let run = launcher(&scratch, &home, "-- tree/bin/app -o -- -MI").run();
    assert_eq!(run.status, Status::Exited(3), "{run}");
    let files = "data.txt: data\n../share/table.txt: table\n";
    assert_eq!(run.stdout, format!("{files}tree/bin/app\n-o\n--\n-MI\nplugin.txt: plugin\n"));
    assert!(scratch.profile().file.starts_with(scratch.path("rocprofsys-app-output")));
    assert_eq!(scratch.profile().calls("main > outer_work > inner_work"), 2);
}

#[test]
fn a_bad_setting_stops_it_before_the_program_runs() {
    let (scratch, home) = (built(), Scratch::new());
    scratch.write("bad.cfg", "FOOBAR = ON\n");
    for (name, value, cause) in [
        ("ROCPROFSYS_CONFIG_FILE", "bad.cfg", "unknown setting FOOBAR"),
        ("ROCPROFSYS_CONFIG_FILE", "missing.cfg", "missing.cfg: cannot read it"),
        ("ROCPROFSYS_TRACE", "maybe", "maybe"),
    ] {
        let run = launcher(&scratch, &home, "-- ./app").env(name, value).run();
        assert_says(&run, cause);
        assert_eq!((&run.status, scratch.find("recording.*").len()), (&Status::Exited(2), 0));
    }
}

#[test]
fn the_cache_is_reused_until_a_file_or_a_flag_changes() {
    let (scratch, home) = (installed(FINDS_LIBRARIES), Scratch::new());
    let run = |flags: &str| launcher(&scratch, &home, flags).words("-- tree/bin/app").succeed();
    let first = run("");
    let copy = std::path::Path::new(copy_in(&first.stderr));
    assert!(copy.starts_with(home.path(".cache/rocprof-sys")));
    let inode = copy.metadata().unwrap().ino();

    fs::remove_file(scratch.path("tree/bin/data.txt")).unwrap();
    let second = run("");
    assert_says(&second, "reusing");
    assert!(second.stdout.starts_with("data.txt: missing"));
    assert_eq!(copy.metadata().unwrap().ino(), inode);
    scratch.write("tree/bin/data.txt", "new\n");
    assert!(run("").stdout.starts_with("data.txt: new"));

    assert_says(&run("-E inner"), "excluded by -E");

    let own_file = copy.with_file_name("written-by-the-program");
    fs::write(&own_file, "kept").unwrap();
    let flags = "gcc -shared -fPIC -O1 -DINNER";
    let library = scratch.compile(flags, "instrument/beside.c", "tree/lib/libinner.so");
    let rebuilt = fs::read(&library).unwrap();
    let third = run("");
    assert_says(&third, "libinner.so: instrumented");
    assert_eq!(copy_in(&third.stderr), copy_in(&first.stderr));
    assert!(own_file.exists() && fs::read(&library).unwrap() == rebuilt);
}

#[test]
fn libraries_in_the_library_path_are_profiled_too() {
    let scratch = installed("-Wl,-rpath-link,tree/lib -Wl,--enable-new-dtags,-rpath,/nowhere");
    let home = Scratch::new();
    launcher(&scratch, &home, "-- tree/bin/app").env("LD_LIBRARY_PATH", "tree/lib").succeed();
    assert_eq!(scratch.profile().calls("main > outer_work > inner_work"), 2);
}

#[test]
fn ranks_that_start_together_rewrite_once() {
    let (scratch, home) = (built(), Scratch::new());
    let ranks: Vec<_> = (0..4).map(|_| launcher(&scratch, &home, "-- ./app").spawn()).collect();
    let ranks: Vec<_> = ranks.into_iter().map(|rank| rank.finish()).collect();
    assert!(ranks.iter().all(|rank| rank.succeeded() && rank.stdout == "sum 20\n"));
    assert_eq!(ranks.iter().filter(|rank| rank.stderr.contains("app: instrumented")).count(), 1);
    assert_eq!(scratch.profiles().len(), 4);
}

#[test]
fn without_a_home_the_cache_is_a_temporary_folder_that_nobody_else_can_write() {
    let (scratch, temporary) = (built(), Scratch::new());
    let run = || {
        let command = instrumenter(&scratch, "-- ./app").env("HOME", scratch.path("absent"));
        command.env("TMPDIR", temporary.root()).run()
    };
    assert_eq!(run().stdout, "sum 20\n");
    let cache =
        temporary.path(format!("rocprof-sys-cache-{}", temporary.root().metadata().unwrap().uid()));
    fs::set_permissions(cache, fs::Permissions::from_mode(0o777)).unwrap();
    assert_says(&run(), "cannot be used: other users can write to it");
}

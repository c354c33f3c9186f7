//! Bad inputs and outputs: one clear message, a failing status, and no file changed or left behind.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use rocprof_sys_harness::{Command, Scratch, Status, binary};

const PLAIN: &str = "files/plain.c";
const BARE_LIBRARY: &str = "-shared -nostdlib -fPIC -DNAME=f -DVALUE=1";

fn contents(scratch: &Scratch) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let read = |path: PathBuf| (path.clone(), path.is_file().then(|| fs::read(path).unwrap()));
    scratch.find(".*").into_iter().map(read).collect()
}

#[track_caller]
fn assert_fails(scratch: &Scratch, command: Command, file: &str, cause: &str) {
    let before = contents(scratch);
    let finished = command.run();
    assert_eq!(finished.status, Status::Exited(1), "{finished}");
    assert_eq!((finished.stdout.as_str(), finished.stderr.lines().count()), ("", 1), "{finished}");
    assert!(finished.stderr.starts_with("[rocprof-sys] "), "{finished}");
    assert!(finished.stderr.contains(&format!("{file}' {cause}")), "{finished}");
    assert!(before == contents(scratch), "files changed: {:#?}", scratch.find(".*"));
}

#[track_caller]
fn assert_input_refused(scratch: &Scratch, input: &str, cause: &str) {
    let command = scratch.ours("instrument").words("-i 0 -o out --").arg(format!("./{input}"));
    assert_fails(scratch, command, input, cause);
}

#[track_caller]
fn assert_output_refused(scratch: &Scratch, output: &str, cause: &str) {
    let command = scratch.ours("instrument").args(["-o", output]).words("-i 0 -- ./app");
    assert_fails(scratch, command, output, cause);
}

#[test]
fn what_is_not_an_elf_file_is_refused() {
    let scratch = Scratch::new();
    for (name, text, cause) in [
        ("empty", "", "is empty"),
        ("notes", "just some text\n", "is not an ELF file"),
        ("wrapper", "#!/bin/sh -e\nexec app\n", "is a script run by '/bin/sh -e';"),
        (
            "windows",
            "\u{feff}#! /usr/bin/env python3\r\n",
            "is a script run by '/usr/bin/env python3';",
        ),
        ("libold.a", "!<arch>\n", "is an archive of object files"),
    ] {
        scratch.write(name, text);
        assert_input_refused(&scratch, name, cause);
    }
    fs::create_dir(scratch.path("folder")).unwrap();
    assert_input_refused(&scratch, "folder", "is a directory");
    scratch.tool("mkfifo").arg("pipe").succeed();
    assert_input_refused(&scratch, "pipe", "is a device, pipe or socket");
}

#[test]
fn an_elf_file_of_the_wrong_sort_is_refused() {
    let scratch = Scratch::new();
    for (build, cause) in [
        ("gcc -c", "is an object file"),
        ("gcc -static", "is statically linked"),
        ("gcc -static-pie", "is statically linked"),
        ("gcc -DGO", "is a Go program"),
        ("gcc -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1", "is linked against musl"),
        (
            "gcc -shared -fPIC -Wl,-soname,libc.so.6",
            "is a library that the probes themselves run on",
        ),
    ] {
        scratch.compile(build, PLAIN, "app");
        assert_input_refused(&scratch, "app", cause);
    }
    for (target, cpu) in [("aarch64", "AArch64"), ("i386", "32-bit x86"), ("powerpc64", "PowerPC")]
    {
        let build = format!("clang --target={target}-linux-gnu -fuse-ld=lld {BARE_LIBRARY}");
        scratch.compile(&build, "files/layer.c", "libf.so");
        assert_input_refused(&scratch, "libf.so", &format!("is built for another CPU ({cpu})"));
    }
    scratch.compile("gcc -g", PLAIN, "app");
    scratch.tool("objcopy").words("--only-keep-debug app app.debug").succeed();
    assert_input_refused(&scratch, "app.debug", "holds only debug information");
}

#[test]
fn a_truncated_file_is_refused() {
    let scratch = Scratch::new();
    let whole = fs::read(scratch.compile("gcc", PLAIN, "app")).unwrap();
    for length in [4, 19, 63, 100, 5000, whole.len() - 1] {
        scratch.write("cut", &whole[..length]);
        assert_input_refused(&scratch, "cut", "is truncated");
    }
}

#[test]
fn data_past_the_reach_of_a_jump_is_refused() {
    let scratch = Scratch::new();
    scratch.compile("gcc -mcmodel=medium -DMEBIBYTES=3072", "files/large_data.c", "bss");
    assert_input_refused(
        &scratch,
        "bss",
        "has so much static data that new code would lie 3.0 GiB",
    );
}

#[test]
fn an_instrumented_file_is_refused_even_if_it_was_stripped_since() {
    let scratch = Scratch::new();
    scratch.compile("gcc", PLAIN, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    assert_input_refused(&scratch, "app.inst", "is already instrumented");
    scratch.tool("strip").arg("app.inst").succeed();
    assert_input_refused(&scratch, "app.inst", "is already instrumented");
    scratch.tool("llvm-strip").words("--strip-sections app.inst").succeed();
    assert_input_refused(&scratch, "app.inst", "is already instrumented");
}

#[test]
fn the_input_is_never_the_output() {
    let scratch = Scratch::new();
    let app = scratch.compile("gcc", PLAIN, "app");
    fs::hard_link(&app, scratch.path("hard")).unwrap();
    symlink("app", scratch.path("soft")).unwrap();
    symlink(".", scratch.path("here")).unwrap();
    for output in ["app", "./app", "hard", "soft", "here/app", app.to_str().unwrap()] {
        assert_output_refused(&scratch, output, "is the input file itself");
    }
}

#[test]
fn an_output_that_cannot_be_written_is_refused() {
    let scratch = Scratch::new();
    scratch.compile("gcc", PLAIN, "app");
    scratch.tool("mkfifo").arg("pipe").succeed();
    assert_output_refused(&scratch, "pipe", "is a device, pipe or socket");
    assert_output_refused(&scratch, &"long".repeat(100), "cannot be written");
    assert_output_refused(&scratch, "app/out", "cannot be written");
}

#[test]
fn a_failure_while_writing_leaves_the_older_output() {
    let scratch = Scratch::new();
    scratch.compile("gcc", PLAIN, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let limited = scratch.tool("sh").args(["-c", r#"ulimit -f 16 && exec "$@""#, "sh"]);
    let command =
        limited.arg(binary("rocprof-sys-instrument")).words("-E square -o app.inst -- ./app");
    assert_fails(&scratch, command, "app.inst", "cannot be written: File too large");
}

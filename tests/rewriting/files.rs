//! The output as a file: what other tools make of it, and what it keeps of the input.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use object::Object;
use regex::Regex;
use rocprof_sys_harness::Scratch;

const PLAIN: &str = "files/plain.c";
const LINKERS: [&str; 4] = ["bfd", "gold", "lld", "mold"];

/// Runs a rewritten `plain.c`, and checks its result and its profile.
#[track_caller]
fn assert_runs_and_records(scratch: &Scratch, program: &str) {
    let run = scratch.command(program).env("ROCPROFSYS_OUTPUT_PATH", "results");
    assert_eq!(run.env("ROCPROFSYS_TRACE", "0").succeed().stdout, "14\n");
    assert_eq!(scratch.profile().calls("main > square"), 3);
    fs::remove_dir_all(scratch.path("results")).unwrap();
}

/// The kinds of complaint that `eu-elflint` has, with the numbers taken out.
fn complaints(scratch: &Scratch, file: &str) -> BTreeSet<String> {
    let finished = scratch.tool("eu-elflint").args(["--gnu-ld", file]).run();
    let numbers = Regex::new(r" *(0x[0-9a-f]+|[0-9]+)").unwrap();
    let lines = finished.stdout.lines().chain(finished.stderr.lines());
    lines.filter(|&line| line != "No errors").map(|it| numbers.replace_all(it, "").into()).collect()
}

#[test]
fn the_output_survives_the_tools_that_rebuild_a_file() {
    for linker in LINKERS {
        for position in ["-pie", "-no-pie"] {
            let scratch = Scratch::new();
            scratch.compile(&format!("gcc -O1 -g -fuse-ld={linker} {position}"), PLAIN, "app");
            scratch.instrument("-i 0", "app", "app.inst");
            for (tool, flags) in [
                ("strip", ""),
                ("objcopy", "--compress-debug-sections --remove-section=.comment"),
                ("llvm-strip", ""),
                ("eu-strip", ""),
                ("patchelf", "--add-needed libm.so.6"),
                ("patchelf", "--set-rpath /a/run/path/longer/than/the/old:$ORIGIN"),
            ] {
                let copy = format!("./{tool}-{linker}{position}");
                fs::copy(scratch.path("app.inst"), scratch.path(&copy)).unwrap();
                let finished = scratch.tool(tool).words(flags).arg(&copy).succeed();
                assert_eq!(finished.stderr, "", "{finished}");
                assert_runs_and_records(&scratch, &copy);
            }
        }
    }
}

#[test]
fn elflint_has_no_new_complaint() {
    let scratch = Scratch::new();
    for linker in LINKERS {
        for flags in ["-g", "-no-pie -s -Wl,--hash-style=both", "-shared -fPIC -Wl,--emit-relocs"] {
            scratch.compile(&format!("gcc -O1 -fuse-ld={linker} {flags}"), PLAIN, "in");
            scratch.instrument("-i 0", "in", "out");
            let new = &complaints(&scratch, "out") - &complaints(&scratch, "in");
            assert!(new.is_empty(), "{linker} {flags}: {new:#?}");
        }
    }
}

#[test]
fn an_input_that_other_tools_have_rebuilt_works() {
    let scratch = Scratch::new();
    for position in ["-pie", "-no-pie"] {
        for (tool, flags) in [
            ("patchelf", "--set-rpath /a/run/path"),
            ("patchelf", "--add-needed libm.so.6"),
            // With no sections to say what follows them, the program headers move.
            ("llvm-objcopy", "--strip-sections"),
        ] {
            scratch.compile(&format!("gcc -O1 -rdynamic {position}"), PLAIN, "app");
            scratch.tool(tool).words(flags).arg("app").succeed();
            scratch.instrument("-i 0", "app", "app.inst");
            assert_runs_and_records(&scratch, "./app.inst");
        }
    }
}

#[test]
fn a_library_with_no_room_after_its_headers_works() {
    for linker in LINKERS {
        let scratch = Scratch::new();
        let bare = format!("gcc -fuse-ld={linker} -shared -fPIC -nostdlib -DNAME=f -DVALUE=5");
        scratch.compile(&bare, "files/layer.c", "plain/libf.so");
        scratch.instrument("-i 0", "plain/libf.so", "libf.so");
        let program = "gcc -DNAME=main -DNEXT=f -DVALUE=-5 -L. -lf -Wl,-rpath,$ORIGIN";
        scratch.compile(program, "files/layer.c", "app");
        scratch.command("./app").succeed();
        assert_eq!(scratch.profile().calls("f"), 1);
    }
}

/// Rust's releases run this library through BOLT, which adds code and headers of its own.
#[test]
fn the_compilers_own_library_compiles_the_same() {
    let scratch = Scratch::new();
    let sysroot = scratch.tool("rustc").words("--print sysroot").succeed().stdout;
    let sysroot = Path::new(sysroot.trim());
    let mut names = fs::read_dir(sysroot.join("lib")).unwrap().map(|it| it.unwrap().file_name());
    let name = names.find(|name| name.to_string_lossy().starts_with("librustc_driver")).unwrap();
    let rewritten = format!("lib/{}", name.display());
    scratch.instrument(
        "-R ^rustc_(parse|driver_impl)::",
        sysroot.join("lib").join(name),
        &rewritten,
    );

    let compile = |libraries: &Path| {
        (scratch.command(sysroot.join("bin/rustc")).arg("--sysroot").arg(sysroot))
            .words("--crate-type lib --emit asm -o - -")
            .stdin("pub fn sum(all: &[u32]) -> u32 { all.iter().sum() }")
            .env("LD_LIBRARY_PATH", libraries)
            .succeed()
    };
    compile(&scratch.path("lib")).assert_same_behaviour(&compile(&sysroot.join("lib")));
    assert_eq!(scratch.profile().calls("rustc_driver_impl::main"), 1);
}

#[test]
fn a_payload_after_the_sections_is_still_found() {
    let scratch = Scratch::new();
    let app = scratch.compile("gcc -g", "files/payload.c", "app");
    let program = fs::read(&app).unwrap();
    scratch.write("app", [&program[..], b"archive of many files, trailer"].concat());
    scratch.instrument("-i 0", "app", "app.inst");
    let finished = scratch.command("./app.inst").arg(program.len().to_string()).succeed();
    assert_eq!(finished.stdout, "archive\ntrailer\narchive\n");
}

#[test]
fn a_running_output_is_replaced_and_goes_on() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1", PLAIN, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let mut running = scratch.command("./app.inst").arg("waiting").spawn();
    running.wait_for_line("waiting");
    scratch.instrument("-i 0 -E square", "app", "app.inst");
    running.send("\n");
    assert!(running.finish().succeeded());
    assert_eq!(scratch.profile().calls("main > square"), 3);
}

#[test]
fn permissions_are_kept_and_privileges_are_not() {
    let scratch = Scratch::new();
    let app = scratch.compile("gcc", PLAIN, "app");
    for (mode, expected) in [(0o750, 0o750), (0o444, 0o444), (0o4777, 0o777)] {
        fs::set_permissions(&app, Permissions::from_mode(mode)).unwrap();
        scratch.instrument("-i 0", "app", "app.inst");
        let output = fs::metadata(scratch.path("app.inst")).unwrap();
        assert_eq!(output.permissions().mode() & 0o7777, expected);
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_and_another_selection_another_build_id() {
    let scratch = Scratch::new();
    let build = "g++ -O2 -g -static-libstdc++ -Wl,--build-id";
    let input = fs::read(scratch.compile(build, "unwinding/exceptions.cpp", "app")).unwrap();
    let rewrite = |flags: &str, threads: &str| {
        let command = scratch.ours("instrument").env("RAYON_NUM_THREADS", threads).words(flags);
        command.words("-o app.inst -- ./app").succeed();
        fs::read(scratch.path("app.inst")).unwrap()
    };
    let output = rewrite("-i 0", "1");
    assert!(output == rewrite("-i 0", "5"));
    let build_id = |file: &[u8]| {
        object::File::parse(file).unwrap().build_id().unwrap().expect("a build ID").to_vec()
    };
    let ids = [&input, &output, &rewrite("-R ^main$", "1")].map(|file| build_id(file));
    assert_eq!(BTreeSet::from(ids).len(), 3);
}

//! gdb, valgrind, `addr2line` and `backtrace()` say of a rewritten program what they say of the original.

use regex::Regex;
use rocprof_sys_harness::{Scratch, testdata};

const SOURCE: &str = "debuggers/stack.cpp";

/// `stack.cpp:N`, for the line that ends with the mark.
fn place(mark: &str) -> String {
    let text = std::fs::read_to_string(testdata(SOURCE)).unwrap();
    let index = text.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap();
    format!("stack.cpp:{}", index + 1)
}

fn built(compiler: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(compiler, SOURCE, "app");
    scratch
}

/// The program's own backtrace, as one of the `addr2line` tools reads it: a name and a place a frame.
fn own_backtrace(scratch: &Scratch, program: &str, reader: &str) -> Vec<String> {
    let addresses = scratch.command(format!("./{program}")).succeed().stdout;
    let read = scratch.tool(reader).args(["-fiC", "-e", program]).words(&addresses).succeed();
    assert_eq!(read.stderr, "", "{reader} on {program}");
    read.stdout.lines().map(String::from).collect()
}

fn assert_same_backtrace(scratch: &Scratch, reader: &str) {
    scratch.instrument("-i 0", "app", "app.inst");
    let frames = own_backtrace(scratch, "app.inst", reader);
    assert_eq!(frames, own_backtrace(scratch, "app", reader), "{reader}");
    for mark in ["in innermost", "in inlined", "in area", "in outer", "in main"] {
        assert!(frames.iter().any(|line| line.contains(&place(mark))), "{mark}: {frames:#?}");
    }
}

#[test]
fn backtraces_have_the_same_names_lines_and_inlined_calls() {
    for compiler in [
        "g++ -O2 -gdwarf-5",
        "g++ -O0 -gdwarf-3 -fno-pie -no-pie",
        "g++ -O2 -gdwarf-4 -gz",
        "g++ -O2 -gdwarf-4 -flto -fuse-ld=gold -Wl,--gdb-index",
    ] {
        assert_same_backtrace(&built(compiler), "addr2line");
    }
    let clang = "clang++ -O2 -gdwarf-5 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections";
    assert_same_backtrace(&built(clang), "llvm-addr2line");
    assert_same_backtrace(&built("g++ -O2 -g -gdwarf64"), "eu-addr2line");
}

#[test]
fn a_separate_debug_file_moves_into_the_output() {
    let scratch = built("g++ -O2 -g");
    scratch
        .tool("objcopy")
        .words("--only-keep-debug --compress-debug-sections app app.debug")
        .succeed();
    scratch.tool("objcopy").words("--strip-all --add-gnu-debuglink=app.debug app").succeed();
    assert_same_backtrace(&scratch, "addr2line");

    std::fs::remove_file(scratch.path("app.debug")).unwrap();
    let said = gdb(&scratch, &["ptype shapes::Square"]);
    assert!(said.contains("int side;"), "{said}");
}

#[test]
fn split_dwarf_gives_names_and_lines() {
    let scratch = built("g++ -O2 -g -gsplit-dwarf");
    scratch.instrument("-i 0", "app", "app.inst");
    let addresses = scratch.command("./app.inst").succeed().stdout;
    let in_outer = addresses.lines().nth(2).unwrap();
    let said = gdb(&scratch, &[&format!("list *{in_outer}")]);
    assert!(said.contains(" is in outer(int) (") && said.contains(&place("in outer")), "{said}");
}

#[test]
fn damaged_dwarf_does_not_stop_a_rewrite() {
    use object::{Object, ObjectSection};
    let scratch = built("g++ -O2 -g");
    let whole = std::fs::read(scratch.path("app")).unwrap();
    let file = object::File::parse(&*whole).unwrap();
    let sections = [".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists"]
        .map(|name| file.section_by_name(name).unwrap().file_range().unwrap());
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..25 {
        let mut bytes = whole.clone();
        let (start, len) = random.choice(sections).unwrap();
        for _ in 0..random.u32(1..20) {
            bytes[(start + random.u64(..len)) as usize] = random.u8(..);
        }
        scratch.write("damaged", bytes);
        scratch.instrument("-i 0", "damaged", "damaged.inst");
    }
}

fn gdb(scratch: &Scratch, commands: &[&str]) -> String {
    let commands = commands.iter().flat_map(|command| ["-ex", command]);
    let finished = scratch.tool("gdb").words("-nx -batch app.inst").args(commands).succeed();
    finished.stdout + &finished.stderr
}

#[track_caller]
fn assert_in_order(text: &str, patterns: &[String]) {
    let mut rest = text;
    for pattern in patterns {
        let found = Regex::new(pattern).unwrap().find(rest);
        rest = &rest
            [found.unwrap_or_else(|| panic!("no `{pattern}` in its place in:\n{text}")).end()..];
    }
}

/// gdb drives the program through valgrind's server, which needs no right to trace processes.
#[test]
fn gdb_breaks_steps_and_finishes_in_the_clones() {
    let scratch = built("g++ -O0 -g");
    scratch.instrument("-i 0", "app", "app.inst");
    let server = scratch
        .tool("valgrind")
        .words("--tool=none -q --vgdb-error=0 --vgdb-prefix=pipe ./app.inst");
    let server = server.env("TMPDIR", scratch.root()).spawn();
    let said = gdb(
        &scratch,
        &[
            "set remotetimeout 200",
            "target remote | vgdb --vgdb-prefix=pipe --wait=200 --max-invoke-ms=0",
            "break outer",
            "continue",
            "next",
            "next",
            "step",
            "break innermost",
            "continue",
            "backtrace",
            "frame 2",
            "finish",
            "next",
            "delete",
            "continue",
        ],
    );
    let frame = |number, name, mark| format!(r"#{number} .*{name}\b.* at .*{}\n", place(mark));
    assert_in_order(
        &said,
        &[
            r"Breakpoint 1[.\d]*, outer".into(),
            "// first of outer".into(),
            "// in outer".into(),
            "shapes::Square::area".into(),
            r"Breakpoint 2[.\d]*, innermost".into(),
            frame(1, "inlined", "in inlined"),
            frame(2, "shapes::Square::area", "in area"),
            frame(3, "outer", "in outer"),
            frame(4, "main", "in main"),
            r"Value returned is \$1 = 84".into(),
            "// last of outer".into(),
            "exited normally".into(),
        ],
    );
    assert!(server.finish().succeeded());
}

#[test]
fn memcheck_reports_the_programs_error_with_its_stack_and_no_other() {
    let scratch = built("g++ -O2 -gdwarf-4");
    scratch.instrument("-i 0", "app", "app.inst");
    let valgrind = scratch.tool("valgrind").env("TMPDIR", scratch.root());
    let said = valgrind.words("--vgdb=no ./app.inst overrun").succeed().stderr;
    let frame = |name, mark| format!(r": {name}\b.* \({}\)\n", place(mark));
    assert_in_order(
        &said,
        &[
            "Invalid read of size 1".into(),
            frame("innermost", "overrun"),
            frame("inlined", "in inlined"),
            frame("shapes::Square::area", "in area"),
            frame("outer", "in outer"),
            frame("main", "in main"),
            "ERROR SUMMARY: 1 errors from 1 contexts".into(),
        ],
    );
}

//! Which functions and lines the runtime may choose from, and at which addresses they lie.

use std::collections::BTreeSet;

use object::{Object, ObjectSymbol};
use rocprof_sys_harness::{Scratch, Status, testdata};
use rocprof_sys_recording::causal::{SCOPE_FLAG, Scope, Target};
use rocprof_sys_recording::wire::Field;

fn built(compiler_and_flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(compiler_and_flags, "causal/scopes.c", "app");
    scratch
}

/// The `settings` are `NAME=VALUE`, without `ROCPROFSYS_CAUSAL_`.
fn scope(scratch: &Scratch, settings: &str, files: &str) -> Scope {
    let settings = settings.split_whitespace().map(|it| format!("ROCPROFSYS_CAUSAL_{it}"));
    let command = scratch.ours("report").args([SCOPE_FLAG, "--out", "scope"]).args(settings);
    command.arg("--").words(files).succeed();
    Scope::take(&mut &std::fs::read(scratch.path("scope")).unwrap()[..]).unwrap()
}

fn targets(scope: &Scope) -> impl Iterator<Item = Target> {
    (0..).map_while(|id| scope.target(id))
}

fn functions(scratch: &Scratch, settings: &str) -> String {
    let scope = scope(scratch, settings, "app");
    Vec::from_iter(BTreeSet::from_iter(targets(&scope).map(|it| it.function))).join(" ")
}

/// The comments of the lines in the scope.
fn lines(scratch: &Scratch, settings: &str) -> String {
    let source = std::fs::read_to_string(testdata("causal/scopes.c")).unwrap();
    let scope = scope(scratch, &format!("MODE=line {settings}"), "app");
    let comment = |it: Target| Some(source.lines().nth(it.line as usize - 1)?.split_once("// ")?.1);
    Vec::from_iter(BTreeSet::from_iter(targets(&scope).filter_map(comment))).join(", ")
}

/// Of the function `solve` in `app`.
fn addresses(scratch: &Scratch) -> std::ops::Range<u64> {
    let bytes = std::fs::read(scratch.path("app")).unwrap();
    let file = object::File::parse(&bytes[..]).unwrap();
    let symbol = file.symbol_by_name("solve").unwrap();
    symbol.address()..symbol.address() + symbol.size()
}

#[test]
fn scopes_and_exclusions_choose_the_same_in_every_dwarf() {
    for compiler in ["gcc -gdwarf-4", "gcc -gdwarf-5 -gz", "clang -gdwarf-4", "clang -gdwarf-5"] {
        let scratch = built(&format!("{compiler} -O2"));
        for (settings, expected) in [
            ("", "in_main main solve"),
            ("FUNCTION_EXCLUDE_DEFAULTS=off FUNCTION_SCOPE=res;^solve$", "_reserved solve"),
            ("FUNCTION_EXCLUDE=solve|main", "inlined"),
            ("SOURCE_SCOPE=scopes.c:15", "solve"),
        ] {
            assert_eq!(functions(&scratch, settings), expected, "{compiler}: {settings}");
        }
        for (settings, expected) in [
            ("", "in in_main, in inlined, in solve"),
            ("FUNCTION_SCOPE=solve", "calls inlined, in solve"),
            ("SOURCE_SCOPE=\\.c:(1|15)", "in solve"),
            ("SOURCE_EXCLUDE=:7;:11", "calls inlined, in solve"),
        ] {
            assert_eq!(lines(&scratch, settings), expected, "{compiler}: {settings}");
        }
    }
}

#[test]
fn the_line_of_every_address_is_that_of_addr2line() {
    let scratch = built("gcc -O2 -g");
    let scope = scope(&scratch, "MODE=line", "app");
    let ours = addresses(&scratch).map(|address| {
        let target = scope.target(scope.files[0].target_at(address).unwrap()).unwrap();
        format!("{}:{}", target.file, target.line)
    });
    let hexadecimal = addresses(&scratch).map(|address| format!("{address:#x}"));
    let theirs = scratch.tool("addr2line").words("-e app").args(hexadecimal).succeed().stdout;
    let theirs = theirs.lines().map(|line| line.split(" (discriminator").next().unwrap());
    assert_eq!(Vec::from_iter(ours), Vec::from_iter(theirs));
}

#[test]
fn a_stripped_program_has_its_functions_and_libraries_come_by_their_paths() {
    let scratch = built("gcc -O2");
    scratch.tool("strip").words("-o bare app").succeed();
    let (bare, solve) = (scope(&scratch, "", "bare"), addresses(&scratch));
    let name =
        |address| bare.files[0].target_at(address).map(|id| bare.target(id).unwrap().function);
    let expected = Some(format!("bare+{:#x}", solve.start));
    assert!(solve.clone().all(|address| name(address) == expected) && name(solve.end) != expected);

    scratch.compile("gcc -shared -fPIC", "causal/scopes.c", "libapp.so");
    for (settings, expected) in [
        ("", &[0][..]),
        ("BINARY_SCOPE=MAIN;libapp", &[0, 2]),
        ("BINARY_SCOPE=. BINARY_EXCLUDE=%MAIN%", &[1, 2]),
    ] {
        let files = scope(&scratch, settings, "app bare libapp.so missing.so").files;
        assert_eq!(Vec::from_iter(files.iter().map(|file| file.index)), expected, "{settings}");
    }
}

#[test]
fn an_empty_scope_stops_the_command_before_any_run() {
    let scratch = built("gcc -O2");
    for (flags, expected) in [
        ("-m line", "line mode needs debug information, and ./app has none. Compile with -g"),
        ("-S scopes.c", "a source scope needs debug information"),
        ("-F solve slove", "with ROCPROFSYS_CAUSAL_FUNCTION_SCOPE='slove', no function of ./app"),
        ("-BE app", "with ROCPROFSYS_CAUSAL_BINARY_EXCLUDE='app', neither ./app nor a library"),
    ] {
        let run = scratch.ours("causal").words(flags).words("-- ./app").run();
        assert_eq!((&run.status, &*run.stdout), (&Status::Exited(1), ""), "{run}");
        assert!(run.stderr.contains(expected), "{run}");
    }
}

#[test]
fn a_rewritten_program_has_only_the_functions_of_its_original() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2 -g", "causal/scopes.c", "original");
    scratch.instrument("", "original", "app");
    assert_eq!(functions(&scratch, ""), "in_main main solve");
}

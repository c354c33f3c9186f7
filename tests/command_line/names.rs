//! What functions and loops are called, and where their files and lines come from.

use rocprof_sys_harness::{Scratch, testdata};

use crate::sample::{built, built_with, instrumenter, labels, selected};

const WITH_PLACES: &str = "--label file line return args -R ^(talks|other)$";
const PLACED: &str = "int other(int) [selection_other.c:2] void talks(char const*, long unsigned int) [selection.c:15]";

#[track_caller]
fn assert_finds_sources(scratch: &Scratch, build: &str) {
    // clang spells this type as the source does.
    let found = selected(scratch, WITH_PLACES).replace("unsigned long", "long unsigned int");
    assert_eq!(found, PLACED, "{build}");
    assert_eq!(selected(scratch, "-MR /selection_other[.]c$"), "other", "{build}");
}

#[test]
fn sources_are_found_in_every_form_of_dwarf() {
    for build in [
        "gcc -gdwarf-4",
        "gcc -gdwarf-5 -O2 -fno-inline -fno-ipa-cp",
        "gcc -g -gz",
        "gcc -gdwarf-4 -gsplit-dwarf",
        "gcc -gdwarf-5 -gsplit-dwarf",
        "gcc -g -flto -O0",
        "gcc -g -ffunction-sections -Wl,--gc-sections",
        "clang -gdwarf-4",
        "clang -gdwarf-5",
    ] {
        assert_finds_sources(&built_with(build), build);
    }
}

#[test]
fn a_linked_debug_file_gives_a_stripped_program_its_names_and_lines() {
    for build in ["gcc -g -Wl,--build-id", "gcc -g -Wl,--build-id=none"] {
        let scratch = built_with(build);
        let objcopy = |words| scratch.tool("objcopy").words(words).succeed();
        objcopy("--only-keep-debug --compress-debug-sections app app.debug");
        objcopy("--strip-all --add-gnu-debuglink=app.debug app");
        assert_finds_sources(&scratch, build);

        let other_build = built_with(&format!("{build} -O1"));
        std::fs::copy(other_build.path("app"), scratch.path("app.debug")).unwrap();
        assert_eq!(selected(&scratch, WITH_PLACES), "", "{build}");
    }
}

#[test]
fn a_debug_file_of_the_system_is_found_by_build_id() {
    let flags = "--explain ^(builtin_len|PyList_Append)$ -R ^builtin_len$ -- /usr/bin/python3.11";
    let finished = instrumenter(&Scratch::new(), flags).succeed();
    for (function, file) in [("builtin_len", "bltinmodule.c:"), ("PyList_Append", "listobject.c:")]
    {
        let is_its_line = |line: &str| line.starts_with(function) && line.contains(file);
        assert!(finished.stdout.lines().any(is_its_line), "{finished}");
    }
}

#[test]
fn damaged_dwarf_costs_only_the_places() {
    // With no path of this machine in it, the DWARF and so the damage are the same everywhere.
    let scratch = Scratch::new();
    let sources = ["selection.c", "selection_other.c"];
    for name in sources {
        scratch.write(name, std::fs::read(testdata("instrument").join(name)).unwrap());
    }
    let no_folder =
        format!("-fdebug-prefix-map={}=.", scratch.root().canonicalize().unwrap().display());
    scratch.tool("gcc").args(sources).arg(no_folder).words("-g -o app").succeed();
    let mut random = fastrand::Rng::with_seed(11);
    for section in ["info", "abbrev", "line", "str", "line_str"] {
        let dump = format!("--dump-section .debug_{section}=section app whole");
        scratch.tool("objcopy").words(&dump).succeed();
        for _ in 0..4 {
            let mut bytes = std::fs::read(scratch.path("section")).unwrap();
            for _ in 0..8 {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            scratch.write("damaged", bytes);
            let update = format!("--update-section .debug_{section}=damaged app broken");
            scratch.tool("objcopy").words(&update).succeed();
            let finished = scratch.instrument("-l --label args file", "broken", "broken.inst");
            assert!(finished.stderr.contains("instrumented 11 of 11"), "{finished}");
        }
    }
}

#[test]
fn a_function_with_no_symbol_is_named_by_file_and_address() {
    let scratch = built();
    let symbols = scratch.tool("nm").arg("app").succeed().stdout;
    let address = symbols.lines().find_map(|line| line.strip_suffix(" T large")).unwrap();
    scratch.tool("strip").arg("app").succeed();
    let name = format!("app+0x{}", address.trim_start_matches('0'));
    assert_eq!(selected(&scratch, "-i 200 -MR ^app$ -R ^app[+]0x").matches(&name).count(), 1);
    assert_eq!(selected(&scratch, "-i 200"), name);
}

#[test]
fn main_keeps_its_name_in_a_stripped_program() {
    let scratch = Scratch::new();
    for build in ["gcc", "gcc -no-pie", "gcc -Wl,--no-relax", "gcc -no-pie -Wl,--no-relax"] {
        scratch.remove_outputs();
        scratch.compile(&format!("{build} -O1 -s"), "settings/calls.c", "app");
        scratch.instrument("-R =main", "app", "app.inst");
        scratch.command("./app.inst").succeed();
        assert_eq!(
            Vec::from_iter(scratch.profile().calls_by_name()),
            [("main".into(), 1)],
            "{build}"
        );
    }
}

#[test]
fn cpp_names_are_qualified_and_labels_add_their_types() {
    let scratch = Scratch::new();
    scratch.compile("g++ -g", "instrument/names.cpp", "app");
    assert_eq!(
        labels(instrumenter(&scratch, "")),
        [
            "(anonymous namespace)::hidden_away",
            "main",
            "optim::Grid::Grid",
            "optim::Grid::area",
            "optim::Grid::operator[]",
            "optim::twice<int>",
        ]
    );
    scratch.instrument(r"--label return args line -R area\(double twice", "app", "app.inst");
    scratch.command("./app.inst").succeed();
    assert_eq!(
        scratch.profile().calls_by_name().into_keys().collect::<Vec<_>>(),
        [
            "double optim::Grid::area(double, char const*) const [9]",
            "int optim::twice<int>(int) [12]"
        ]
    );
}

#[test]
fn fortran_procedures_are_named_as_in_the_source() {
    for (flags, program) in [("-g", "weather"), ("-g0", "MAIN__")] {
        let scratch = Scratch::new();
        scratch
            .tool("gfortran")
            .arg(testdata("instrument/names.f90"))
            .args([flags, "-o", "app"])
            .succeed();
        scratch.instrument("-i 0", "app", "app.inst");
        scratch.command("./app.inst").succeed();
        let profile = scratch.profile();
        for (callee, calls) in [
            ("physics::advance", 1),
            ("first_way", 1),
            ("second_way", 2),
            ("second_way > first_way (body of all entries)", 2),
            ("inner", 1),
        ] {
            assert_eq!(profile.calls(&format!("main > {program} > {callee}")), calls, "{callee}");
        }
        assert_eq!(selected(&scratch, "-R ^MAIN__$"), program);
    }
}

#[test]
fn outermost_loops_are_named_by_the_line_of_their_statement() {
    let lines = ["loops [loop selection.c:20]", "loops [loop selection.c:23]"];
    for (build, [first, second]) in [
        ("gcc -O0 -g", lines),
        ("clang -O0 -g", lines),
        ("gcc -O1 -g -fno-inline -fno-ipa-cp", lines),
        ("gcc -O0", ["loops [loop#1]", "loops [loop#2]"]),
    ] {
        let scratch = built_with(build);
        let finished = scratch.instrument("-l -i 0", "app", "app.inst");
        assert!(finished.stderr.contains(" and 2 loops\n"), "{finished}");
        scratch.command("./app.inst").succeed();
        let profile = scratch.profile();
        assert_eq!(profile.calls(&format!("loops > {first} > tiny")), 9, "{build}");
        assert_eq!(profile.calls(&format!("loops > {second}")), 1, "{build}");
    }
}

//! Which functions each flag selects.

use rocprof_sys_harness::Scratch;

use crate::sample::{ALL, assert_says, built, instrumenter, labels, selected};

fn all_but(names: &str) -> String {
    let is_kept = |name: &&str| !names.split(' ').any(|other| other == *name);
    ALL.split(' ').filter(is_kept).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_flag_selects_what_it_says() {
    let scratch = built();
    for (flags, expected) in [
        ("", ALL),
        ("-i 0", ALL),
        ("-i 200", "large"),
        ("-r 1000", "large"),
        ("-i 200 -r 100000", ""),
        ("--min-instructions-loop 10", "loops"),
        ("--min-address-range-loop 10", "loops"),
        ("-i 200 -I ^t", "large talks tiny"),
        ("-i 200 --include tiny weak --function-include=local", "large local tiny weak"),
        ("-i 200 -I nickname", "large tiny"),
        ("-E ^l --exclude main", &all_but("large local loops main")),
        ("-I tiny -E tiny", &all_but("tiny")),
        ("-R ^l -I tiny -i 200", "large local loops"),
        ("-R =loop =tiny", "tiny"),
        ("-MR selection_other", "other"),
        ("-MR selection[.]c$ -R ^(other|main)$", "main"),
        ("-ME=_other[.]c$", &all_but("other")),
        ("-i 200 -MI selection_other", "large other"),
        ("-i 200 --caller-include ^printf$", "large talks"),
        ("-i 200 --caller-include ^tiny$", "large loops"),
        ("-i 200 --dynamic-callsites", "indirect large"),
        ("-i 200 --dynamic-callsites false", "large"),
        ("--instruction-exclude ^pause", &all_but("pauses")),
        ("--linkage local weak", "local weak"),
        ("--visibility hidden protected --linkage global,local", "guarded"),
        ("-M sampling", ""),
    ] {
        assert_eq!(selected(&scratch, flags), expected, "{flags}");
    }
}

#[test]
fn the_built_in_list_is_lifted_by_its_own_flag() {
    let scratch = built();
    scratch.tool("objcopy").words("--redefine-sym large=rocprofsys_user_start app").succeed();
    let explain = |flags| {
        instrumenter(&scratch, flags).words("-I start --explain user_start -- app").succeed()
    };
    assert!(explain("").stdout.contains("built-in list"));
    assert!(!explain("--internal-function-include user").stdout.contains("built-in list"));
    assert!(!explain("--internal-module-include selection").stdout.contains("built-in list"));
}

/// The programs are not run: whether a sanitizer starts depends on how the kernel randomises addresses.
#[test]
fn a_sanitizer_that_is_linked_in_is_left_alone() {
    for build in ["clang -fsanitize=address", "clang -fsanitize=thread"] {
        let scratch = Scratch::new();
        scratch.compile(build, "instrument/sanitized.c", "app");
        let wanted = "-R ^(main|twice|malloc|printf_common)$ ^__sanitizer::";
        assert_eq!(selected(&scratch, wanted), "main twice", "{build}");
        let lifted = selected(&scratch, "-R =printf_common --internal-function-include printf");
        assert_eq!(lifted, "printf_common", "{build}");
    }
}

#[test]
fn the_environment_adds_patterns_and_a_size() {
    let scratch = built();
    let command = instrumenter(&scratch, "-I weak")
        .env("ROCPROFSYS_DEFAULT_MIN_INSTRUCTIONS", "200")
        .env("ROCPROFSYS_REGEX_INCLUDE", "^t")
        .env("OMNITRACE_REGEX_EXCLUDE", "talks");
    assert_eq!(labels(command), ["large", "tiny", "weak"]);
}

#[test]
fn pattern_files_select_like_flags() {
    let scratch = built();
    scratch.write("wanted.txt", "\u{feff}# wanted\r\n^t\r\n\r\n  =weak \r\n");
    scratch.write("unwanted.txt", "=talks\n=gone\n=gone::too\n");
    let flags = "-i 200 --include-file wanted.txt --exclude-file unwanted.txt";
    assert_eq!(selected(&scratch, flags), "large tiny weak");

    let finished = scratch.instrument(flags, "app", "app.inst");
    assert_says(&finished, "skipped 1: excluded by unwanted.txt\n");
    assert_says(&finished, "'=gone' (unwanted.txt, line 2) matches no function, like 1 other");
}

#[test]
fn only_the_selected_functions_are_in_the_profile() {
    let scratch = built();
    scratch.instrument("-R ^(main|tiny|loops)$", "app", "app.inst");
    scratch.command("./app.inst").succeed().assert_same_behaviour(&scratch.command("./app").run());
    let profile = scratch.profile();
    assert_eq!(profile.calls_by_name().into_keys().collect::<Vec<_>>(), ["loops", "main", "tiny"]);
    assert_eq!((profile.calls("loops > tiny"), profile.calls("main > tiny")), (9, 1));
}

#[test]
fn explain_gives_the_rule_and_neither_writes_nor_runs() {
    let scratch = built();
    let flags = "-i 200 -I tiny -E weak --explain ^(large|tiny|weak|local)$ -- ./app";
    let finished = instrumenter(&scratch, flags).succeed();
    let expected = [
        "tiny: instrumented: selected by -I 'tiny'; reached by",
        "large: instrumented: reaches the minimum size; reached by",
        "local: skipped: fewer than 200 instructions (-i) [",
        "weak: skipped: excluded by -E 'weak' [",
    ];
    assert_eq!(finished.stdout.lines().count(), expected.len(), "{finished}");
    for (line, start) in finished.stdout.lines().zip(expected) {
        assert!(line.starts_with(start) && line.contains("selection.c:"), "{finished}");
    }
    assert_eq!(scratch.find(".*"), [scratch.path("app")]);
}

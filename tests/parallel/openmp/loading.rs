//! When OpenMP is recorded: with late libraries, other tools, and settings.

use rocprof_sys_harness::{Finished, Scratch};

use super::{BOTH_WAYS, Program, Way};
use crate::outline::assert_outline;

#[test]
fn a_library_may_start_openmp_before_the_runtime_or_long_after() {
    let expected = "omp parallel [constructor] = 1
        omp implicit task [constructor] = 2
        omp barrier [constructor] = 2";
    let with_library = |compiler: &str, flags: &str| {
        let scratch = Scratch::new();
        let build = format!("{compiler} -g -fopenmp -shared -fPIC -DLIBRARY");
        let library = scratch.compile(&build, "openmp/early.c", "libearly.so");
        let flags = flags.replace("LIBRARY", library.to_str().unwrap());
        Program::in_folder(scratch, &format!("gcc {flags}"), "early.c")
    };
    let [linked, opens_libomp, opens_libgomp] =
        [("clang", "-Wl,--no-as-needed LIBRARY"), ("clang", ""), ("gcc", "")]
            .map(|(a, b)| with_library(a, b));
    for way in BOTH_WAYS {
        linked.run(way, &[]);
        assert_outline(&linked.counts(), expected);
        for program in [&opens_libomp, &opens_libgomp] {
            program.run_with(way, |command| command.arg("./libearly.so"));
            assert_outline(&program.counts(), expected);
        }
    }
}

#[test]
fn a_second_copy_of_libgomp_is_told_of() {
    let scratch = Scratch::new();
    let build = "gcc -g -fopenmp -shared -fPIC -DLIBRARY";
    let library = scratch.compile(build, "openmp/early.c", "libearly.so");
    let libgomp = scratch.tool("gcc").arg("-print-file-name=libgomp.so.1").succeed().stdout;
    // As a wheel does, the copy and its user get another name for it.
    let name = regex::bytes::Regex::new(r"libgomp\.so").unwrap();
    for (from, to) in [(libgomp.trim_end().into(), "libcopy.so.1"), (library, "libuser.so")] {
        let bytes = std::fs::read(from).unwrap();
        std::fs::write(scratch.root().join(to), name.replace_all(&bytes, b"libcopy.so")).unwrap();
    }
    let program = Program::in_folder(scratch, "gcc", "early.c");
    let run = program.run_with(Way::Launched, |it| {
        it.env("LD_LIBRARY_PATH", ".").words("./libearly.so ./libuser.so")
    });
    let note = "libcopy.so.1 is not recorded, because another libgomp was loaded before it";
    assert_eq!(run.stderr.matches(note).count(), 1, "{run}");
    assert!(program.counts().contains(&"omp parallel [constructor] = 1".into()));
}

#[test]
fn another_tool_keeps_working_and_the_user_is_told() {
    let program = Program::new("clang -O2 -fopenmp", "constructs.c");
    let tool = program.scratch.compile("clang -shared -fPIC", "openmp/other_tool.c", "libtool.so");
    let tool = tool.to_str().unwrap();
    let check = |run: Finished, is_told: bool| {
        assert_eq!(run.stdout.matches("the other tool saw a region").count(), 3, "{run}");
        assert_eq!(
            run.stderr.matches("OpenMP is not recorded").count(),
            usize::from(is_told),
            "{run}"
        );
    };
    for way in BOTH_WAYS {
        check(program.run(way, &[("OMP_TOOL_LIBRARIES", tool)]), true);
        check(program.run(way, &[("LD_PRELOAD", tool)]), true);
    }
    let flags = format!("clang -O2 -fopenmp -Wl,--no-as-needed -lomp {tool}");
    let linked = Program::new(&flags, "constructs.c");
    for way in BOTH_WAYS {
        check(linked.run(way, &[]), true);
        check(linked.run(way, &[("ROCPROFSYS_USE_OMPT", "0")]), false);
    }
    let run = program.run(Way::Rewritten, &[("OMP_TOOL", "disabled")]);
    assert!(run.stderr.contains("OpenMP is not recorded, because OMP_TOOL is disabled"), "{run}");
}

#[test]
fn settings_decide_and_files_without_lines_give_addresses() {
    let program = Program::new("clang -O0 -fopenmp", "constructs.c");
    let regions = || {
        let mut calls = program.scratch.profile().calls_by_name();
        calls.retain(|name, _| name.starts_with("omp parallel"));
        Vec::from_iter(
            calls
                .iter()
                .map(|(name, count)| (name.split("+0x").next().unwrap().to_owned(), *count)),
        )
    };
    for off in [("ROCPROFSYS_USE_OMPT", "0"), ("ROCPROFSYS_DISABLE_CATEGORIES", "ompt")] {
        program.run(Way::Rewritten, &[off]);
        assert_eq!(regions(), []);
    }
    // Scripts for the tool that we replace name it there.
    program.run(Way::Rewritten, &[("OMP_TOOL_LIBRARIES", "/opt/rocm/lib/librocprof-sys-dl.so")]);
    let named = [("last", 1), ("shared", 2)]
        .map(|(it, count)| (format!("omp parallel [{it} at app.inst"), count));
    assert_eq!(regions(), named);

    std::fs::remove_file(program.scratch.path("app.inst")).unwrap();
    let report =
        program.scratch.ours("report").arg(program.scratch.find_one(r".*\.rocprofsys")).succeed();
    assert!(report.stderr.contains("OpenMP constructs show addresses and no lines"), "{report}");
    assert!(regions().iter().map(|(name, _)| name).eq(["omp parallel [app.inst"; 2]));
}

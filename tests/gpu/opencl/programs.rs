//! Programs do what they did before.

use std::collections::BTreeMap;

use regex::Regex;
use rocprof_sys_harness::{Scratch, repository};
use rocprof_sys_recording::devices::{Dropped, Work};

use super::{activity_count, build, recording};

#[test]
fn a_program_cannot_tell_that_its_queues_are_profiled() {
    let scratch = build("queries", "-lOpenCL");
    let original = scratch.command("./app").on_pocl().succeed();
    assert_eq!(original.stdout.matches("profiling -7 0, references 1 2").count(), 5, "{original}");
    scratch.command("./app.inst").on_pocl().run().assert_same_behaviour(&original);
    assert_eq!(activity_count(&scratch), 1 + 7 * 2);
}

#[test]
fn a_queue_that_is_made_unseen_is_not_taken_for_the_last_one_at_its_address() {
    let scratch = build("unseen", "-lOpenCL");
    let original = scratch.command("./app").on_pocl().succeed();
    assert_eq!(original.stdout, "properties 2, profiling 0\n", "{original}");
    scratch.command("./app.inst").on_pocl().run().assert_same_behaviour(&original);
}

#[test]
fn the_exit_does_not_wait_for_commands_that_are_stuck_or_called_off() {
    let scratch = build("abandoned", "-lOpenCL");
    for case in ["overtaken", "failed"] {
        let run = scratch.command("./app.inst").on_pocl().arg(case).succeed();
        // The whole wait is 2,000 sleeps.
        assert!(run.stdout.trim().parse::<u32>().unwrap() < 1900, "{case}: {run}");
        assert!(run.stderr.contains("1 activity of devices is missing"), "{case}: {run}");
        scratch.remove_outputs();
    }
}

/// The compiler checks the number of each wrapper's arguments against Khronos's headers, and the
/// loader refuses nearly every call for its null handle.
#[test]
fn every_function_of_the_loader_is_wrapped_with_all_its_arguments() {
    let scratch = Scratch::new();
    let table = scratch.read(repository().join("runtime/src/devices/opencl/functions.rs"));
    let line = Regex::new(r"\b(cl\w+(?:\s*\| cl\w+)*)\(([\w, ]*)\)\s*=>").unwrap();
    let (word, mut calls) = (Regex::new(r"\w+").unwrap(), String::new());
    for (_, [names, arguments]) in line.captures_iter(&table).map(|it| it.extract()) {
        let zeros = word.replace_all(arguments, "0");
        for name in names.split('|').map(str::trim) {
            calls += &match name {
                "clSVMFree" => format!("{name}({zeros});\n"),
                _ => format!("show((long){name}({zeros}));\n"),
            };
        }
    }
    let source = scratch.write(
        "calls.c",
        format!(
            "#include <CL/opencl.h>\n#include <CL/cl_egl.h>\n#include <stdio.h>\n\
             void show(long result) {{ printf(\"%ld \", result > 0 ? 1 : result); }}\n\
             int main(void) {{\n{calls}}}"
        ),
    );
    scratch.compile(
        "gcc -DCL_TARGET_OPENCL_VERSION=300 -DCL_USE_DEPRECATED_OPENCL_1_0_APIS -w -lOpenCL",
        source,
        "app",
    );
    let original = scratch.command("./app").on_pocl().succeed();
    assert_eq!(scratch.ours("run").on_pocl().words("-- ./app").succeed().stdout, original.stdout);

    let loader = scratch.tool("gcc").arg("-print-file-name=libOpenCL.so").succeed().stdout;
    let symbols =
        scratch.tool("nm").words("-Dj --defined-only").arg(loader.trim()).succeed().stdout;
    let names = symbols.lines().filter_map(|line| line.split('@').next());
    let once = names.filter(|name| name.starts_with("cl")).map(|name| (name.to_owned(), 1));
    let mut recorded = scratch.profile().calls_by_name();
    recorded.retain(|name, _| name.starts_with("cl"));
    assert_eq!(recorded, BTreeMap::from_iter(once));
}

#[test]
fn clpeak_prints_what_it_did_and_all_its_kernels_are_recorded() {
    let scratch = Scratch::new();
    scratch.instrument("-i 0", "/usr/bin/clpeak", "clpeak.inst");
    let run = |program| scratch.command(program).on_pocl().arg("--kernel-latency").succeed().stdout;
    let (original, rewritten) = (run("/usr/bin/clpeak"), run("./clpeak.inst"));
    let figure = Regex::new(r"[\d.]+ (us|MHz)").unwrap();
    assert!(original.contains("Kernel launch latency"), "{original}");
    assert_eq!(figure.replace_all(&rewritten, "$1"), figure.replace_all(&original, "$1"));

    let (recording, mut kernels) = (recording(&scratch), 0);
    recording.replay_activities(|it| kernels += u64::from(matches!(it.work, Work::Kernel(_))));
    // Two to warm up, and those that it measures.
    assert_eq!((kernels, scratch.profile().calls("clEnqueueNDRangeKernel")), (20_002, 20_002));
    assert_eq!(recording.records::<Dropped>().count(), 0);
}

//! However ROCm comes into a process, and whatever of it is missing, the program runs as before.

use rocprof_sys_harness::{RocmDouble, Scratch};

use super::{app, kernel_counts, notes, prepare};

const OUTPUT: &str = "launch, with the environment as it was\n";

#[test]
fn rocm_may_come_before_the_runtime_or_long_after_it() {
    let scratch = Scratch::new();
    let double = RocmDouble::new(&scratch);
    double.library(&["others.c"], "-DSDK_VERSION=10000 -DEARLY -lamdhip64", "rocm/libearly.so");
    double.app("-Wl,--no-as-needed -Lrocm -learly");
    let plugin = format!("gcc -O1 -shared -fPIC {}", RocmDouble::LINK);
    scratch.compile(&plugin, RocmDouble::source("app.c"), "plugin.so");
    scratch.compile("gcc -DSDK_VERSION=10000 -DLOADER", RocmDouble::source("others.c"), "loader");
    let launched = |program| scratch.ours("run").args(["--", program]);
    for (command, registrations) in
        [(scratch.command("./app.inst"), 2), (launched("./app"), 2), (launched("./loader"), 1)]
    {
        scratch.remove_outputs();
        let run = command
            .words("launch 5")
            .env("ROCPROFSYS_ROCM_DOMAINS", "hip_api,kernel_dispatch")
            .succeed();
        assert_eq!((&*run.stdout, notes(&run), kernel_counts(&scratch)), (OUTPUT, vec![], vec![5]));
        let calls =
            ["__hipRegisterFatBinary", "hipLaunchKernel"].map(|name| scratch.profile().calls(name));
        assert_eq!(calls, [registrations, 5]);
    }
}

#[test]
fn what_is_missing_or_refused_is_one_note() {
    let scratch = prepare();
    let note = |variables: &[(&str, &str)], kernels| {
        let run = app(&scratch, "launch 5").envs(variables.iter().copied()).succeed();
        assert_eq!((&*run.stdout, kernel_counts(&scratch)), (OUTPUT, vec![kernels]));
        notes(&run).join("\n")
    };
    assert_eq!(
        note(&[("DOUBLE_FAIL", "MEMORY_COPY")], 5),
        "The domain memory_copy is not recorded, because rocprofiler_configure_buffer_tracing_service failed: The double says no (status 1)."
    );
    assert!(
        note(&[("DOUBLE_FAIL", "CONTEXT")], 0)
            .starts_with("ROCm is not recorded, because rocprofiler_create_context failed")
    );
    assert!(
        note(&[("ROCPROFILER_REGISTER_ENABLED", "0")], 0)
            .ends_with("ROCPROFILER_REGISTER_ENABLED=0 keeps every tool out.")
    );

    std::fs::rename(scratch.path(RocmDouble::SDK), scratch.path("rocm/elsewhere.so")).unwrap();
    assert_eq!(note(&[("ROCPROFILER_REGISTER_LIBRARY", "rocm/elsewhere.so")], 5), "");
    assert_eq!(
        note(&[], 0),
        "ROCm is not recorded, because rocprofiler-sdk was not found; install it, or set ROCPROFILER_REGISTER_LIBRARY to the path of librocprofiler-sdk.so."
    );
    scratch.write(RocmDouble::SDK, "no library");
    assert!(note(&[], 0).contains("librocprofiler-sdk.so.1: file too short"));
    assert_eq!(note(&[("ROCPROFSYS_USE_ROCM", "off")], 0), "");

    let double = RocmDouble::new(&scratch);
    double.library(
        &["libraries.c"],
        "-DSDK_VERSION=10000 -DWITHOUT_REGISTER",
        "rocm/libamdhip64.so",
    );
    assert!(
        note(&[], 0)
            .starts_with("ROCm is not recorded, because this HIP is too old for rocprofiler-sdk")
    );
}

#[test]
fn another_tool_of_the_sdk_works_beside_ours() {
    let scratch = Scratch::new();
    let double = RocmDouble::new(&scratch);
    double.library(
        &["others.c"],
        "-DSDK_VERSION=10000 -DTOOL -l:librocprofiler-sdk.so.1",
        "rocm/libtool.so",
    );
    double.app("-Wl,--no-as-needed -Lrocm -ltool");
    let expected = format!("{OUTPUT}the other tool saw 6 calls\n");
    let run = app(&scratch, "launch 5").succeed();
    assert_eq!((&run.stdout, notes(&run), kernel_counts(&scratch)), (&expected, vec![], vec![5]));

    // So does rocprofv3 start the SDK, as that is loaded.
    let run = app(&scratch, "launch 5").env("ROCPROFILER_LIBRARY_CTOR", "1").succeed();
    let note = "ROCm is not recorded, because another tool has started rocprofiler-sdk already.";
    assert_eq!(
        (&run.stdout, notes(&run), kernel_counts(&scratch)),
        (&expected, vec![note], vec![0])
    );
}

#[test]
fn the_threads_of_the_sdk_take_no_signal_and_are_not_sampled() {
    let scratch = prepare();
    let sampled = [
        ("ROCPROFSYS_USE_SAMPLING", "true"),
        ("ROCPROFSYS_SAMPLING_FREQ", "1000"),
        ("DOUBLE_BUSY", "1"),
        ("DOUBLE_UNANNOUNCED", "1"),
    ];
    let original = scratch.command("./app").words("signal 1000").succeed();
    for variables in [&sampled[2..], &sampled] {
        app(&scratch, "signal 1000")
            .envs(variables.iter().copied())
            .succeed()
            .assert_same_behaviour(&original);
        let recording =
            rocprof_sys_recording::Recording::open(&scratch.find_one(r"recording.*\.rocprofsys"))
                .unwrap();
        assert_eq!(Vec::from_iter(recording.threads().map(|it| it.tid)), [recording.process().pid]);
    }
}

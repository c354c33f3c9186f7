//! The versions of the SDK, and the table of its binary interface.

use rocprof_sys_harness::{RocmDouble, Scratch};

use super::tracing::{ALLOCATIONS, KERNELS_AND_COPIES, MIGRATION, scratch_memory};
use super::transcript::Transcript;
use super::{ALL_DOMAINS, app, kernel_counts, notes};

/// Checks the table with the compiler's `flags`, and runs the tour against a double built with them.
fn check(flags: &str, version: u32, has_scratch_bytes: bool) {
    let scratch = Scratch::new();
    scratch.compile(&format!("gcc -c {flags}"), RocmDouble::source("abi.c"), "abi.o");
    RocmDouble::with_flags(&scratch, flags).app("");
    let command = app(&scratch, "tour").env("ROCPROFSYS_ROCM_DOMAINS", ALL_DOMAINS);
    let run = RocmDouble::with_driver(command).succeed();

    let of_scratch = scratch_memory(if has_scratch_bytes { 65536 } else { 0 });
    let mut expected =
        [&KERNELS_AND_COPIES[..], &[MIGRATION, &of_scratch[0], &of_scratch[1]]].concat();
    expected.extend(ALLOCATIONS.iter().filter(|_| version >= 600));
    expected.sort();
    let transcript = Transcript::of(&scratch);
    assert_eq!(transcript.activities(), expected);
    assert_eq!(transcript.calls(0).len(), if version >= 500 { 13 } else { 8 });

    let newer = [
        ("rccl_api", 500),
        ("rocdecode_api", 600),
        ("rocjpeg_api", 10000),
        ("memory_allocation", 600),
    ];
    let lacking = newer.iter().filter(|(_, since)| version < *since).map(|(domain, _)| {
        let (minor, kind) = (version / 100, domain.to_uppercase());
        format!("The domain {domain} is not recorded, because rocprofiler-sdk 0.{minor}.0 has no tracing of {kind}.")
    });
    assert_eq!(notes(&run), Vec::from_iter(lacking));

    let counting = app(&scratch, "launch 3").env("ROCPROFSYS_ROCM_EVENTS", "SQ_WAVES");
    let run = RocmDouble::with_driver(counting).succeed();
    let refusal = "ROCPROFSYS_ROCM_EVENTS is not recorded, because rocprofiler-sdk 0.4.0 has no times for its counters.";
    assert_eq!(notes(&run), Vec::from_iter((version < 500).then_some(refusal)));
    let values = Transcript::of(&scratch)
        .activities()
        .into_iter()
        .filter(|it| it.ends_with("value: 10.0 }"));
    assert_eq!(values.count(), if version < 500 { 0 } else { 3 });
}

#[test]
fn each_known_version_gives_what_it_has() {
    for version in [400, 500, 600, 10200] {
        check(&format!("-DSDK_VERSION={version}"), version, version >= 10000);
    }
}

/// `ROCM_HEADERS` has the folders of the headers, separated by colons.
#[test]
#[ignore = "needs the headers of a real ROCm"]
fn the_table_and_the_double_agree_with_the_real_headers() {
    let folders = std::env::var("ROCM_HEADERS").expect("set ROCM_HEADERS, as to /opt/rocm/include");
    let includes =
        String::from_iter(folders.split(':').map(|folder| format!(" -isystem {folder}")));
    let (scratch, flags) = (Scratch::new(), format!("-w -DREAL_HEADERS{includes}"));
    let compile = |text: &str| {
        let source = scratch.write(
            "probe.c",
            format!("#include \"{}\"\n{text}", RocmDouble::source("sdk.h").display()),
        );
        scratch.tool("gcc").arg(source).words(&flags).words("-o probe").run()
    };
    let has_scratch_bytes = compile(
        "T(buffer_tracing_scratch_memory_record) it = {.allocation_size = 1}; int main() {}",
    )
    .succeeded();
    let probe = compile("#include <stdio.h>\nint main() { printf(\"%d\", SDK_VERSION); }");
    assert!(probe.succeeded(), "{probe}");
    let version = scratch.command("./probe").succeed().stdout.parse().unwrap();
    check(
        &format!("{flags} {}", if has_scratch_bytes { "" } else { "-DNO_SCRATCH_BYTES" }),
        version,
        has_scratch_bytes,
    );
}

#[test]
fn an_unknown_version_is_refused_by_name_and_an_old_one_is_not_asked_without_a_driver() {
    let scratch = Scratch::new();
    RocmDouble::with_flags(&scratch, "-DSDK_VERSION=20100").app("");
    let run = app(&scratch, "launch 3").succeed();
    run.assert_same_behaviour(&scratch.command("./app").words("launch 3").succeed());
    let refusal = "ROCm is not recorded, because rocprofiler-sdk 2.1.0 is not supported; use 0.4 to 0.6 (ROCm 6.2 to 6.4) or 1 (ROCm 7).";
    assert_eq!((notes(&run), kernel_counts(&scratch)), (vec![refusal], vec![0]));

    // Without a driver HSA does not start, and this SDK would abort if it were asked for the GPUs.
    RocmDouble::with_flags(&scratch, "-DSDK_VERSION=500");
    let command = app(&scratch, "launch 0")
        .env("ROCPROFSYS_ROCM_DOMAINS", "hip_api,kernel_dispatch,page_migration");
    let run = command.under("/bin/sh", "./hide").under("/usr/bin/unshare", "-Urm");
    scratch.write("hide", "mount -t tmpfs none /sys/class && exec \"$@\"");
    let refusal = "The domain page_migration is not recorded, because this machine has no driver for AMD GPUs (amdkfd).";
    assert_eq!(notes(&run.succeed()), [refusal]);
    assert_eq!(scratch.profile().calls("hipDeviceSynchronize"), 1);
}

#[test]
fn what_would_make_the_sdk_abort_is_not_asked_of_it() {
    let scratch = Scratch::new();
    RocmDouble::with_flags(&scratch, "-DSDK_VERSION=400").app("");
    let command = app(&scratch, "tour")
        .env("ROCPROFSYS_ROCM_DOMAINS", "hip_api,scratch_memory,page_migration")
        .env("DRIVER", "withheld");
    assert_eq!(
        notes(&RocmDouble::with_driver(command).succeed()),
        [
            "The domain scratch_memory is not recorded, because rocprofiler-sdk 0.4.0 has no tracing of SCRATCH_MEMORY without KERNEL_DISPATCH.",
            "The domain page_migration is not recorded, because /dev/kfd is missing, or this user may not open it.",
        ]
    );
}

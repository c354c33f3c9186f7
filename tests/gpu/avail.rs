//! `rocprof-sys-avail`: its list of GPUs, and `--check-gpu`, against the doubles of ROCm.

use std::os::unix::fs::symlink;

use rocprof_sys_harness::{Command, Finished, RocmDouble, Scratch, Status};

use crate::smi::{self, with_driver};

/// A folder that `ROCM_PATH` can name.
fn installation() -> Scratch {
    let scratch = Scratch::new();
    RocmDouble::new(&scratch);
    smi::build_library(&scratch, smi::LATEST);
    let flags = "gcc -O1 -shared -fPIC -Wl,--no-as-needed,-rpath,$ORIGIN/../rocm -Lrocm -lamdhip64";
    scratch.compile(flags, "gpu/check_hip.c", "lib/libamdhip64.so");
    symlink("libamdhip64.so", scratch.path("lib/libhiprtc.so")).unwrap();
    for file in ["librocprofiler-sdk.so.1", "libspawn.so"] {
        symlink(format!("../rocm/{file}"), scratch.path(format!("lib/{file}"))).unwrap();
    }
    scratch.write(".info/version", "7.0.2\n");
    scratch
}

fn avail(scratch: &Scratch, driver: &str, flags: &str) -> Command {
    with_driver(scratch, driver, scratch.ours("avail").words(flags).env("TMPDIR", scratch.root()))
}

/// The expectations that have this verdict.
fn marked(run: &Finished, verdict: &str) -> String {
    let lines = run.stdout.lines().filter_map(|line| line.trim().strip_prefix(verdict));
    lines.filter_map(|line| Some(line.trim().split_once(':')?.0)).collect::<Vec<_>>().join(", ")
}

#[test]
fn gpus_and_their_counters_are_listed_and_filtered() {
    let scratch = installation();
    let listed = |driver, flags| {
        let run = avail(&scratch, driver, flags).succeed();
        run.stdout + &run.stderr
    };
    let expected = "GPU,NAME,ARCHITECTURE,COMPUTE UNITS\n0,Double GPU,gfx90a,104\n1,Double GPU,gfx90a,104\n\n\
                    HARDWARE COUNTER,DEVICE,AVAILABLE,SUMMARY\n\
                    SQ_WAVES:device=0,GPU,true,Waves that were launched (instances [0] to [3])\n";
    let all = listed("loaded", "--csv -H -c GPU");
    assert!(all.starts_with(expected) && all.matches(":device=").count() == 7, "{all}");
    assert_eq!(listed("loaded", "--csv -H -b busy"), "HARDWARE COUNTER\nGPUBusy:device=0\n");
    assert!(
        !listed("loaded", "-H -c CPU").contains("GPU") && !listed("missing", "-H").contains("GPU")
    );

    std::fs::remove_file(scratch.path(RocmDouble::SDK)).unwrap();
    assert!(
        listed("loaded", "-H").contains("the GPUs cannot be listed: rocprofiler-sdk was not found")
    );
}

#[test]
fn the_check_passes_where_all_is_right_whatever_the_users_settings() {
    let scratch = installation();
    let run = avail(&scratch, "loaded", "--check-gpu").env("ROCPROFSYS_USE_ROCM", "off").succeed();
    for line in [
        "amdgpu driver    6.12.12",
        "ROCm             7.0.2 in ",
        "rocprofiler-sdk  1.0.0",
        "GPU 1          Double GPU, gfx90a, 104 compute units, 3 counters",
        "AMD SMI          26.1.2",
        "GPU 1          GFX Busy 7, MM Busy 9, Temperature 45, Current Power 35,",
        "HIP              7.0.51831",
        "metrics: all 15 that AMD SMI gives were recorded",
        "counters: SQ_WAVES of 10 kernels is [81920.0]",
        "\n11 passed, 0 failed, 0 not tried.\n",
    ] {
        assert!(run.stdout.contains(line), "{line}\n{run}");
    }
    assert!(scratch.find("stdout.txt").is_empty());
}

#[test]
fn the_check_fails_just_what_is_wrong() {
    let scratch = installation();
    smi::build_library(&scratch, "-DMAJOR=27 -DMINOR=0");
    for (variable, value, failed) in [
        ("FAULT", "small grid", "kernels, metrics, counters"),
        ("FAULT", "no time", "times of kernels, metrics"),
        ("FAULT", "short copy", "copies, metrics"),
        ("FAULT", "wrong results", "the work under rocprof-sys, calls, metrics, counters"),
        ("DOUBLE_DROP", "2", "kernels, arrows, copies, losses, metrics"),
    ] {
        let run = avail(&scratch, "loaded", "--check-gpu").env(variable, value).run();
        assert_eq!(
            (run.status, marked(&run, "FAILED").as_str()),
            (Status::Exited(1), failed),
            "{run}"
        );
    }
    assert_eq!(scratch.find("stdout.txt").len(), 5 * 3);
}

#[test]
fn the_check_says_what_it_could_not_try() {
    let scratch = installation();
    std::fs::remove_file(scratch.path("lib/libamd_smi.so")).unwrap();
    let run = avail(&scratch, "loaded", "--check-gpu").env("FAULT", "no compiler").succeed();
    assert_eq!(marked(&run, "not tried"), "kernels, arrows, times of kernels, metrics, counters");

    let bare = Scratch::new();
    for command in [
        avail(&scratch, "loaded", "--check-gpu").env("FAULT", "no GPU"),
        avail(&bare, "missing", "--check-gpu"),
    ] {
        let run = command.run();
        assert!(run.stdout.ends_with("\n0 passed, 0 failed, 11 not tried.\n"), "{run}");
        assert_eq!(run.status, Status::Exited(3));
    }
}

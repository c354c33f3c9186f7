//! However MPI, the runtime and other tools come into a process, each call is recorded once.

use rocprof_sys_harness::{Finished, Mpi, Scratch, binary, testdata};
use rocprof_sys_recording::facts::Ranks;

use crate::transcript::{Rank, ranks};

const RING: &str = "mpi/ring.c";
const SUM: &str = "sum 110\n";

/// Checks the calls of `ring.c` on two ranks, of which `recorded` were profiled.
#[track_caller]
fn ring_of(scratch: &Scratch, recorded: &[u32]) -> Vec<Rank> {
    let ranks = ranks(scratch);
    assert_eq!(ranks.len(), recorded.len());
    for (rank, number) in ranks.iter().zip(recorded) {
        let other = 1 - number;
        let pass = format!("Sendrecv_replace 4 to {other} tag 3 c0, 4 from {other} tag 3 c0");
        let mut expected = vec![pass; 10];
        expected.push("Allreduce Allreduce 4/4 c0".into());
        let found = rank.transcript();
        assert_eq!(found[rank.count("MPI_Init")..][..11], expected);
        assert_eq!(rank.count("MPI_Finalize"), 1);
        assert_eq!(rank.communicators()[&0].members, Ranks::of([0, 1]));
        assert_eq!(rank.recording.process().rank, Some(*number));
    }
    ranks
}

#[test]
fn in_a_rewritten_program_the_calls_lie_in_their_callers() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, RING, "-Wl,-z,now -fno-plt", "app");
        scratch.instrument("-i 0", "app", "app.inst");
        assert_eq!(mpi.launcher(&scratch, 2).arg("./app.inst").succeed().stdout, SUM);
        ring_of(&scratch, &[0, 1]);
        let profile = scratch.find_one(r"wall_clock-1\.json");
        let profile = rocprof_sys_harness::Profile::read(profile);
        assert_eq!(profile.calls("main > ring > pass > MPI_Sendrecv_replace"), 10);
    }
}

#[test]
fn mpi_that_comes_with_a_plugin() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, RING, "-shared -fPIC", "libring.so");
        scratch.compile("gcc", "mpi/host.c", "host");
        assert_eq!(mpi.profiler(&scratch, 2).words("-- ./host").succeed().stdout, SUM);
        assert!(ring_of(&scratch, &[0, 1]).iter().all(|rank| rank.count("MPI_Init") == 1));
    }
}

#[test]
fn a_rewritten_plugin_that_comes_after_the_start_of_mpi() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, RING, "-shared -fPIC", "plain/libring.so");
    scratch.instrument("-i 0", "plain/libring.so", "libring.so");
    Mpi::Open.compile(&scratch, "mpi/host.c", "-DSTARTS", "host");
    assert_eq!(Mpi::Open.launcher(&scratch, 2).arg("./host").succeed().stdout, SUM);
    ring_of(&scratch, &[0, 1]);
}

#[test]
fn another_tool_sees_every_call_whether_preloaded_or_linked_in() {
    let check = |scratch: &Scratch, run: Finished| {
        assert_eq!(run.stdout, format!("{SUM}the tool saw 20\n"));
        ring_of(scratch, &[0, 1]);
        scratch.remove_outputs();
    };
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        let tool = mpi.compile(&scratch, "mpi/tool.c", "-shared -fPIC", "libtool.so");
        mpi.compile(&scratch, RING, "", "app");
        let preloaded = (mpi.launcher(&scratch, 2).arg("/usr/bin/env"))
            .arg(format!("LD_PRELOAD={}", tool.display()))
            .arg(binary("rocprof-sys-run"));
        check(&scratch, preloaded.words("-- ./app").succeed());
        check(&scratch, mpi.record(&scratch, RING, testdata("mpi/tool.c").to_str().unwrap(), 2));
    }
}

#[test]
fn a_job_with_one_rank_profiled_ends() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, RING, "", "app");
        let job = mpi.launcher(&scratch, 1).words("./app : -n 1").arg(binary("rocprof-sys-run"));
        assert_eq!(job.words("-- ./app").succeed().stdout, SUM);
        ring_of(&scratch, &[1]);
    }
}

#[test]
fn under_an_unknown_launcher_the_rank_comes_from_mpi() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, RING, "", "app");
    let job = Mpi::Open.launcher(&scratch, 2).words("env -u OMPI_COMM_WORLD_RANK");
    job.arg(binary("rocprof-sys-run")).words("-- ./app").succeed();
    ring_of(&scratch, &[0, 1]);
}

#[test]
fn the_setting_turns_the_wrappers_off() {
    let scratch = Scratch::new();
    Mpi::Mpich.compile(&scratch, RING, "", "app");
    assert_eq!(Mpi::Mpich.profiler(&scratch, 2).words("-E mpip -- ./app").succeed().stdout, SUM);
    let counts = ranks(&scratch).into_iter().map(|rank| rank.calls.len() + rank.facts().count());
    assert_eq!(Vec::from_iter(counts), [0, 0]);
}

#[test]
fn a_serial_programs_weak_reference_stays_null() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "mpi/foreign.c", "app");
    let run = scratch.ours("run").words("-- ./app").succeed();
    assert_eq!(run.stdout, "serial\n");
    assert!(!run.stderr.contains("binary interface"), "{run}");
}

#[test]
fn an_unknown_interface_is_passed_through_with_a_notice() {
    let scratch = Scratch::new();
    scratch.compile("gcc -DLIBRARY -shared -fPIC", "mpi/foreign.c", "libforeign.so");
    scratch.compile("gcc -Wl,--no-as-needed ./libforeign.so", "mpi/foreign.c", "app");
    let run = scratch.ours("run").words("-- ./app").succeed();
    assert_eq!(run.stdout, "barrier 42\n");
    let notice = "libforeign.so has neither Open MPI's nor MPICH's binary interface";
    assert_eq!(run.stderr.matches(notice).count(), 1, "{run}");
    assert!(ranks(&scratch)[0].calls.is_empty());
}

//! Jobs that really run, and that their last rank merges.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use rocprof_sys_harness::{Mpi, Scratch, Trace, binary, testdata};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::records::{self, Clock};

use crate::{arrows, assert_forward_arrows, merged, processes};

const MESSAGES_OF_A_RANK: usize = 60;

/// Each message of `halo.c` has a size of its own, which both of its calls show.
#[track_caller]
fn assert_halo(trace: &Trace, messages: usize) {
    assert_forward_arrows(trace, messages);
    let sizes_that_agree = trace.integer(
        "select count(distinct extract_arg(a.arg_set_id, 'debug.bytes'))
         from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
             join slice call on call.id = b.parent_id
         where extract_arg(a.arg_set_id, 'debug.bytes') = extract_arg(call.arg_set_id, 'debug.bytes')",
    );
    assert_eq!(sizes_that_agree, messages as i64);
}

#[test]
fn the_merged_trace_appears_unasked_and_one_rank_speaks() {
    for (mpi, ranks) in [(Mpi::Open, 3), (Mpi::Mpich, 2)] {
        let scratch = Scratch::new();
        let run = mpi.record(&scratch, "job/halo.c", "-O1", ranks);
        assert_halo(&merged(&scratch), ranks as usize * MESSAGES_OF_A_RANK);
        assert_eq!(
            ["run time", "trace of"].map(|it| run.stderr.matches(it).count()),
            [1, 1],
            "{run}"
        );
        assert_eq!(scratch.find(r"\d+-\d+"), [] as [&Path; 0], "what the ranks met by is removed");
    }
}

#[test]
fn samples_and_counters_of_all_ranks_are_merged_too() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, "job/halo.c", "-O1", "app");
    let settings = [("ROCPROFSYS_USE_SAMPLING", "on"), ("ROCPROFSYS_SAMPLING_REALTIME", "on")];
    Mpi::Open.profiler(&scratch, 2).envs(settings).words("-- ./app").succeed();
    let counts = |trace: Trace| {
        let of_samples = "select count(*) from slice where category = 'timer_sampling'";
        [of_samples, "select count(*) from counter"].map(|sql| trace.integer(sql))
    };
    let apart = scratch.traces().map(counts).fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert!(apart[0] > 0 && apart[1] > 0);
    assert_eq!(counts(merged(&scratch)), apart);
    let mut names = BTreeMap::new();
    for (name, count) in scratch.traces().flat_map(|trace| trace.slices_by_name()) {
        *names.entry(name).or_default() += count;
    }
    names.insert("message received".into(), 2 * MESSAGES_OF_A_RANK as u64);
    assert_eq!(merged(&scratch).slices_by_name(), names);
}

#[test]
fn the_command_merges_a_job_that_was_partly_profiled() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, "job/halo.c", "-O1", "app");
    let job = Mpi::Open.launcher(&scratch, 1).words("./app : -n 2").arg(binary("rocprof-sys-run"));
    let run = job.words("-- ./app").succeed();
    assert_eq!(run.stderr.matches("rocprof-sys-report --job-only").count(), 1, "{run}");
    scratch.ours("report").words("--job-only .").succeed();
    assert_halo(&merged(&scratch), MESSAGES_OF_A_RANK);
}

#[test]
fn the_command_merges_a_job_that_was_killed() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, "job/halo.c", "-O1", "app");
    assert!(!Mpi::Open.profiler(&scratch, 3).words("-- ./app die").run().succeeded());
    scratch.ours("report").arg(".").succeed();
    assert_halo(&merged(&scratch), 3 * MESSAGES_OF_A_RANK);
}

#[test]
fn the_ranks_of_two_runs_are_never_merged() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        for folder in ["a", "b"] {
            let settings = [("ROCPROFSYS_OUTPUT_PATH", folder), ("ROCPROFSYS_TIME_OUTPUT", "off")];
            mpi.profiler(&scratch, 2).envs(settings).words("-- true").succeed();
        }
        let merge = |second: &str| {
            let command = scratch.ours("report").words("--job-only -o c a/recording-0.rocprofsys");
            command.arg(format!("{second}/recording-1.rocprofsys")).run()
        };
        let mixed = merge("b");
        assert!(!mixed.succeeded() && mixed.stderr.contains("are ranks of two jobs"), "{mixed}");
        assert!(!scratch.path("c").exists() && merge("a").succeeded());
    }
}

/// A time namespace shifts only the monotonic clock. This adds a wrong calendar and a drift.
fn falsify(path: &Path, calendar_error_ns: i64, drift_ppm: i64) {
    let clocks: Vec<Clock> = Recording::open(path).unwrap().records().collect();
    let (first, last) = (&clocks[0], &clocks[clocks.len() - 1]);
    let drift = (last.monotonic_ns - first.monotonic_ns) as i64 * drift_ppm / 1_000_000;
    let realtime_ns = first.realtime_ns.strict_add_signed(calendar_error_ns);
    let monotonic_ns = last.monotonic_ns.strict_add_signed(drift);
    let outermost = [
        Clock { ticks: first.ticks - 1, realtime_ns, ..*first },
        Clock { ticks: last.ticks + 1, monotonic_ns, ..*last },
    ];
    let mut bytes = Vec::new();
    records::append_block(&outermost, &mut bytes);
    std::fs::File::options().append(true).open(path).unwrap().write_all(&bytes).unwrap();
}

#[test]
fn on_hosts_with_clocks_of_their_own_no_receive_comes_before_its_send() {
    let (scratch, hosts) = (Scratch::new(), testdata("job/hosts.sh"));
    Mpi::Open.compile(&scratch, "job/halo.c", "-O1", "app");
    (scratch.tool("unshare").env("TMPDIR", scratch.root()).arg("-rn").arg(&hosts).arg("network"))
        .words("mpirun.openmpi --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1")
        .words("--mca pml ob1 --mca btl self,tcp --mca rtc ^hwloc --mca plm_rsh_no_tree_spawn 1")
        .words("--host node1:2,node2,node3 -n 4 --mca plm_rsh_agent")
        .args([hosts, binary("rocprof-sys-run")])
        .words("-- ./app")
        .succeed();
    let starts = scratch.traces().map(|trace| trace.integer("select min(ts) from slice"));
    let starts: Vec<_> = starts.collect();
    assert_eq!(
        Vec::from_iter(starts.iter().map(|ts| (ts - starts[0] + 500e9 as i64) / 1000e9 as i64)),
        [0, 0, 1, 2]
    );

    let trace = merged(&scratch);
    assert_halo(&trace, 4 * MESSAGES_OF_A_RANK);
    let names = [(0, 1), (1, 1), (2, 2), (3, 3)].map(|(r, n)| format!("app (rank {r}) on node{n}"));
    assert_eq!(processes(&trace), names);
    let truth = arrows(&trace).concat();

    falsify(&scratch.find_one(r"recording-2\.rocprofsys"), 3_000_000_000, 200);
    falsify(&scratch.find_one(r"recording-3\.rocprofsys"), -7_000_000_000, -200);
    scratch.ours("report").words("--job-only .").succeed();
    let trace = merged(&scratch);
    assert_halo(&trace, 4 * MESSAGES_OF_A_RANK);
    // No message took longer than this, however busy the machine was.
    let slowest = truth.chunks(2).map(|ends| ends[1].1 - ends[0].1).max().unwrap();
    let errors = arrows(&trace).concat().into_iter().zip(truth).map(|(a, b)| (a.1 - b.1).abs());
    assert!(errors.max().unwrap() < 2 * slowest);
}

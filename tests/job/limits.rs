//! The budget, time windows, and the choice of ranks.

use rocprof_sys_harness::{Scratch, SyntheticJob, SyntheticRank, Trace};
use rocprof_sys_recording::facts::{Fact, Message, WORLD};

use crate::{arrows, export, merged, processes, send, sorted};

#[test]
fn past_the_budget_the_long_calls_of_all_ranks_stay_with_their_arrows() {
    let (mut job, mut long) = (SyntheticJob::new(20), Vec::new());
    for step in 0..20_000 {
        let (from, to) = (step % 20, (step + 1) % 20);
        let now = job.ranks.iter().map(|rank| rank.now).max().unwrap();
        job.ranks[to as usize].until(now);
        let is_late = step % 41 == 0;
        job.ranks[from as usize]
            .until(now)
            .call(if is_late { "long" } else { "short" }, if is_late { 90_000 } else { 50 });
        long.extend(Some(send(&mut job, from, to, 0)).filter(|_| is_late));
    }
    let (scratch, run) = export(&job, "--budget 1");
    let trace = merged(&scratch);
    assert!(trace.file.metadata().unwrap().len() <= 1_000_000);
    let count = long.len() as u64;
    let names = ["long", "MPI_Recv", "message sent", "MPI_Send", "short"];
    assert_eq!(names.map(|name| trace.slices(name)), [count, count, count, 0, 0]);
    assert_eq!(arrows(&trace), sorted(long));
    assert!(
        run.stderr.contains("drops 59,024 slices") && run.stderr.contains("19,512 arrows"),
        "{run}"
    );
}

#[test]
fn the_names_of_many_ranks_count_against_the_budget() {
    let mut job = SyntheticJob::new(50);
    for rank in &mut job.ranks {
        (0..300).for_each(|n| _ = rank.call(&format!("{}{n}", "f".repeat(200)), 1000 + 100 * n));
    }
    let (scratch, _) = export(&job, "--budget 1");
    let bytes = merged(&scratch).file.metadata().unwrap().len();
    assert!((500_000..=1_000_000).contains(&bytes), "{bytes}");
}

#[test]
fn a_window_counts_from_the_start_of_the_job_on_every_host() {
    let mut job = SyntheticJob::new(3);
    job.ranks[1].host("node1", 1 << 40, 0.0).calendar_error_ns = 40_000_000;
    job.ranks[2].call("early", 10);
    let mut all = Vec::new();
    for step in 0..10 {
        job.ranks[..2].iter_mut().for_each(|rank| _ = rank.until(step * 1_000_000));
        all.extend([send(&mut job, 0, 1, 0), send(&mut job, 1, 0, 0)]);
    }
    let (scratch, _) = export(&job, "--from 2.5ms --to 4.5ms");
    let trace = merged(&scratch);
    assert!(trace.file.ends_with("merged-0.0025s-to-0.0045s.proto"));
    let found = arrows(&trace);
    assert_eq!((found.len(), trace.slices("MPI_Send"), trace.slices("early")), (4, 4, 0));
    for (found, expected) in found.concat().iter().zip(sorted(all[6..10].to_vec()).concat()) {
        assert!(found.0 == expected.0 && found.1.abs_diff(expected.1) < 10, "{found:?}");
    }
}

#[test]
fn only_the_chosen_ranks_keep_a_trace_and_all_keep_a_profile() {
    let mut job = SyntheticJob::new(6);
    let ring: Vec<_> = (0..6).map(|from| send(&mut job, from, (from + 1) % 6, 0)).collect();
    let scratch = Scratch::new();
    job.set("TRACE_RANKS", "1-2,4").save(scratch.path("out"));
    let run = scratch.ours("report").arg("out").succeed();
    let traces = [1, 2, 4].map(|rank| scratch.path(format!("out/perfetto-trace-{rank}.proto")));
    assert_eq!((scratch.find("perfetto-trace.*"), scratch.profiles().len()), (traces.to_vec(), 6));
    let trace = merged(&scratch);
    assert_eq!(processes(&trace), [1, 2, 4].map(|rank| format!("app (rank {rank})")));
    assert_eq!(arrows(&trace), [ring[1]]);
    assert!(run.stderr.contains("only these ranks (ROCPROFSYS_TRACE_RANKS): 1-2, 4."), "{run}");

    scratch.ours("report").words("--job-only --set TRACE_RANKS=all out").succeed();
    assert_eq!(arrows(&merged(&scratch)), ring);
    let run = scratch.ours("report").words("--set TRACE_RANKS=3-1 out").run();
    assert!(!run.succeeded() && run.stderr.contains("expected ranks and ranges"), "{run}");
}

#[test]
fn no_merged_trace_if_it_is_off_or_there_is_no_job() {
    let scratch = Scratch::new();
    SyntheticJob::new(2).set("PERFETTO_COMBINE_TRACES", "off").save(scratch.path("off"));
    SyntheticJob::new(1).save(scratch.path("alone"));
    scratch.ours("report").words("off alone").succeed();
    assert_eq!((scratch.find("merged.*").len(), scratch.find("perfetto-trace.*").len()), (0, 3));
    let run = scratch.ours("report").words("--job-only alone").run();
    assert!(!run.succeeded() && run.stderr.contains("--job-only has nothing to write"), "{run}");
}

#[test]
fn many_ranks_need_few_open_files() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(200));
    let ring = (0..200).map(|from| send(&mut job, from, (from + 1) % 200, 0)).collect();
    job.save(scratch.path("out"));
    scratch
        .ours("report")
        .words("--job-only out")
        .under("/usr/bin/prlimit", "--nofile=32")
        .succeed();
    assert_eq!(arrows(&merged(&scratch)), sorted(ring));
}

#[test]
fn of_too_many_messages_a_part_keeps_its_arrows_and_a_window_has_all() {
    const MESSAGES: u64 = 1_000_100;
    let mut job = SyntheticJob::new(2);
    let with = |peer| Message { communicator: WORLD, peer, tag: 0, bytes: 8 };
    for step in 0..MESSAGES {
        let wait = if step % 1000 == 0 { 900 } else { 100 };
        let (out, back) = (with(1), with(0));
        job.ranks[0].until(step * 1000).mpi(
            "MPI_Send",
            10,
            &[Fact::Send { message: out, request: 0 }],
        );
        job.ranks[1].until(step * 1000).mpi(
            "MPI_Recv",
            wait,
            &[Fact::Receive { message: back, request: 0 }],
        );
    }
    let (scratch, run) = export(&job, "--budget 1 --set PROFILE=off");
    assert!(run.stderr.contains("only one in 2 can have an arrow"), "{run}");
    let found = arrows(&merged(&scratch));
    assert!((400..600).contains(&found.len()), "{}", found.len());
    assert!(found.iter().all(|[from, to]| from.1 % 1_000_000 == 0 && to.1 == from.1 + 900));

    scratch.ours("report").words("--job-only --from 999.5us --to 1099.5us out").succeed();
    assert_eq!(arrows(&Trace::open(scratch.find_one("merged-.*"))).len(), 100);
}

#[test]
fn a_huge_job_is_left_to_the_command_and_one_rank_says_so() {
    let scratch = Scratch::new();
    let paths = [0, 1]
        .map(|rank| SyntheticRank::new(rank, 100_000).call("f", 1).save(&scratch.path("out")));
    let [first, second] = paths.map(|it| scratch.ours("report").arg("--at-exit").arg(it).succeed());
    assert!(
        first.stderr.contains("With 100,000 ranks, the files of the whole job are left"),
        "{first}"
    );
    assert_eq!((second.stderr.as_str(), scratch.find("merged.*").len()), ("", 0));
    let run = scratch.ours("report").words("--job-only out").succeed();
    assert!(run.stderr.contains("no recording here: 2-99999."), "{run}");
    assert_eq!(merged(&scratch).slices("f"), 2);
}

#[test]
fn ranks_that_are_named_by_process_id_are_merged_unless_two_jobs_mix() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    let arrow = send(&mut job, 1, 0, 0);
    let named = |pid: u32| scratch.path(format!("out/recording-{pid}.rocprofsys"));
    for (path, pid) in job.save(scratch.path("out")).into_iter().zip([4000, 4010]) {
        std::fs::rename(path, named(pid)).unwrap();
    }
    scratch.ours("report").words("--job-only out").succeed();
    assert_eq!(arrows(&merged(&scratch)), [arrow]);
    std::fs::copy(named(4000), named(5000)).unwrap();
    let run = scratch.ours("report").words("--job-only out").run();
    assert!(!run.succeeded() && run.stderr.contains("are ranks of two jobs"), "{run}");
}

#[test]
fn a_job_of_another_size_in_the_folder_does_not_overwrite_the_files() {
    let scratch = Scratch::new();
    for (size, first_pid) in [(2, 4000), (3, 5000)] {
        for (path, pid) in SyntheticJob::new(size).save(scratch.path("out")).iter().zip(first_pid..)
        {
            std::fs::rename(path, scratch.path(format!("out/recording-{pid}.rocprofsys"))).unwrap();
        }
    }
    let run = scratch.ours("report").arg("out").run();
    assert!(!run.succeeded() && run.stderr.contains("are ranks of two jobs"), "{run}");
    assert_eq!((scratch.find("merged.*").len(), scratch.profiles().len()), (0, 5));
}

#[test]
fn the_first_ranks_settings_hold_whichever_rank_is_the_last() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    job.ranks[0].set("USE_OTF2", "on").set("PERFETTO_COMBINE_TRACES", "off");
    let paths = job.save(scratch.path("out"));
    scratch.write("out/rocprofsys-job.txt", "ranks: 2");
    paths.iter().for_each(|it| _ = scratch.ours("report").arg("--at-exit").arg(it).succeed());
    assert_eq!([r"traces\.otf2", "merged.*"].map(|name| scratch.find(name).len()), [1, 0]);
}

#[test]
fn a_recording_that_is_named_twice_is_exported_once() {
    let scratch = Scratch::new();
    SyntheticJob::new(2).save(scratch.path("out"));
    let twice = scratch.ours("report").words("out ./out out/recording-1.rocprofsys");
    let run = twice.arg(scratch.path("out")).succeed();
    assert_eq!(["(rank 0)", "trace of"].map(|it| run.stderr.matches(it).count()), [1, 1], "{run}");
}

#[test]
fn a_rank_that_ends_before_the_window_is_not_called_missing() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    job.ranks[1].until(5_000_000).call("late", 10);
    job.save(scratch.path("out"));
    let run = scratch.ours("report").words("--from 4ms out").run();
    assert!(
        run.stderr.contains("-0.rocprofsys ends after") && !run.stderr.contains("no recording")
    );
    assert_eq!(merged(&scratch).slices("late"), 1);
    let run = scratch.ours("report").words("--job-only --from 1 out").run();
    assert_eq!(
        run.stderr,
        "[rocprof-sys] error: all traced ranks in out end before the window; give an earlier time \
         to --from\n"
    );
}

#[test]
fn a_setting_that_the_flags_would_leave_without_effect_is_refused() {
    let scratch = Scratch::new();
    SyntheticJob::new(2).save(scratch.path("out"));
    for (flag, settings) in [
        ("--job-only", ["USE_ROCPD=on", "PERFETTO_FILE=x.proto", "TIMELINE_PROFILE=on"]),
        ("--from 0", ["PROFILE=on", "COLLAPSE_PROCESSES=on", "MAX_DEPTH=3"]),
    ] {
        for setting in settings {
            let run = scratch.ours("report").words(flag).args(["--set", setting, "out"]).run();
            let remedy = format!("leave out {}", flag.trim_end_matches(" 0"));
            assert!(!run.succeeded() && run.stderr.contains(&remedy), "{run}");
        }
    }
    assert!(scratch.find(r".*\.proto").is_empty());
}

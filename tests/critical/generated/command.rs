//! The files, the trace and the command.

use rocprof_sys_harness::{SYNTHETIC_START_NS, Scratch, Status, SyntheticJob, Trace};

use super::{Story, US, find, recorded};

fn relay(mut job: SyntheticJob) -> SyntheticJob {
    for (from, name) in [(0, "first"), (1, "second")] {
        job.ranks[from as usize].call(name, 100 * US);
        job.message(from, from + 1, 0, 8);
    }
    job.ranks[2].call("third \"<b>\"\n", 100 * US);
    job
}

/// Each stretch of the track, with its start and length, and the ends of each arrow.
fn track(trace: &Trace) -> [Vec<String>; 2] {
    let place = "coalesce(process.name || ', ' || thread.name, 'track')";
    [
        trace.texts(&format!(
            "select slice.name || ' ' || ((ts - {SYNTHETIC_START_NS}) / 1000) || '+' || (dur / 1000)
             from slice join track on track_id = track.id
             where track.name = 'Critical path' and depth = 0 order by ts"
        )),
        trace.texts(&format!(
            "with ends as (
                 select slice.id, ts, {place} as place from slice
                     left join thread_track on track_id = thread_track.id
                     left join thread using (utid) left join process using (upid)
                 where category = 'critical_path')
             select a.place || ' > ' || b.place
             from flow join ends a on a.id = slice_out join ends b on b.id = slice_in order by a.ts"
        )),
    ]
}

#[test]
fn the_report_writes_the_same_files_and_the_merged_trace_has_the_track_and_arrows() {
    let found = find(&relay(recorded(3)));
    let check = |path: &str| {
        let [stretches, arrows] = track(&Trace::open(found.scratch.path(path)));
        let last = "rank 2: third \"<b>\"\n 202+102";
        assert_eq!(stretches, ["rank 0: first 0+100", "rank 1: second 100+102", last]);
        let rank = |number| format!("app (rank {number}), app (rank {number})");
        assert_eq!(arrows, [0, 1].map(|it| format!("{} > {}", rank(it), rank(it + 1))));
    };
    check("out/merged.proto");
    found.scratch.ours("report").words("out -o again").succeed();
    check("again/merged.proto");
    assert_eq!(found.scratch.read("again/critical-trace.txt"), found.text);
    assert!(found.text.contains("third \"<b>\"\\n"), "{}", found.text);
    assert_eq!(found.json["dependencies_recorded"], true);
}

#[test]
fn the_trace_of_one_process_has_the_path_and_keeps_its_own_slices() {
    let mut job = recorded(1);
    job.ranks[0].on(1, 1).till(500, "work", &[]).on(0, 0).create(1).join(510, 1);
    job.ranks[0].process.rank = None;
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    let said = scratch.ours("report").arg("out").succeed().stderr;
    assert!(
        said.contains("critical path: out/critical-trace.txt (510 us, 97.8% of it in work)"),
        "{said}"
    );
    let trace = scratch.trace();
    let [stretches, arrows] = track(&trace);
    let expected =
        ["thread 0: pthread_create 0+1", "thread 1: work 1+499", "thread 0: pthread_join 500+10"];
    assert_eq!(stretches, expected);
    assert_eq!(arrows, ["app, app > app, Thread 1", "app, Thread 1 > app, app"]);
    assert_eq!(trace.integer("select dur from slice where name = 'work'"), 499_000);
}

#[test]
fn a_run_without_the_setting_gets_its_path_afterwards_and_is_told_what_is_missing() {
    let job = relay(SyntheticJob::new(3));
    let found = find(&job);
    assert!(found.text.contains("not recorded with ROCPROFSYS_CRITICAL_TRACE=1"), "{}", found.text);
    assert_eq!(found.json["dependencies_recorded"], false);
    assert_eq!(found.on_path()["second"], 100 * US);
    found.scratch.ours("report").words("out -o plain").succeed();
    assert!(!found.scratch.path("plain/critical-trace.json").exists());
    let before = found.scratch.read("out/critical-trace.json");
    found.scratch.ours("critical-trace").words("out -o plain").succeed();
    assert_eq!(found.scratch.read("plain/critical-trace.json"), before);
    assert_eq!(track(&Trace::open(found.scratch.path("plain/merged.proto")))[0].len(), 3);
}

#[test]
fn a_second_run_in_the_folder_leaves_the_path_of_the_first() {
    let scratch = Scratch::new();
    for (pid, name) in [(1, "one"), (2, "two"), (2, "two")] {
        let mut job = recorded(1);
        let app = job.ranks[0].call(name, US);
        (app.process.pid, app.process.rank) = (pid, None);
        scratch.ours("critical-trace").arg(app.save(&scratch.path("out"))).succeed();
    }
    assert!(scratch.read("out/critical-trace.txt").contains(" one "));
    assert!(scratch.read("out/critical-trace_2.txt").contains(" two "));
    assert_eq!(scratch.find("critical-trace.*").len(), 4);
}

#[test]
fn what_is_no_recording_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "text");
    for (path, cause) in [
        ("empty", "empty holds no recording"),
        ("empty/notes.txt", "notes.txt is not a recording"),
        ("missing", "cannot read missing"),
    ] {
        let run = scratch.ours("critical-trace").arg(path).run();
        assert!(run.status == Status::Exited(1) && run.stderr.contains(cause), "{run}");
    }
}

//! The rocpd database, as the `sqlite3` command reads it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocprof_sys_harness::{Database, Scratch, SyntheticJob};
use rocprof_sys_recording::facts::Fact;
use serde_json::json;

const FILE: &str = r"rocpd-\d+\.db";

fn rewritten(compiler: &str, source: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(compiler, source, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

#[test]
fn regions_have_the_profiles_counts_parents_and_times() {
    let scratch = rewritten("gcc -O1 -g -pthread", "control_flow/threads.c");
    scratch.command("./app.inst").env("ROCPROFSYS_USE_ROCPD", "1").succeed();
    let (database, profile) = (Database::open(&scratch, FILE), scratch.profile());
    assert_eq!(database.counts("select name, total_calls from top"), profile.calls_by_name());

    let mut edges = BTreeMap::new();
    for row in profile.rows.iter().filter(|row| row.count > 0) {
        let edge = format!("{} > {}", row.parent().unwrap_or(""), row.name());
        *edges.entry(edge).or_default() += row.count;
    }
    let found = database.counts(
        "with call as materialized (select * from regions)
         select ifnull(caller.name, '') || ' > ' || call.name, count(*) from call left join call caller
         on caller.stack_id = call.parent_stack_id and caller.tid = call.tid
            and caller.start <= call.start and call.end <= caller.end group by 1",
    );
    assert_eq!(found, edges);

    let main = database.rows(
        "select duration / 1e9, line_info ->> 'file' like '%threads.c', tid = pid, category from regions
         where name = 'main'",
    );
    let seconds = profile.matching("main").next().unwrap().sum;
    assert!((main[0][0].as_f64().unwrap() - seconds).abs() < 1e-6, "{main} and {seconds}");
    assert_eq!(main[0].as_array().unwrap()[1..], [json!(1), json!(1), json!("host")]);
    assert_eq!(
        database.rows(
            "select (select value from rocpd_metadata where tag = 'schema_version'), command,
             (select count(*) from sqlite_master, rocpd_metadata
              where type = 'table' and tag = 'uuid' and name glob 'rocpd_*' || value) from processes"
        ),
        json!([["3", "./app.inst", 20]])
    );
}

#[test]
fn names_stay_text_and_overlapping_regions_stay_whole() {
    let scratch = Scratch::new();
    scratch.ours("avail").words("--install-user-api api").succeed();
    let flags = "-Iapi/include -Lapi/lib -lrocprof-sys-user -Wl,-rpath,$ORIGIN/api/lib";
    scratch.compile(&format!("gcc -O1 {flags}"), "formats/odd_regions.c", "app");
    scratch.ours("run").words("--use-rocpd -- ./app").succeed();
    let database = Database::open(&scratch, FILE);
    assert_eq!(
        database.counts("select name, total_calls from top"),
        scratch.profile().calls_by_name()
    );
    assert_eq!(
        database.rows("select name from regions where category = 'user' order by stack_id"),
        json!([["it's \"quoted\"); --"], ["007"], ["caf\u{fffd}"], ["open"]])
    );
    assert_eq!(
        database.rows(
            "select a.start < b.start, b.start < a.end, a.end < b.end, b.parent_stack_id = a.stack_id
             from regions a, regions b where a.name like 'it%' and b.name = '007'"
        ),
        json!([[1, 1, 1, 1]])
    );
    assert_eq!(
        database.rows("select arg_position, arg_name, arg_type, arg_value from events_args where category = 'user'"),
        json!([
            [0, "largest", "uint64_t", "18446744073709551615"],
            [1, "o'clock", "const char*", "?1, 'x'"],
            [2, "residual", "double", "1e-300"],
            [0, "end", "const char*", "unfinished"],
        ])
    );
    assert_eq!(
        database.rows(
            "select s.name, r.name as around from samples s join regions r on r.stack_id = s.parent_stack_id"
        ),
        json!([["tick", "007"]])
    );
}

#[test]
fn samples_and_counters_agree_with_the_profiles() {
    let scratch = rewritten("gcc -O1 -g", "settings/resources.c");
    let settings = [
        ("USE_SAMPLING", "on"),
        ("SAMPLING_FREQ", "1000"),
        ("TIMEMORY_COMPONENTS", "wall_clock,written_char"),
    ];
    let settings = settings.map(|(name, value)| (format!("ROCPROFSYS_{name}"), value));
    scratch.command("./app.inst").envs(settings).succeed();
    assert_eq!(scratch.find(FILE), [] as [PathBuf; 0]);
    let later = "--set USE_ROCPD=on --set TRACE=off --set PROFILE=off -o later .";
    scratch.ours("report").words(later).succeed();
    let database = Database::open(&scratch, FILE);

    let sampled =
        rocprof_sys_harness::Profile::read(scratch.find_one(r"sampling_cpu_clock.*\.json"));
    let in_compute: Vec<_> = sampled.matching("compute").collect();
    let found = database.rows(
        "select count(*), sum(arg_value) / 1e9 from events_args, json_each(call_stack, '$.frames') frame
         where category = 'timer_sampling' and arg_name = 'cpu_ns' and frame.value = 'compute'",
    );
    assert!(!in_compute.is_empty());
    assert_eq!(found[0][0], in_compute.iter().map(|row| row.count).sum::<u64>());
    let seconds: f64 = in_compute.iter().map(|row| row.sum).sum();
    assert!((found[0][1].as_f64().unwrap() - seconds).abs() < 1e-6, "{found} and {seconds}");

    assert_eq!(
        database.rows(
            "select units, value from counter_values c join regions r on r.id = region_id
             where c.name = 'written_char' and r.name = 'transfer'"
        ),
        json!([["B", 15000.0]])
    );
    assert_eq!(
        database.rows(
            "select name, units, max(value) > iif(units = 'B', 128e6, 40e6) from counter_values
             where name in ('CPU Peak Memory', 'Thread CPU time') and name in (select name from pmc_info)
             group by name"
        ),
        json!([["CPU Peak Memory", "B", 1], ["Thread CPU time", "ns", 1]])
    );
}

/// Two ranks with a message, seven empty polls, many calls, and then `solve` from 1 to 3 ms.
fn job(scratch: &Scratch) {
    let mut job = SyntheticJob::new(2);
    job.set("USE_ROCPD", "on").message(0, 1, 9, 4096);
    let rank = &mut job.ranks[1];
    rank.enter("wait")
        .call("MPI_Test", 100)
        .fact(Fact::Polled { site: 2, count: 7, ticks: 0 })
        .leave();
    // Enough for several stretches, each of which begins inside `many`.
    rank.enter("many");
    (0..10_000).for_each(|_| _ = rank.call("few", 10));
    rank.leave();
    rank.until(1_000_000)
        .enter("solve")
        .until(2_000_000)
        .call("dot", 1000)
        .until(3_000_000)
        .leave();
    rank.slots_in_a_block = 2;
    job.save(scratch.path("out"));
}

#[test]
fn messages_are_arguments_and_polls_are_counted() {
    let scratch = Scratch::new();
    job(&scratch);
    scratch.ours("report").arg("out").succeed();
    let database = Database::open(&scratch, "rocpd-1.db");
    assert_eq!(
        database.rows(
            "select a.name, value from regions r join region_args a using (id) where r.name = 'MPI_Recv'
             order by 1"
        ),
        json!([["bytes", "4096"], ["communicator", "0"], ["peer", "0"], ["tag", "9"]])
    );
    let calls = database.counts(
        "select name, sum(calls) from (select name, total_calls as calls from top union all
         select name, arg_value from samples join events_args using (event_id) where arg_name = 'empty_polls')
         group by name",
    );
    assert_eq!([calls["MPI_Test"], calls["many"], calls["few"]], [8, 1, 10_000]);
    let callers = "select count(distinct parent_stack_id) from regions where name = 'few'";
    assert_eq!(database.rows(callers), json!([[1]]));
    assert_eq!(
        calls,
        rocprof_sys_harness::Profile::read(scratch.path("out/wall_clock-1.json")).calls_by_name()
    );
    let guid = |database: &Database| database.rows("select guid from processes");
    assert_ne!(guid(&database), guid(&Database::open(&scratch, "rocpd-0.db")));
}

#[test]
fn a_window_has_a_file_of_its_own_and_cuts_calls_at_its_edges() {
    let scratch = Scratch::new();
    job(&scratch);
    scratch.ours("report").words("--from 1.5ms --to 2.5ms out/recording-1.rocprofsys").succeed();
    let database = Database::open(&scratch, r"rocpd.*");
    assert!(database.file.ends_with("out/rocpd-1-0.0015s-to-0.0025s.db"));
    assert_eq!(
        database.rows(
            "select name, round(duration / 1e3), (select group_concat(value) from region_args where id = r.id)
             from regions r order by start"
        ),
        json!([["solve", 1000.0, "before the window,after the window"], ["dot", 1.0, null]])
    );
}

#[test]
fn a_database_that_does_not_fit_leaves_no_file() {
    let scratch = Scratch::new();
    job(&scratch);
    let report = rocprof_sys_harness::binary("rocprof-sys-report");
    let script = "trap '' XFSZ; ulimit -f 100; exec \"$0\" out/recording-1.rocprofsys";
    let finished = scratch.tool("bash").args(["-c", script]).arg(report).run();
    assert!(
        !finished.succeeded() && finished.stderr.contains("cannot write out/rocpd-1.db"),
        "{finished}"
    );
    assert_eq!(scratch.find(".*rocpd.*"), [] as [PathBuf; 0]);
    assert_eq!(scratch.find("wall_clock-1.json").len(), 1);
}

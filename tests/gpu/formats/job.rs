//! The GPUs of several ranks, on hosts whose clocks differ.

use rocprof_sys_harness::{Archive, Profile, Scratch, SyntheticJob, Trace};
use serde_json::{Value, json};

use super::lines;

const STEPS: u64 = 20;
const STEP_NS: u64 = 10_000_000;

#[test]
fn kernels_are_on_the_jobs_clock_with_their_own_arrows_and_in_its_profile() {
    let mut job = SyntheticJob::new(2);
    job.ranks[1].host("node1", 1 << 45, 80.0);
    job.set("TIMING_UNITS", "us").set("COLLAPSE_PROCESSES", "on").set("USE_OTF2", "on");
    let gpus = [0, 1].map(|rank| {
        let gpu = job.ranks[rank].gpu(0);
        (gpu, job.ranks[rank].kernel(gpu, "step", 1))
    });
    for step in 0..STEPS {
        for (factor, (rank, (gpu, kernel))) in (1..).zip(job.ranks.iter_mut().zip(gpus)) {
            rank.until(step * STEP_NS).dispatch(gpu, kernel, (500, 1000 * factor));
        }
        job.message(0, 1, 0, 8).message(1, 0, 0, 8);
    }
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    scratch.ours("report").words("--job-only out").succeed();

    let trace = Trace::open(scratch.find_one(r"merged\.proto"));
    let sql = format!(
        "select p.name, count(*), max(abs((b.ts - T0) % {STEP_NS} - 500)) < 100 from flow
         join slice a on a.id = slice_out join thread_track on thread_track.id = a.track_id
         join thread using (utid) join process p using (upid)
         join slice b on b.id = slice_in join process_track t on t.id = b.track_id
         where a.name = 'hipLaunchKernel' and b.name = 'step' and t.upid = p.upid group by 1"
    );
    assert_eq!(lines(&trace, &sql), ["app (rank 0) on node0|20|1", "app (rank 1) on node1|20|1"]);
    assert_eq!(trace.integer("select count(*) from flow"), 4 * STEPS as i64);

    let text = std::fs::read_to_string(scratch.find_one(r"job-profile\.json")).unwrap();
    let profile: Value = serde_json::from_str(&text).unwrap();
    let round = |value: &Value| value.as_f64().unwrap().round();
    let of_rank =
        |rank: usize| ["kernels", "kernel_time"].map(|it| round(&profile["ranks"][rank][it]));
    assert_eq!([0, 1].map(of_rank), [[20.0, 20.0], [20.0, 40.0]]);
    let functions = profile["functions"].as_array().unwrap();
    let kernel = functions.iter().find(|it| it["name"] == "step").unwrap();
    assert_eq!(round(&kernel["total"]["max"]), 40.0);
    assert_eq!(
        [&kernel["ranks"], &kernel["category"]],
        [&json!(2), &json!("rocm_kernel_dispatch")]
    );
    let text = std::fs::read_to_string(scratch.find_one(r"job-profile\.txt")).unwrap();
    assert!(text.contains("step [device]") && text.contains("time in kernels"), "{text}");
    assert_eq!(Profile::read(scratch.find_one(r"device_time\.json")).calls("GPU 0 > step"), 40);

    let archive = Archive::open(scratch.find_one(r"traces\.otf2"));
    let calls = archive.calls_by_name("node1 / GPU 0 of MPI Rank 1");
    assert_eq!(Vec::from_iter(calls), [("step".into(), STEPS)]);
}

//! How runs add up in `experiments.json` and `experiments.coz`.

use rocprof_sys_harness::{Scratch, Status};

use crate::generated::{Generated, ranking, records};

const JSON: &str = "out/causal/experiments.json";
const COZ: &str = "out/causal/experiments.coz";

fn run_at(hour: u32) -> Generated {
    let mut run = Generated::new(hour);
    run.add(&format!("f{hour}"), 25, 900);
    run
}

fn export(scratch: &Scratch, run: &Generated) -> String {
    scratch.ours("report").arg(run.save(scratch, "out", &[])).succeed().stderr
}

/// The target of each run, which must be the same in both files.
fn targets(scratch: &Scratch) -> Vec<String> {
    let name = |record: &serde_json::Value| {
        record["experiments"][0]["selection"]["info"]["dfunc"].as_str().unwrap().to_owned()
    };
    let names = Vec::from_iter(records(scratch, JSON).iter().map(name));
    let coz = scratch.read(COZ);
    let selected = coz.split(['\t', '\n']).filter_map(|word| word.strip_prefix("selected="));
    assert_eq!(Vec::from_iter(selected), names);
    names
}

#[test]
fn the_layout_is_upstreams() {
    let scratch = Scratch::new();
    export(&scratch, &run_at(0));
    assert_eq!(
        scratch.read(COZ),
        "startup\ttime=1700000000000000000\n\
         experiment\tselected=f0\tspeedup=0.25\tduration=900000000\tselected-samples=1000\n\
         throughput-point\tname=round\tdelta=10\n\
         runtime\ttime=1000000000\n\
         samples\tlocation=f0\tcount=1000\n"
    );
    let record = &records(&scratch, JSON)[0];
    for (key, expected) in [
        ("/runtime", 1_000_000_000),
        ("/experiments/0/virtual_speedup", 25),
        ("/experiments/0/experiment_time", 1_000_000_000),
        ("/experiments/0/total_delay", 100_000_000),
        ("/experiments/0/duration", 900_000_000),
        ("/experiments/0/sample_delay", 250_000),
        ("/experiments/0/progress_points/0/delta", 10),
        ("/samples/0/count", 1000),
    ] {
        assert_eq!(record.pointer(key), Some(&expected.into()), "{key}");
    }
}

#[test]
fn runs_that_end_together_are_all_kept_and_none_counts_twice() {
    let scratch = Scratch::new();
    let recordings = Vec::from_iter((0..10).map(|hour| run_at(hour).save(&scratch, "out", &[])));
    let exports =
        Vec::from_iter(recordings.iter().map(|it| scratch.ours("report").arg(it).spawn()));
    assert!(exports.into_iter().all(|export| export.finish().succeeded()));
    assert_eq!(targets(&scratch), Vec::from_iter((0..10).map(|hour| format!("f{hour}"))));
    let before = scratch.read(JSON);
    scratch.ours("report").arg("out").succeed();
    assert!(scratch.read(JSON) == before);
    scratch.write("out/copy/causal/experiments.json", before);
    assert_eq!(ranking(&scratch, "out")[1], "app: 10 experiments in 10 runs");
}

#[test]
fn a_reset_spares_the_other_ranks_and_a_later_job_adds_to_the_same_files() {
    let scratch = Scratch::new();
    export(&scratch, &run_at(0));
    scratch.write("out/rocprofsys-job.txt", "");
    for (folder, hour, reset) in [("out", 1, "on"), ("out/run_2", 2, "off")] {
        for rank in 0..2 {
            let mut run = run_at(hour);
            run.process.set("CAUSAL_FILE_RESET", reset);
            let process = &mut run.process.process;
            (process.rank, process.rank_count, process.pid) = (Some(rank), Some(2), rank);
            scratch.ours("report").arg(run.save(&scratch, folder, &[])).succeed();
        }
    }
    assert_eq!(targets(&scratch), ["f1", "f1", "f2", "f2"]);
    let again = scratch.ours("report").arg("out").succeed();
    assert!(again.stderr.contains("was reset after this run"), "{again}");
    assert_eq!(targets(&scratch), ["f1", "f1", "f2", "f2"]);
}

#[test]
fn a_damaged_file_is_kept_and_its_runs_can_be_added_again() {
    let scratch = Scratch::new();
    export(&scratch, &run_at(0));
    let (json, coz) = (scratch.read(JSON), scratch.read(COZ));
    let incomplete = json.replace("\"duration\"", "\"other\"");
    for (damaged, kept) in [(&json[..100], ".kept"), (&incomplete, "_2.kept"), ("[]", "_3.kept")] {
        scratch.write(JSON, damaged);
        let refused = scratch.ours("causal").words("--report out").run();
        assert!(refused.status == Status::Exited(1) && refused.stderr.contains(JSON), "{refused}");
        assert!(export(&scratch, &run_at(1)).contains("experiments.json was damaged"));
        assert_eq!(scratch.read(format!("{JSON}{kept}")), damaged);
        assert_eq!(targets(&scratch), ["f1"]);
    }
    assert_eq!(scratch.read(format!("{COZ}.kept")), coz);
    scratch.ours("report").arg("out").succeed();
    assert_eq!(targets(&scratch), ["f0", "f1"]);
}

#[test]
fn upstreams_records_are_kept_and_a_later_releases_file_is_left_alone() {
    let scratch = Scratch::new();
    export(&scratch, &run_at(0));
    let mut record = records(&scratch, JSON).remove(0);
    record.as_object_mut().unwrap().retain(|key, _| !["id", "program", "build"].contains(&&**key));
    record["unknown"] = true.into();
    let document = serde_json::json!({ "rocprofsys": { "causal": { "records": [&record] } } });
    scratch.write(JSON, format!("\u{feff}{document}\r\n"));
    export(&scratch, &run_at(1));
    assert_eq!(targets(&scratch), ["f0", "f1"]);
    assert_eq!(records(&scratch, JSON)[0], record);

    let later = scratch.read(JSON).replace("\"version\": 1", "\"version\": 2");
    scratch.write(JSON, &later);
    let refused = scratch.ours("report").arg("out").run();
    assert!(!refused.succeeded() && refused.stderr.contains("a later release"), "{refused}");
    assert_eq!(scratch.read(JSON), later);
}

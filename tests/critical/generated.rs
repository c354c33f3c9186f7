//! Generated recordings, whose paths are known to the nanosecond.

mod command;
mod devices;
mod mpi;
mod openmp;
mod random;
mod threads;

use std::collections::BTreeMap;

use rocprof_sys_harness::{Scratch, SyntheticJob, SyntheticRank};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::records::ThreadHandle;
use serde_json::Value;

const US: u64 = 1000;

/// What `rocprof-sys-critical-trace` has written.
struct Found {
    scratch: Scratch,
    json: Value,
    text: String,
}

fn recorded(ranks: u32) -> SyntheticJob {
    let mut job = SyntheticJob::new(ranks);
    job.set("CRITICAL_TRACE", "true");
    job
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// Also asserts that the functions, the strands and the stretches each cover the path exactly.
fn find(job: &SyntheticJob) -> Found {
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    let printed = scratch.ours("critical-trace").arg("out").succeed().stdout;
    let json: Value = serde_json::from_str(&scratch.read("out/critical-trace.json")).unwrap();
    let (length, text) = (number(&json["length_ns"]), scratch.read("out/critical-trace.txt"));
    assert_eq!(printed, text);
    for list in ["functions", "strands"] {
        let sum: u64 = items(&json[list]).iter().map(|it| number(&it["on_path_ns"])).sum();
        assert_eq!(sum, length, "{list}\n{text}");
    }
    let end = items(&json["stretches"]).iter().fold(0, |end, stretch| {
        assert_eq!(number(&stretch["start_ns"]), end);
        end + number(&stretch["length_ns"])
    });
    assert_eq!(end, length);
    Found { scratch, json, text }
}

impl Found {
    fn on_path(&self) -> BTreeMap<&str, u64> {
        let all = items(&self.json["functions"]).iter();
        let all = all.map(|it| (it["name"].as_str().unwrap(), number(&it["on_path_ns"])));
        all.filter(|(_, ns)| *ns > 0).collect()
    }

    /// All that is on the path, in microseconds.
    #[track_caller]
    fn assert_path(&self, expected: &[(&str, u64)]) {
        let expected = BTreeMap::from_iter(expected.iter().map(|&(name, us)| (name, us * US)));
        assert_eq!(self.on_path(), expected, "\n{}", self.text);
    }

    /// Of each place: the kind, the call, the microseconds waited, and the main cause.
    #[track_caller]
    fn assert_waits(&self, expected: &[(&str, &str, u64, &str)]) {
        let mut found = Vec::new();
        for waits in items(&self.json["waits"]) {
            found.extend(items(&waits["places"]).iter().map(|it| {
                let [kind, call, cause] =
                    [&waits["kind"], &it["call"], &it["caused_by"][0]["name"]]
                        .map(|text| text.as_str().unwrap_or_default());
                (kind, call, number(&it["waited_ns"]) / US, cause)
            }));
        }
        assert_eq!(found, expected, "\n{}", self.text);
    }

    fn total_us(&self, name: &str) -> u64 {
        let function = items(&self.json["functions"]).iter().find(|it| it["name"] == name);
        number(&function.unwrap_or_else(|| panic!("no {name} in\n{}", self.text))["total_ns"]) / US
    }
}

/// The steps of a story, with times in microseconds.
trait Story {
    /// Goes on in a thread, at a time that may be over in another.
    fn on(&mut self, thread: u32, us: u64) -> &mut Self;
    /// A call that lasts up to a time.
    fn till(&mut self, us: u64, name: &str, facts: &[Fact]) -> &mut Self;
    /// Makes a thread in 1 µs.
    fn create(&mut self, thread: u32) -> &mut Self;
    fn join(&mut self, us: u64, thread: u32) -> &mut Self;
}

fn object(address: u64) -> Fact {
    Fact::Object { address }
}

fn handle(thread: u32) -> u64 {
    0x7000 + u64::from(thread)
}

impl Story for SyntheticRank {
    fn on(&mut self, thread: u32, us: u64) -> &mut Self {
        self.now = us * US;
        self.thread(thread)
    }

    fn till(&mut self, us: u64, name: &str, facts: &[Fact]) -> &mut Self {
        self.mpi(name, us * US - self.now, facts)
    }

    fn create(&mut self, thread: u32) -> &mut Self {
        self.record(&ThreadHandle { thread, handle: handle(thread) });
        self.mpi("pthread_create", US, &[object(handle(thread))])
    }

    fn join(&mut self, us: u64, thread: u32) -> &mut Self {
        self.till(us, "pthread_join", &[object(handle(thread))])
    }
}

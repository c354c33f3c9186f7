//! A recording as text: a line for each call of OpenCL that has facts, with what it launched.

use std::collections::BTreeMap;

use rocprof_sys_recording::devices::{Activity, Correlation, Kernel, Lane, OWN_CORRELATIONS, Work};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};

struct Reader<'a> {
    recording: &'a Recording,
    activities: BTreeMap<Correlation, Activity>,
    /// Each with its facts so far.
    open: Vec<(SiteId, Vec<String>)>,
    lines: Vec<String>,
}

impl Reader<'_> {
    fn name(&self, site: SiteId) -> &str {
        &self.recording.site(site).unwrap().name
    }

    fn lane(&self, id: u32) -> String {
        let lane = self.recording.records::<Lane>().find(|lane| lane.id == id).unwrap();
        lane.name.strip_prefix("OpenCL Device 0 ").unwrap().to_owned()
    }

    fn work(&self, work: Work) -> String {
        match work {
            Work::Kernel(it) => {
                let mut kernels = self.recording.records::<Kernel>();
                let name = kernels.find(|kernel| kernel.id == it.kernel).unwrap().name;
                format!("{name} {:?} {:?} {}", it.grid, it.group, it.group_bytes)
            }
            Work::Copy(it) => {
                let ends = [it.from, it.to].map(|end| end.map_or("HOST", |_| "DEVICE"));
                assert_eq!(self.name(it.name), format!("MEMORY_COPY_{}", ends.join("_TO_")));
                format!("{} {}", ends.join(" to "), it.bytes)
            }
            Work::Command { name, bytes } | Work::Memory { name, bytes, .. } => {
                format!("{} {bytes}", self.name(name))
            }
            other => panic!("{other:?}"),
        }
    }
}

impl Observer for Reader<'_> {
    fn enter(&mut self, site: SiteId, _: u64, _: Entry) {
        self.open.push((site, Vec::new()));
    }

    fn leave(&mut self, _: u64, _: Exit) {
        let (site, facts) = self.open.pop().unwrap();
        if let Some(&(caller, _)) = self.open.last().filter(|_| !facts.is_empty()) {
            let line = format!("{} > {}: {}", self.name(caller), self.name(site), facts.join(", "));
            self.lines.push(line);
        }
    }

    fn fact(&mut self, fact: Fact) {
        let shown = |correlation| correlation % OWN_CORRELATIONS;
        let text = match fact {
            Fact::Launched { correlation } => {
                let Activity { lane, work, .. } = self.activities.remove(&correlation).unwrap();
                format!("{} is {} on {}", shown(correlation), self.work(work), self.lane(lane))
            }
            Fact::Follows { correlation } => format!("follows {}", shown(correlation)),
            Fact::Awaited { correlation } => format!("awaits {}", shown(correlation)),
            Fact::AwaitedLane { lane } => format!("awaits {}", self.lane(lane)),
            Fact::Failed { code } => format!("error {code}"),
            _ => return,
        };
        self.open.last_mut().unwrap().1.push(text);
    }
}

/// Every activity must have been launched by the first thread, once.
pub fn of(recording: &Recording) -> Vec<String> {
    let mut activities = BTreeMap::new();
    recording.replay_activities(|activity| {
        assert_eq!(activity.tid, recording.process().pid);
        assert_eq!(activities.insert(activity.correlation, *activity), None);
    });
    let mut reader = Reader { recording, activities, open: Vec::new(), lines: Vec::new() };
    recording.replay(0, &mut reader);
    assert!(reader.activities.is_empty(), "{:?}", reader.activities);
    reader.lines
}

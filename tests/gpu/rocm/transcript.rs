//! A recording as text, in which correlations are replaced by the work that they join to.

use std::collections::BTreeMap;

use rocprof_sys_harness::Scratch;
use rocprof_sys_recording::devices::{Activity, Correlation, Device, Kernel, Lane, Work};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};

pub struct Transcript {
    recording: Recording,
    activities: Vec<Activity>,
}

impl Transcript {
    pub fn of(scratch: &Scratch) -> Self {
        let recording = Recording::open(&scratch.find_one(r"recording.*\.rocprofsys")).unwrap();
        let mut activities = Vec::new();
        recording.replay_activities(|activity| activities.push(*activity));
        activities.sort_by_key(|activity| activity.start);
        Self { recording, activities }
    }

    fn name(&self, site: SiteId) -> &str {
        &self.recording.site(site).unwrap().name
    }

    fn lane(&self, id: u32) -> String {
        self.recording.records::<Lane>().find(|lane| lane.id == id).unwrap().name
    }

    fn work(&self, work: Work) -> String {
        let label =
            |id| self.recording.records::<Device>().find(|it| Some(it.id) == id).unwrap().label;
        match work {
            Work::Kernel(it) => {
                let kernel =
                    self.recording.records::<Kernel>().find(|kernel| kernel.id == it.kernel);
                format!("{} {}", kernel.unwrap().name, it.grid[0])
            }
            Work::Copy(it) | Work::Migration(it) => {
                format!(
                    "{} {} from {} to {}",
                    self.name(it.name),
                    it.bytes,
                    label(it.from),
                    label(it.to)
                )
            }
            Work::Memory { name, address, bytes, .. } => {
                format!("{} {bytes} at {address:#x}", self.name(name))
            }
            other => format!("{other:?}"),
        }
    }

    /// Each activity with its lanes, sorted.
    pub fn activities(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.activities.iter().map(|it| {
            let stream = it.stream.map_or(String::new(), |id| format!(", {}", self.lane(id)));
            format!("{}{stream}: {}", self.lane(it.lane), self.work(it.work))
        }));
        lines.sort();
        lines
    }

    /// The calls of a thread that have facts of devices, with their callers.
    pub fn calls(&self, thread: u32) -> Vec<String> {
        let mut launched: BTreeMap<Correlation, Vec<String>> = BTreeMap::new();
        for it in
            self.activities.iter().filter(|it| matches!(it.work, Work::Kernel(_) | Work::Copy(_)))
        {
            let work = self.work(it.work);
            launched
                .entry(it.correlation)
                .or_default()
                .push(work.split(" from ").next().unwrap().into());
        }
        let mut reader = Reader { transcript: self, launched, open: Vec::new(), lines: Vec::new() };
        self.recording.replay(thread, &mut reader);
        reader.lines
    }
}

struct Reader<'a> {
    transcript: &'a Transcript,
    launched: BTreeMap<Correlation, Vec<String>>,
    /// Each with its facts so far.
    open: Vec<(SiteId, Vec<String>)>,
    lines: Vec<String>,
}

impl Observer for Reader<'_> {
    fn enter(&mut self, site: SiteId, _: u64, _: Entry) {
        self.open.push((site, Vec::new()));
    }

    fn leave(&mut self, _: u64, _: Exit) {
        let (site, facts) = self.open.pop().unwrap();
        if let Some(&(caller, _)) = self.open.last().filter(|_| !facts.is_empty()) {
            let [caller, name] = [caller, site].map(|site| self.transcript.name(site));
            self.lines.push(format!("{caller} > {name}: {}", facts.join(", ")));
        }
    }

    fn fact(&mut self, fact: Fact) {
        let work = |correlation| self.launched[&correlation].join(" and ");
        let text = match fact {
            Fact::Launched { correlation } => format!("launches {}", work(correlation)),
            Fact::Follows { correlation } => format!("follows {}", work(correlation)),
            Fact::Awaited { correlation } => format!("awaits {}", work(correlation)),
            Fact::Exchanged { sent, received } => format!("sends {sent}, receives {received}"),
            Fact::Failed { code } => format!("error {code}"),
            _ => return,
        };
        self.open.last_mut().unwrap().1.push(text);
    }
}

//! Writes a recording from a script of events, with a clock of two ticks a nanosecond.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocprof_sys_harness::{Finished, Scratch};
use rocprof_sys_recording::block::FILE_HEADER;
use rocprof_sys_recording::probe::{Kind, SiteId, Slot, ValueType};
use rocprof_sys_recording::records::{
    self, Clock, End, Muting, Process, Record, Site, SiteKind, Thread,
};
use rocprof_sys_recording::{OwnStack, Packer, Unwatched};

pub const MILLISECOND: u64 = 1_000_000;
/// The reading of `CLOCK_MONOTONIC` at which the run starts.
pub const START_NS: u64 = 5_000_000_000;
const START_TICKS: u64 = 1_000;
const OUTERMOST_FRAME: u32 = 9_000_000;

pub struct Script {
    pub process: Process,
    /// Whether the recording gets its last record.
    pub ends: bool,
    pub slots_in_a_block: usize,
    sites: Vec<Site>,
    mutings: Vec<Muting>,
    slots: BTreeMap<u32, Vec<Slot>>,
    thread: u32,
    open: Vec<SiteId>,
    ticks: u64,
}

impl Script {
    pub fn new() -> Self {
        let process = Process {
            pid: 4711,
            host: "a host that is not this one".into(),
            executable: "/somewhere/app".into(),
            command_line: vec!["./app".into(), "input".into()],
            environment: vec![("USER".into(), "ada".into())],
            start: START_TICKS,
            ..Process::default()
        };
        Self {
            process,
            ends: true,
            slots_in_a_block: 1000,
            sites: Vec::new(),
            mutings: Vec::new(),
            slots: BTreeMap::new(),
            thread: 0,
            open: Vec::new(),
            ticks: START_TICKS,
        }
    }

    /// The run of the manual: 2 s in `app`, two calls of `solve`, and one of `dot` in the second.
    pub fn example() -> Self {
        let mut script = Self::new();
        script.enter("app").pass(100 * MILLISECOND).call("solve", 500 * MILLISECOND);
        script.enter("solve").pass(200 * MILLISECOND).call("dot", 300 * MILLISECOND);
        script.pass(500 * MILLISECOND).leave().pass(400 * MILLISECOND).leave();
        script
    }

    fn site(&mut self, name: &str, kind: SiteKind) -> SiteId {
        let known = self.sites.iter().position(|site| site.name == name && site.kind == kind);
        known.unwrap_or_else(|| {
            let (id, name) = (self.sites.len() as SiteId, name.into());
            let site = match kind {
                SiteKind::Function => {
                    Site { file: "app.c".into(), line: 10 + id, ..Site::default() }
                }
                _ => Site { category: "user".into(), ..Site::default() },
            };
            self.sites.push(Site { id, kind, name, ..site });
            self.sites.len() - 1
        }) as SiteId
    }

    fn frame(&self) -> u32 {
        OUTERMOST_FRAME - 10 * self.open.len() as u32
    }

    fn event(&mut self, kind: Kind, site: SiteId) -> &mut Self {
        self.slots([Slot::new(kind, site, self.ticks, self.frame())])
    }

    fn slots(&mut self, slots: impl IntoIterator<Item = Slot>) -> &mut Self {
        self.slots.entry(self.thread).or_default().extend(slots);
        self
    }

    /// Goes on in another thread. What is open in this one stays so.
    pub fn thread(&mut self, index: u32) -> &mut Self {
        self.thread = index;
        self.open.clear();
        self
    }

    pub fn pass(&mut self, ns: u64) -> &mut Self {
        self.ticks += 2 * ns;
        self
    }

    pub fn enter(&mut self, name: &str) -> &mut Self {
        let site = self.site(name, SiteKind::Function);
        self.open.push(site);
        self.event(Kind::Enter, site)
    }

    pub fn leave(&mut self) -> &mut Self {
        self.event(Kind::Leave, *self.open.last().unwrap()).open.pop();
        self
    }

    pub fn call(&mut self, name: &str, ns: u64) -> &mut Self {
        self.enter(name).pass(ns).leave()
    }

    /// An exception leaves the innermost call, and its caller catches it.
    pub fn throw(&mut self) -> &mut Self {
        self.open.pop();
        let catcher = *self.open.last().unwrap();
        self.slots([Slot::new(Kind::Resume, catcher, self.ticks, self.frame() - 5)])
    }

    /// Begins or ends a region, or marks an instant.
    pub fn named(&mut self, kind: Kind, name: &str) -> &mut Self {
        let site = self.site(name, SiteKind::Region);
        self.slots([Slot::new(kind, site, self.ticks, self.frame() - 5)])
    }

    pub fn annotate(&mut self, name: &str, value_type: ValueType, bits: u64) -> &mut Self {
        let key = self.site(name, SiteKind::Annotation);
        self.slots([Slot::value(key, value_type, bits)])
    }

    pub fn annotate_with_text(&mut self, name: &str, text: &str) -> &mut Self {
        let key = self.site(name, SiteKind::Annotation);
        self.slots(Slot::text(key, text.as_bytes()))
    }

    pub fn read(&mut self, component: &str, reading: u64) -> &mut Self {
        let key = self.site(component, SiteKind::Component);
        self.slots([Slot::value(key, ValueType::Unsigned, reading)])
    }

    pub fn mute(&mut self, name: &str, muted: bool) -> &mut Self {
        let site = self.site(name, SiteKind::Function);
        self.mutings.push(Muting { site, time: self.ticks, muted });
        self
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.process.settings.push((format!("ROCPROFSYS_{name}"), value.into()));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = FILE_HEADER.to_vec();
        self.process.append_block(&mut bytes);
        let clock = |ns| Clock {
            ticks: START_TICKS + 2 * ns,
            monotonic_ns: START_NS + ns,
            realtime_ns: 1_700_000_000_000_000_000 + ns,
        };
        records::append_block(&[clock(0), clock(MILLISECOND)], &mut bytes);
        records::append_block(&self.sites, &mut bytes);
        records::append_block(&self.mutings, &mut bytes);
        for (&index, slots) in &self.slots {
            let name = if index == 2 { "writer" } else { "app" }.into();
            Thread { index, tid: self.process.pid + index, name }.append_block(&mut bytes);
            let own_stack = OwnStack { low: 8, high: 8 * u64::from(OUTERMOST_FRAME) };
            let mut packer = Packer::new(index, own_stack, START_TICKS);
            for chunk in slots.chunks(self.slots_in_a_block) {
                bytes.extend(packer.pack(chunk, &mut Unwatched));
            }
        }
        if self.ends {
            let end = End { time: self.ticks, peak_memory_bytes: 12_300_000, ..End::default() };
            end.append_block(&mut bytes);
        }
        bytes
    }

    /// Writes the recording to the folder `out`.
    pub fn save(&self, scratch: &Scratch) -> PathBuf {
        scratch.write(format!("out/recording-{}.rocprofsys", self.process.pid), self.bytes())
    }

    /// Saves the recording and reports on it.
    #[track_caller]
    pub fn report(&self, flags: &str) -> (Scratch, Finished) {
        let scratch = Scratch::new();
        self.save(&scratch);
        let finished = scratch.ours("report").words(flags).arg("out").succeed();
        (scratch, finished)
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

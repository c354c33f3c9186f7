//! Writes the recordings of a job that never ran, so that every time, message and clock is known.

mod devices;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocprof_sys_recording::block::FILE_HEADER;
use rocprof_sys_recording::facts::{Collective, Communicator, Fact, Message, WORLD};
use rocprof_sys_recording::probe::{Kind, SiteId, Slot};
use rocprof_sys_recording::records::{self, Clock, End, Process, Record, Site, SiteKind, Thread};
use rocprof_sys_recording::{OwnStack, Packer, Unwatched};

pub use self::devices::SyntheticGpu;

/// What `CLOCK_MONOTONIC` shows at the start of the job, on a host with no offset.
pub const SYNTHETIC_START_NS: u64 = 5_000_000_000;
const START_REALTIME_NS: u64 = 1_700_000_000_000_000_000;
const TICKS_IN_A_NS: u64 = 2;
const OUTERMOST_FRAME: u32 = 9_000_000;
/// What a message takes.
const LATENCY_NS: u64 = 2_000;

/// How the names of wrapped functions begin, and their categories.
const LIBRARIES: [(&str, &str); 14] = [
    ("MPI_", "mpi"),
    ("hip", "rocm_hip_api"),
    ("nccl", "rocm_rccl_api"),
    ("omp ", "ompt"),
    ("pthread_", "pthread"),
    ("sem_", "pthread"),
    ("cnd_", "pthread"),
    ("futex ", "pthread"),
    ("thread ", "pthread"),
    ("fork", "system"),
    ("waitpid", "system"),
    ("system", "system"),
    ("usleep", "system"),
    ("epoll_", "system"),
];

/// The ranks of `./app`. All times that are given to it are true nanoseconds since its start.
pub struct SyntheticJob {
    /// In order. One that is removed has no recording.
    pub ranks: Vec<SyntheticRank>,
}

/// One rank, and the thread that its next events belong to.
pub struct SyntheticRank {
    /// Its `start` is set when it is saved.
    pub process: Process,
    /// The true time at which it starts.
    pub start_ns: u64,
    /// The true time.
    pub now: u64,
    /// How far its monotonic clock is ahead at the start.
    pub offset_ns: u64,
    /// The same for its calendar.
    pub calendar_error_ns: i64,
    /// How much too fast its clocks run, in millionths.
    pub drift_ppm: f64,
    /// How much that grows each second.
    pub wander_ppm: f64,
    /// Whether the recording gets its last record.
    pub ends: bool,
    /// How many slots a block of events holds.
    pub slots_in_a_block: usize,
    /// The number of a block of events that is left out of each thread.
    pub lost_block: Option<usize>,
    sites: Vec<Site>,
    communicators: Vec<Communicator>,
    slots: BTreeMap<u32, Vec<Slot>>,
    thread: u32,
    open: Vec<SiteId>,
    devices: devices::Devices,
}

impl SyntheticJob {
    /// Ranks on one host, `node0`, with process ids from 4000 in steps of 10.
    pub fn new(size: u32) -> Self {
        Self { ranks: (0..size).map(|rank| SyntheticRank::new(rank, size)).collect() }
    }

    /// An `MPI_Send` of 300 ns, and an `MPI_Recv` that ends 2 µs after both have begun.
    pub fn message(&mut self, from: u32, to: u32, tag: u32, bytes: u64) -> &mut Self {
        let with = |peer| Message { communicator: WORLD, peer, tag, bytes };
        let sender = &mut self.ranks[from as usize];
        let sent = sender.now;
        sender.mpi("MPI_Send", 300, &[Fact::Send { message: with(to), request: 0 }]);
        let receiver = &mut self.ranks[to as usize];
        let ns = sent.saturating_sub(receiver.now) + LATENCY_NS;
        receiver.mpi("MPI_Recv", ns, &[Fact::Receive { message: with(from), request: 0 }]);
        self
    }

    /// An `MPI_Allreduce` of all ranks, which ends 2 µs after the last has come.
    pub fn allreduce(&mut self, bytes: u64) -> &mut Self {
        let end = self.ranks.iter().map(|rank| rank.now).max().unwrap_or(0) + LATENCY_NS;
        let (communicator, operation) = (WORLD, Collective::Allreduce);
        let (sent, received) = (bytes, bytes);
        let fact =
            Fact::Collective { communicator, operation, root: None, sent, received, request: 0 };
        for rank in &mut self.ranks {
            rank.mpi("MPI_Allreduce", end - rank.now, &[fact]);
        }
        self
    }

    /// Gives all ranks a setting, named without its prefix.
    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.ranks.iter_mut().for_each(|rank| _ = rank.set(name, value));
        self
    }

    /// Writes `recording-<rank>.rocprofsys` for each rank.
    pub fn save(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        self.ranks.iter().map(|rank| rank.save(folder.as_ref())).collect()
    }
}

impl SyntheticRank {
    /// One rank of a job of `size`.
    pub fn new(rank: u32, size: u32) -> Self {
        let process = Process {
            pid: 4000 + 10 * rank,
            rank: Some(rank),
            rank_count: Some(size),
            host: "node0".into(),
            executable: "/somewhere/app".into(),
            command_line: vec!["./app".into()],
            ..Process::default()
        };
        Self {
            process,
            start_ns: 0,
            now: 0,
            offset_ns: 0,
            calendar_error_ns: 0,
            drift_ppm: 0.0,
            wander_ppm: 0.0,
            ends: true,
            slots_in_a_block: 8192,
            lost_block: None,
            sites: Vec::new(),
            communicators: Vec::new(),
            slots: BTreeMap::new(),
            thread: 0,
            open: Vec::new(),
            devices: devices::Devices::default(),
        }
    }

    /// Moves it to a host with its own clock. This comes before any event.
    pub fn host(&mut self, name: &str, offset_ns: u64, drift_ppm: f64) -> &mut Self {
        (self.process.host, self.offset_ns, self.drift_ppm) = (name.into(), offset_ns, drift_ppm);
        self
    }

    /// Gives it a setting, named without its prefix.
    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.process.settings.push((format!("ROCPROFSYS_{name}"), value.into()));
        self
    }

    /// Goes on in another thread. What is open in this one stays so.
    pub fn thread(&mut self, index: u32) -> &mut Self {
        self.thread = index;
        self.open.clear();
        self
    }

    /// Lets time pass.
    pub fn pass(&mut self, ns: u64) -> &mut Self {
        self.until(self.now + ns)
    }

    /// Lets time pass up to `ns`, unless that is over.
    pub fn until(&mut self, ns: u64) -> &mut Self {
        self.now = self.now.max(ns);
        self
    }

    /// Calls a function of `app.c`, or one of a library if its name looks like that.
    pub fn enter(&mut self, name: &str) -> &mut Self {
        let site = self.site(name);
        self.open.push(site);
        self.event(Kind::Enter)
    }

    /// So many calls that find nothing, each of which lasts `ns`.
    pub fn polls(&mut self, name: &str, count: u32, ns: u64) -> &mut Self {
        let poll = Fact::Polled { site: self.site(name), count: 1, ticks: TICKS_IN_A_NS * ns };
        (0..count).for_each(|_| _ = self.fact(poll).pass(ns));
        self
    }

    fn site(&mut self, name: &str) -> SiteId {
        let known = self.sites.iter().position(|site| site.name == name);
        let id = known.unwrap_or(self.sites.len()) as SiteId;
        if known.is_none() {
            let library = LIBRARIES.into_iter().find(|(start, _)| name.starts_with(start));
            let site = if let Some((_, category)) = library {
                Site { kind: SiteKind::Wrapped, category: category.into(), ..Site::default() }
            } else {
                Site { file: "app.c".into(), line: 10 + name.len() as u32, ..Site::default() }
            };
            self.sites.push(Site { id, name: name.into(), ..site });
        }
        id
    }

    /// Returns from the innermost call.
    pub fn leave(&mut self) -> &mut Self {
        self.event(Kind::Leave).open.pop();
        self
    }

    /// A call that lasts `ns`.
    pub fn call(&mut self, name: &str, ns: u64) -> &mut Self {
        self.mpi(name, ns, &[])
    }

    /// A call that lasts `ns`, and what it did.
    pub fn mpi(&mut self, name: &str, ns: u64, facts: &[Fact]) -> &mut Self {
        self.enter(name);
        facts.iter().for_each(|&fact| _ = self.fact(fact));
        self.pass(ns).leave()
    }

    /// A fact of the innermost call, or of one that is not recorded.
    pub fn fact(&mut self, fact: Fact) -> &mut Self {
        let (prefix, slot) = fact.slots();
        self.slots.entry(self.thread).or_default().extend(prefix.into_iter().chain([slot]));
        self
    }

    /// Describes a communicator.
    pub fn communicator(&mut self, communicator: Communicator) -> &mut Self {
        self.communicators.push(communicator);
        self
    }

    fn event(&mut self, kind: Kind) -> &mut Self {
        let site = *self.open.last().expect("a call is open");
        let frame = OUTERMOST_FRAME - 10 * self.open.len() as u32;
        let slot = Slot::new(kind, site, self.clock_at(self.now).ticks, frame);
        self.slots.entry(self.thread).or_default().push(slot);
        self
    }

    /// What its events have for a true time.
    pub fn ticks(&self, ns: u64) -> u64 {
        self.clock_at(ns).ticks
    }

    fn clock_at(&self, true_ns: u64) -> Clock {
        let mean_ppm = self.drift_ppm + self.wander_ppm * true_ns as f64 / 2e9;
        let ns = true_ns.saturating_add_signed((true_ns as f64 * mean_ppm / 1e6) as i64);
        let monotonic_ns = SYNTHETIC_START_NS + self.offset_ns + ns;
        let realtime_ns = (START_REALTIME_NS + ns).saturating_add_signed(self.calendar_error_ns);
        Clock { ticks: TICKS_IN_A_NS * monotonic_ns, monotonic_ns, realtime_ns }
    }

    /// Writes `recording-<rank>.rocprofsys`, and the folder if need be.
    pub fn save(&self, folder: &Path) -> PathBuf {
        let clocks = [self.clock_at(0), self.clock_at(self.now + 1_000_000)];
        let start = self.ticks(self.start_ns);
        let mut bytes = FILE_HEADER.to_vec();
        Process { start, ..self.process.clone() }.append_block(&mut bytes);
        records::append_block(&clocks, &mut bytes);
        records::append_block(&self.sites, &mut bytes);
        records::append_block(&self.communicators, &mut bytes);
        for (&index, slots) in &self.slots {
            let thread = Thread { index, tid: self.process.pid + index, name: "app".into() };
            thread.append_block(&mut bytes);
            let own_stack = OwnStack { low: 8, high: 8 * u64::from(OUTERMOST_FRAME) };
            let mut packer = Packer::new(index, own_stack, start);
            for (number, chunk) in slots.chunks(self.slots_in_a_block).enumerate() {
                let block = packer.pack(chunk, &mut Unwatched);
                if self.lost_block != Some(number) {
                    bytes.extend_from_slice(block);
                }
            }
        }
        self.append_devices(&mut bytes);
        if self.ends {
            End { time: self.clock_at(self.now).ticks, ..End::default() }.append_block(&mut bytes);
        }
        let id = self.process.rank.unwrap_or(self.process.pid);
        let path = folder.join(format!("recording-{id}.rocprofsys"));
        std::fs::create_dir_all(folder).expect("creating the job's folder");
        std::fs::write(&path, bytes).expect("writing a recording");
        path
    }
}

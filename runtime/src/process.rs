//! One recorded process: its recording, its live file and its threads.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use rocprof_sys_recording::block::FILE_HEADER;
use rocprof_sys_recording::live::BUFFER_LENGTH;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{self, Record, Site};
use rocprof_sys_settings::Claim;
use rustix::io::Errno;

use crate::buffer::{BLOCKS_ROOM, Buffer};
use crate::ending::Ending;
use crate::journal::Journal;
use crate::live_file::LiveFile;
use crate::lock::Lock;
use crate::mapping::Mapping;
use crate::modules::{self, MODULES, Registry};
use crate::muting::{self, Muter};
use crate::names::NAMES;
use crate::own_threads::OwnThreads;
use crate::session::{self, Session};
use crate::threads::Threads;
use crate::wiped::WIPED;
use crate::wrappers::openmp::places;
use crate::{clock, console, devices, gates, local};

pub(crate) struct Process {
    pub(crate) session: &'static Session,
    pub(crate) pid: u32,
    pub(crate) recording: PathBuf,
    pub(crate) ending: Ending,
    pub(crate) muter: Muter,
    pub(crate) own_threads: OwnThreads,
    /// None until a back end records something.
    pub(crate) devices: Lock<Option<devices::Store>>,
    pub(crate) threads: Lock<Threads>,
    pub(crate) journal: Lock<Journal>,
    /// False from when the recording is full, closed or cannot be written.
    takes_events: AtomicBool,
    pub(crate) parent_pid: u32,
    pub(crate) start: u64,
    /// With the number of ranks.
    learnt_rank: OnceLock<(u32, u32)>,
    live_file: Lock<Result<LiveFile, Errno>>,
    /// Counts the live files. A buffer in an earlier one is replaced at its next drain.
    generation: AtomicU32,
    buffer_count: AtomicUsize,
    has_warned_of_buffers: AtomicBool,
    /// These are used with the registry locked: how many modules, names and places the recording has.
    announced: [AtomicUsize; 3],
    described: Lock<BTreeSet<SiteId>>,
}

pub(crate) fn own_pid() -> u32 {
    rustix::process::getpid().as_raw_pid().cast_unsigned()
}

impl Process {
    /// The process that this memory belongs to. In a `vfork` child, that is the parent.
    pub(crate) fn of_memory() -> Option<&'static Self> {
        // SAFETY: a process that is stored here is never freed.
        unsafe { WIPED.process.load(Ordering::Acquire).as_ref() }
    }

    /// The calling process, unless it is a child that has recorded nothing.
    pub(crate) fn existing() -> Option<&'static Self> {
        let vfork_child = local::current().vfork_child.get().map(|thread| thread.process);
        let pid = own_pid();
        Self::of_memory().into_iter().chain(vfork_child).find(|process| process.pid == pid)
    }

    /// Starts the recording of the process that loaded the runtime. False if it cannot be written.
    pub(crate) fn start_first(session: &'static Session) -> bool {
        let process = Self::new(session, &session.claim, session.first_clock.ticks);
        Self::install(process).takes_events()
    }

    /// The process that this memory belongs to. In a forked child, the first call starts it.
    pub(crate) fn of_memory_or_new() -> Option<&'static Self> {
        Self::of_memory().or_else(|| {
            let mut has_tried = WIPED.birth.lock();
            if !std::mem::replace(&mut *has_tried, true) {
                match Self::new_child() {
                    Some(process) => _ = Self::install(process),
                    None => gates::set_all(0),
                }
            }
            Self::of_memory()
        })
    }

    fn install(process: Self) -> &'static Self {
        let process = Box::leak(Box::new(process));
        WIPED.process.store(process, Ordering::Release);
        process.announce(&WIPED.registry.lock());
        muting::inherit(process);
        crate::windows::start(process);
        crate::sampling::start(process);
        process
    }

    /// Starts a recording beside the first process's.
    pub(crate) fn new_child() -> Option<Self> {
        let session = session::current()?;
        let claim = session::without_cancellation(|| session.claim.for_child(own_pid()));
        let warn = |_: &_| {
            let folder = session.claim.names().folder().display();
            console::warn(format_args!(
                "cannot create a file in {folder}; a child runs unrecorded"
            ));
        };
        Some(Self::new(session, &claim.inspect_err(warn).ok()?, clock::now()))
    }

    fn new(session: &'static Session, claim: &Claim, start: u64) -> Self {
        let pid = own_pid();
        let parent = rustix::process::getppid().map_or(0, |pid| pid.as_raw_pid().cast_unsigned());
        let process = Self {
            session,
            pid,
            recording: claim.recording().to_owned(),
            ending: Ending::new(),
            muter: Muter::new(),
            own_threads: OwnThreads::new(),
            devices: Lock::new(None),
            threads: Lock::new(Threads::new()),
            journal: Lock::new(Journal::new(claim.recording(), &session.settings)),
            takes_events: AtomicBool::new(true),
            parent_pid: parent,
            start,
            learnt_rank: OnceLock::new(),
            live_file: Lock::new(Err(Errno::NOENT)),
            generation: AtomicU32::new(0),
            buffer_count: AtomicUsize::new(0),
            has_warned_of_buffers: AtomicBool::new(false),
            announced: Default::default(),
            described: Lock::new(BTreeSet::new()),
        };
        let mut blocks = FILE_HEADER.to_vec();
        process.create_live_file().append_block(&mut blocks);
        records::append_block(&[session.first_clock.clone(), clock::read()], &mut blocks);
        process.append(&blocks);
        if !process.takes_events() {
            process.remove_live_file();
        }
        process
    }

    /// Returns the record that leads to the new file.
    pub(crate) fn create_live_file(&self) -> records::Process {
        let mut live_file = self.live_file.lock();
        let Session { live_folders, claim, .. } = self.session;
        *live_file = LiveFile::create(live_folders, self.pid, self.start, claim.lineage());
        self.generation.fetch_add(1, Ordering::Relaxed);
        self.record(&live_file)
    }

    /// Takes MPI's word for the rank, if the launcher left none.
    pub(crate) fn learn_rank(&self, rank: u32, count: u32) {
        if self.session.record.rank.is_none() && self.learnt_rank.set((rank, count)).is_ok() {
            let live_file = self.live_file.lock();
            self.journal.lock().append_record(&self.record(&live_file));
        }
    }

    fn record(&self, live_file: &Result<LiveFile, Errno>) -> records::Process {
        let (rank, rank_count) = self.learnt_rank.get().copied().unzip();
        let first = &self.session.record;
        records::Process {
            rank: rank.or(first.rank),
            rank_count: rank_count.or(first.rank_count),
            pid: self.pid,
            parent_pid: self.parent_pid,
            ancestor_pid: if self.pid == first.pid { first.ancestor_pid } else { Some(first.pid) },
            start: self.start,
            live_file: live_file.as_ref().map(|file| file.path().to_owned()).unwrap_or_default(),
            ..first.clone()
        }
    }

    /// Its buffers stay mapped.
    pub(crate) fn remove_live_file(&self) {
        if let Ok(file) = std::mem::replace(&mut *self.live_file.lock(), Err(Errno::CANCELED)) {
            file.remove();
        }
    }

    pub(crate) fn generation(&self) -> u32 {
        self.generation.load(Ordering::Relaxed)
    }

    /// A buffer in the live file, or failing that in plain memory.
    pub(crate) fn new_buffer(&self) -> Option<Buffer> {
        let shared = self.live_file.lock().as_mut().map_err(|e| *e).and_then(LiveFile::add_buffer);
        let mapping = shared.or_else(|error| {
            if error != Errno::CANCELED && !self.has_warned_of_buffers.swap(true, Ordering::Relaxed)
            {
                let text = format!(
                    "No live buffer could be made in {} ({}), so a SIGKILL would lose a thread's \
                     last events; set ROCPROFSYS_TMPDIR to a local folder with room.",
                    self.session.live_folders[0].path.display(),
                    console::describe(error)
                );
                self.journal.lock().append_record(&records::Note { text });
            }
            Mapping::anonymous(BUFFER_LENGTH)
        });
        self.buffer_count.fetch_add(1, Ordering::Relaxed);
        mapping.ok().map(Buffer::new)
    }

    pub(crate) fn takes_events(&self) -> bool {
        self.takes_events.load(Ordering::Relaxed)
    }

    /// Appends whole blocks to the recording.
    pub(crate) fn append(&self, blocks: &[u8]) {
        let mut journal = self.journal.lock();
        journal.append(blocks);
        let promised = 2 * BLOCKS_ROOM * self.buffer_count.load(Ordering::Relaxed);
        if !journal.takes_events(promised as u64) {
            self.takes_events.store(false, Ordering::Relaxed);
        }
    }

    /// Closes the gates for good, so that the program runs at its own speed.
    pub(crate) fn stop_recording(&self) {
        self.takes_events.store(false, Ordering::Relaxed);
        // A `vfork` child shares them with its parent.
        if Self::of_memory().is_some_and(|owner| std::ptr::eq(owner, self)) {
            gates::set_all(0);
        }
    }

    /// Writes the modules and names that the recording does not have yet.
    pub(crate) fn announce(&self, _registry: &Registry) {
        let news =
            |which: usize, count| self.announced[which].swap(count, Ordering::Relaxed)..count;
        let modules = news(0, MODULES.len()).filter_map(|index| MODULES.get(index));
        let modules: Vec<_> = modules.map(|module| module.record.clone()).collect();
        let names = news(1, NAMES.len()).filter_map(|index| NAMES.get(index));
        let mut blocks = Vec::new();
        records::append_block(&modules, &mut blocks);
        records::append_block(&names.map(|name| name.site()).collect::<Vec<_>>(), &mut blocks);
        places::append_records(news(2, places::SITES.len()), &mut blocks);
        self.append(&blocks);
    }

    /// Writes the names of those `sites` that the recording does not have yet.
    pub(crate) fn describe(&self, sites: impl Iterator<Item = SiteId>) {
        let registry = WIPED.registry.lock();
        self.announce(&registry);
        let mut described = self.described.lock();
        let records: Vec<_> = (sites.filter(|&site| described.insert(site)))
            .filter_map(|site| {
                let (module, row) = modules::of_site(site)?;
                Some(Site::from_row(site, &module.table(&registry)?.row(row)?))
            })
            .collect();
        let mut block = Vec::new();
        records::append_block(&records, &mut block);
        self.append(&block);
    }
}

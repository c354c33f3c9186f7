//! Opens a recording: everything but the events is read at once, and those are indexed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{error, fmt};

use crate::block::{self, FILE_HEADER, FILE_MAGIC};
use crate::index::{Damage, Located, Source};
use crate::probe::SiteId;
use crate::records::{self, Clock, End, EndCause, Module, Process, Record, Site, Thread};
use crate::site_table::SiteTable;
use crate::timebase::Timebase;

/// Why a file gives no recording at all.
#[derive(Debug)]
pub enum OpenError {
    /// It cannot be read.
    Unreadable(PathBuf, io::Error),
    /// It is something else.
    NotARecording(PathBuf),
    /// A later release wrote it.
    LaterVersion(PathBuf, u32),
}

impl fmt::Display for OpenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(path, error) => write!(f, "cannot read {}: {error}", path.display()),
            Self::NotARecording(path) => write!(
                f,
                "{} is not a recording of rocprof-sys; give the output folder of a run",
                path.display()
            ),
            Self::LaterVersion(path, version) => write!(
                f,
                "{} has format version {version}, and this release reads up to {}; use a later one",
                path.display(),
                block::VERSION
            ),
        }
    }
}

impl error::Error for OpenError {}

/// A block and the source that it lies in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    pub source: usize,
    pub block: Located,
}

/// What one process recorded. Its memory does not grow with the events, but for an index of blocks.
#[derive(Debug, Default)]
pub struct Recording {
    sources: Vec<Source>,
    /// The blocks of each thread, by sequence number.
    events: BTreeMap<u32, Vec<Stored>>,
    /// The same for samples.
    pub(crate) samples: BTreeMap<u32, Vec<Stored>>,
    /// The same for the activities of all devices.
    pub(crate) activities: Vec<Stored>,
    /// The payloads of the other blocks, by kind.
    payloads: HashMap<u16, Vec<u8>>,
    process: Process,
    end: Option<End>,
    modules: Vec<Module>,
    sites: HashMap<SiteId, Site>,
    threads: BTreeMap<u32, Thread>,
    unknown_blocks: usize,
    damage: Mutex<BTreeSet<Damage>>,
}

impl Recording {
    /// Opens a recording, which may be damaged, unfinished or still growing.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let mut recording = Self::default();
        recording.add_file(path)?;
        Ok(recording)
    }

    /// Adds another file of the same process.
    pub fn add_file(&mut self, path: &Path) -> Result<(), OpenError> {
        let unreadable = |error| OpenError::Unreadable(path.to_owned(), error);
        // Opening a pipe would wait for a writer.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(OpenError::NotARecording(path.to_owned()));
        }
        let file = File::open(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        let mut start = Vec::new();
        let wanted = FILE_HEADER.len() + block::HEADER_LENGTH;
        (&file).take(wanted as u64).read_to_end(&mut start).map_err(unreadable)?;
        let version = start.strip_prefix(FILE_MAGIC).and_then(|rest| rest.first_chunk());
        let first_block = start.get(FILE_HEADER.len()..).and_then(block::Header::parse);
        match version.map(|bytes| u32::from_le_bytes(*bytes)) {
            Some(version) if version > block::VERSION => {
                Err(OpenError::LaterVersion(path.to_owned(), version))
            }
            None if first_block.is_none() => Err(OpenError::NotARecording(path.to_owned())),
            _ => {
                self.add(Source::File { file, length }, FILE_HEADER.len() as u64);
                Ok(())
            }
        }
    }

    /// Adds blocks that are not in the file. Of two with one thread and sequence the first counts.
    pub fn add_blocks(&mut self, blocks: Vec<u8>) {
        self.add(Source::Memory(blocks), 0);
    }

    fn add(&mut self, source: Source, offset: u64) {
        let (blocks, damage) = source.index(offset);
        damage.into_iter().for_each(|damage| self.note_damage(damage));
        let is_file = matches!(source, Source::File { .. });
        let mut buffer = Vec::new();
        for block in blocks {
            let header = block.header;
            // The process went on: its `exec` failed, or it survived a `SIGABRT`.
            let is_resumed = header.kind == Process::KIND;
            self.end.take_if(|end| is_file && (is_resumed || end.cause == EndCause::Exec));
            if matches!(header.kind, block::EVENTS | block::SAMPLES) {
                let stored = Stored { source: self.sources.len(), block };
                let is_events = header.kind == block::EVENTS;
                let blocks = if is_events { &mut self.events } else { &mut self.samples };
                blocks.entry(header.thread).or_default().push(stored);
                self.threads.entry(header.thread).or_default().index = header.thread;
            } else if header.kind == block::ACTIVITIES {
                self.activities.push(Stored { source: self.sources.len(), block });
            } else if !records::is_known(header.kind) {
                self.unknown_blocks += 1;
            } else if let Some(payload) = source.payload(&block, &mut buffer) {
                self.take_in(header.kind, payload);
            } else {
                self.note_damage(block.damage());
            }
        }
        self.sources.push(source);
        let of_threads = self.events.values_mut().chain(self.samples.values_mut());
        for blocks in of_threads.chain([&mut self.activities]) {
            blocks.sort_by_key(|stored| stored.block.header.sequence);
            blocks.dedup_by_key(|stored| stored.block.header.sequence);
        }
    }

    fn take_in(&mut self, kind: u16, payload: &[u8]) {
        match kind {
            Process::KIND => self.process = decode(payload).last().unwrap_or_default(),
            End::KIND => self.end = decode(payload).last(),
            Module::KIND => self.modules.extend(decode(payload)),
            Site::KIND => self.sites.extend(decode::<Site>(payload).map(|site| (site.id, site))),
            Thread::KIND => {
                self.threads.extend(decode::<Thread>(payload).map(|thread| (thread.index, thread)));
            }
            _ => self.payloads.entry(kind).or_default().extend_from_slice(payload),
        }
    }

    /// Who was recorded.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// How the process ended; `None` if it was killed or still runs.
    pub fn end(&self) -> Option<&End> {
        self.end.as_ref()
    }

    /// The rewritten files that the process loaded.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The threads, by index.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.values()
    }

    /// The thread with this index.
    pub fn thread(&self, index: u32) -> Option<&Thread> {
        self.threads.get(&index)
    }

    /// The site with this number, if the recording names it.
    pub fn site(&self, id: SiteId) -> Option<&Site> {
        self.sites.get(&id)
    }

    /// The sites that the recording names, in no order.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.sites.values()
    }

    /// All records of a kind that has no method of its own, such as [`records::Muting`] and
    /// [`records::Note`], in the order of the file.
    pub fn records<R: Record + 'static>(&self) -> impl Iterator<Item = R> {
        decode(self.payloads.get(&R::KIND).map_or(&[], Vec::as_slice))
    }

    /// Converts the times of the events.
    pub fn timebase(&self) -> Timebase {
        Timebase::new(&self.records::<Clock>().collect::<Vec<_>>())
    }

    /// The number of blocks that only a later release can read.
    pub fn unknown_blocks(&self) -> usize {
        self.unknown_blocks
    }

    /// What could not be read. Damage inside events shows only once they have been replayed.
    pub fn damage(&self) -> Vec<Damage> {
        self.damage.lock().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }

    /// The number of bytes that the events of a thread take.
    pub fn event_bytes(&self, thread: u32) -> u64 {
        self.blocks_of(thread).iter().map(|stored| stored.block.header.block_length()).sum()
    }

    /// Names those of `ids` that the recording does not, from the rewritten files if they are
    /// unchanged. A process that was killed had no time to name the sites of its last events.
    pub fn name_from_modules(&mut self, ids: impl IntoIterator<Item = SiteId>) {
        let mut missing: BTreeSet<_> = ids.into_iter().collect();
        missing.retain(|id| !self.sites.contains_key(id));
        for module in &self.modules {
            let end = module.first_site.saturating_add(module.site_count);
            let mut ids = missing.range(module.first_site..end).peekable();
            let Some(bytes) = ids.peek().and_then(|_| read_table(module)) else { continue };
            let table = SiteTable::parse(&bytes);
            if let Some(table) = table.filter(|table| table.checksum() == module.table_checksum) {
                self.sites.extend(ids.filter_map(|&id| {
                    Some((id, Site::from_row(id, &table.row(id - module.first_site)?)))
                }));
            }
        }
    }

    pub(crate) fn blocks_of(&self, thread: u32) -> &[Stored] {
        self.events.get(&thread).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn payload<'a>(&self, stored: &Stored, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.sources[stored.source].payload(&stored.block, buffer)
    }

    pub(crate) fn note_damage(&self, damage: Damage) {
        self.damage.lock().unwrap_or_else(PoisonError::into_inner).insert(damage);
    }
}

fn decode<R: Record>(mut payload: &[u8]) -> impl Iterator<Item = R> {
    std::iter::from_fn(move || R::take(&mut payload))
}

fn read_table(module: &Module) -> Option<Vec<u8>> {
    let metadata = module.path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() < u64::from(module.table_length) {
        return None;
    }
    let mut bytes = vec![0; module.table_length as usize];
    File::open(&module.path).ok()?.read_exact_at(&mut bytes, module.table_offset).ok()?;
    Some(bytes)
}

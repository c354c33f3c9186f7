//! Appends blocks to the recording, within its limit of size.
//!
//! The file is opened for each append. A descriptor that stayed open could be closed by the program,
//! and its number given to one of the program's files.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rocprof_sys_recording::records::{Note, Record};
use rocprof_sys_settings::{FillPolicy, Settings};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::{console, helper, ring, signal};

const MEGABYTE: u64 = 1_000_000;

/// Whether only the limit keeps events out of the recording. A forked child inherits this.
static IS_DISCARDING: AtomicBool = AtomicBool::new(false);

/// For a child that has just been forked.
pub(crate) fn take_parents_discarding() -> bool {
    IS_DISCARDING.swap(false, Ordering::Relaxed)
}

enum State {
    Open,
    /// The file ends for an `exec`. What other threads record waits here, in case that fails.
    Held(Vec<u8>),
    Closed,
    Failed,
}

pub(crate) struct Journal {
    path: PathBuf,
    length: u64,
    limit: u64,
    policy: FillPolicy,
    state: State,
    has_reached_limit: bool,
    /// A quiet export prints no notes, and a loss must not be silent.
    is_export_quiet: bool,
    /// The length at which a ring buffer next drops its older half.
    next_turn: u64,
}

impl Journal {
    /// `path` is an empty file.
    pub(crate) fn new(path: &Path, settings: &Settings) -> Self {
        let limit = match settings.recording_limit_mb {
            0 => u64::MAX,
            megabytes => u64::from(megabytes) * MEGABYTE,
        };
        let policy = settings.perfetto_fill_policy;
        let (path, state) = (path.to_owned(), State::Open);
        Self {
            path,
            length: 0,
            limit,
            policy,
            state,
            has_reached_limit: false,
            is_export_quiet: settings.verbose < 0,
            next_turn: limit,
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.state, State::Failed)
    }

    /// The number of bytes that wait for an `exec` to fail.
    pub(crate) fn held_bytes(&self) -> usize {
        if let State::Held(bytes) = &self.state { bytes.len() } else { 0 }
    }

    /// Whether threads should go on packing events, if `promised` bytes of them are still to come.
    pub(crate) fn takes_events(&mut self, promised: u64) -> bool {
        let is_full = self.length.saturating_add(promised.min(self.limit / 2)) > self.limit;
        let is_open = !matches!(self.state, State::Closed | State::Failed);
        if is_open && is_full && self.policy == FillPolicy::Discard {
            IS_DISCARDING.store(true, Ordering::Relaxed);
            self.note_limit(
                "later events were discarded (also those of later children of vfork, _Fork or clone)",
            );
            return false;
        }
        is_open
    }

    fn note_limit(&mut self, consequence: &str) {
        if !std::mem::replace(&mut self.has_reached_limit, true) {
            let text = format!(
                "The recording reached its limit of {} MB and {consequence}, so counts and times \
                 cover only part of the run; ROCPROFSYS_RECORDING_LIMIT_MB raises the limit.",
                self.limit / MEGABYTE
            );
            if self.is_export_quiet {
                console::warn(&text);
            }
            self.append_record(&Note { text });
        }
    }

    pub(crate) fn append_record(&mut self, record: &impl Record) {
        let mut block = Vec::new();
        record.append_block(&mut block);
        self.append(&block);
    }

    /// Appends whole blocks.
    pub(crate) fn append(&mut self, blocks: &[u8]) {
        match &mut self.state {
            State::Open if !blocks.is_empty() => {
                if let Err(error) = self.make_room(blocks.len()).and_then(|()| self.write(blocks)) {
                    self.fail(error);
                }
            }
            State::Held(held) => held.extend_from_slice(blocks),
            _ => {}
        }
    }

    fn make_room(&mut self, length: usize) -> Result<()> {
        if self.policy == FillPolicy::RingBuffer && self.length + length as u64 > self.next_turn {
            self.length = ring::keep_newest(&self.path, self.limit / 2)?;
            // What is not events stays, and may be more than the limit by itself.
            self.next_turn = self.limit.max(self.length + self.limit / 4);
            self.note_limit("its oldest events were overwritten");
        }
        Ok(())
    }

    fn write(&mut self, blocks: &[u8]) -> Result<()> {
        let append = || {
            let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC;
            let file = fs::open(&self.path, flags, Mode::empty())?;
            write_all(&file, blocks).inspect_err(|_| _ = fs::ftruncate(&file, self.length))
        };
        match append() {
            Err(Errno::MFILE) => helper::with_spare_descriptors(&append),
            result => result,
        }?;
        self.length += blocks.len() as u64;
        Ok(())
    }

    fn fail(&mut self, error: Errno) {
        signal::discard_for(error);
        self.state = State::Failed;
        IS_DISCARDING.store(false, Ordering::Relaxed);
        let cause = console::describe(error);
        let remedy = if self.length == 0 {
            let _ = fs::unlink(&self.path);
            ""
        } else {
            // Where a block of events does not fit, this mostly does.
            let text = format!(
                "The recording could not be written to its end ({cause}) and the program went on, \
                 so counts and times cover only the first part of the run."
            );
            let mut block = Vec::new();
            Note { text }.append_block(&mut block);
            let _ = self.write(&block).inspect_err(|&error| signal::discard_for(error));
            ", or run rocprof-sys-report on what was written"
        };
        console::warn(format_args!(
            "cannot write {}: {cause}; the program goes on unrecorded. Set ROCPROFSYS_OUTPUT_PATH \
             to a folder with room{remedy}",
            self.path.display(),
        ));
    }

    /// Appends the last blocks, for good or until [`Journal::reopen`].
    pub(crate) fn close(&mut self, last_blocks: &[u8], may_reopen: bool) {
        self.append(last_blocks);
        IS_DISCARDING.fetch_and(may_reopen, Ordering::Relaxed);
        if !self.has_failed() {
            self.state = if may_reopen { State::Held(Vec::new()) } else { State::Closed };
        }
    }

    pub(crate) fn reopen(&mut self) {
        if let State::Held(held) = &mut self.state {
            let held = std::mem::take(held);
            self.state = State::Open;
            self.append(&held);
        }
    }
}

pub(crate) fn write_all(file: &OwnedFd, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(file, bytes)? {
            0 => return Err(Errno::NOSPC),
            written => {
                crate::own_io::note_written(written);
                bytes = &bytes[written..];
            }
        }
    }
    Ok(())
}

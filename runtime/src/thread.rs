//! One recorded thread: drains its buffer into blocks, and those into the recording.

use std::sync::atomic::Ordering;

use rocprof_sys_recording::probe::{Kind, SiteId, Slot};
use rocprof_sys_recording::records::{self, Record};
use rocprof_sys_recording::{OwnStack, Packer, Watcher};

use crate::api::switches;
use crate::buffer::{Buffer, Cursor};
use crate::lock::Lock;
use crate::mapping::{self, Mapping, PAGE};
use crate::process::Process;
use crate::sieve::Sieve;
use crate::{clock, components, muting, own_stack, threads};

/// Blocks wait for more to be appended with, but not past a drain this long after the last append.
/// That is a second or two, whichever clock counts.
const LONGEST_WAIT_TICKS: u64 = 1 << 31;

/// Records `slots` for the calling thread, with no other between them. Only inside the shelter.
pub(crate) fn record(slots: &[Slot]) {
    if let Some(thread) = threads::current() {
        thread.push(slots);
        thread.process.ending.limit_backlog(thread.process);
    }
}

/// Serves one thread after another, so that memory grows only with those that live at once.
pub(crate) struct Thread {
    pub(crate) process: &'static Process,
    cursor_page: Mapping,
    state: Lock<State>,
}

struct State {
    buffer: Buffer,
    /// That of the live file which holds the buffer.
    generation: u32,
    owner: Owner,
    packer: Packer,
    sieve: Sieve,
    watch: Watch,
    last_append: u64,
}

#[derive(Default)]
struct Owner {
    record: records::Thread,
    stack: OwnStack,
    has_fixed_name: bool,
}

/// Notes the sites that the packer meets for the first time, and what muting needs to know.
#[derive(Default)]
struct Watch {
    seen: Vec<u64>,
    new_sites: Vec<SiteId>,
    muting: Option<muting::Watch>,
}

impl Watch {
    fn join_muting(&mut self, process: &'static Process) {
        self.muting = self.muting.take().or_else(|| muting::Watch::new(process));
    }
}

impl Watcher for Watch {
    #[inline]
    fn uses(&mut self, site: SiteId) {
        let (word, bit) = (site as usize / 64, 1 << (site % 64));
        if self.seen.get(word).is_none_or(|bits| bits & bit == 0) {
            std::hint::cold_path();
            self.seen.resize(self.seen.len().max(word + 1), 0);
            self.seen[word] |= bit;
            self.new_sites.push(site);
        }
    }

    #[inline]
    fn follows_calls(&self) -> bool {
        self.muting.is_some()
    }

    #[inline]
    fn admits(&mut self, site: SiteId) -> bool {
        if let Some(muting) = &mut self.muting {
            muting.entered(site);
        }
        true
    }

    #[inline]
    fn returned(&mut self, site: SiteId, ticks: u64) {
        if let Some(muting) = &mut self.muting {
            muting.returned(site, ticks);
        }
    }

    #[inline]
    fn muted_after(&mut self, site: SiteId, start: u64) -> Option<u64> {
        self.muting.as_ref()?.muted_after(site, start)
    }
}

impl Thread {
    /// One that serves no thread yet.
    pub(crate) fn new(process: &'static Process) -> Option<Box<Self>> {
        let cursor_page = Mapping::anonymous(PAGE).ok()?;
        // Where the kernel cannot, `wiped` has a fallback.
        let _ = mapping::wipe_on_fork(cursor_page.start(), PAGE);
        let state = State {
            generation: process.generation(),
            buffer: process.new_buffer()?,
            owner: Owner::default(),
            packer: Packer::new(0, OwnStack::default(), 0),
            sieve: Sieve::new(&process.session.settings),
            watch: Watch::default(),
            last_append: clock::now(),
        };
        let mut thread = Box::new(Self { process, cursor_page, state: Lock::new(state) });
        let address = &raw mut *thread;
        thread.cursor().thread.store(address, Ordering::Relaxed);
        Some(thread)
    }

    pub(crate) fn cursor(&self) -> &Cursor {
        // SAFETY: the page is aligned, and all zeros is a valid cursor.
        unsafe { &*self.cursor_page.start().cast() }
    }

    /// Starts to serve the calling thread, whose first event is no earlier than `start`.
    pub(crate) fn serve(&self, index: u32, tid: u32, start: u64) {
        let state = &mut *self.state.lock();
        let stack = own_stack::find();
        state.owner = Owner {
            record: records::Thread { index, tid, name: own_name() },
            stack,
            has_fixed_name: false,
        };
        state.packer = Packer::new(index, stack, start);
        state.buffer.assign(self.cursor(), index, stack, 0);
        self.replace_buffer_if_due(state);
        self.keep_owner(state);
        // SAFETY: the call only reads the thread pointer.
        let handle = unsafe { libc::pthread_self() };
        self.keep_record(state, &records::ThreadHandle { thread: index, handle });
        state.sieve = Sieve::new(&self.process.session.settings);
        if switches::settle_thread() {
            state.buffer.push(self.cursor(), Slot::new(Kind::Pause, 0, start, 0));
        }
    }

    pub(crate) fn index(&self) -> u32 {
        self.state.lock().owner.record.index
    }

    /// Only for the thread that is served.
    pub(crate) fn push(&self, slots: &[Slot]) {
        let state = &mut *self.state.lock();
        if state.generation != self.process.generation() {
            components::unobserved(|| self.drain(state));
        }
        for &slot in slots {
            if !state.buffer.push(self.cursor(), slot) {
                components::unobserved(|| self.drain(state));
                state.buffer.push(self.cursor(), slot);
            }
        }
    }

    /// Puts a record among the served thread's blocks, which takes no system call.
    pub(crate) fn keep_for_process(&self, record: &impl Record) {
        self.keep_record(&mut self.state.lock(), record);
    }

    /// The served thread is exiting. Destructors that run later are still recorded.
    pub(crate) fn note_exit(&self) {
        self.push(&[Slot::new(Kind::End, 0, clock::now(), 0)]);
        self.rename(&mut self.state.lock(), own_name());
    }

    /// From any thread.
    pub(crate) fn set_name(&self, name: String) {
        self.rename(&mut self.state.lock(), name);
    }

    /// Gives it a name that the kernel's does not replace.
    pub(crate) fn fix_name(&self, name: String) {
        let state = &mut *self.state.lock();
        state.owner.has_fixed_name = false;
        self.rename(state, name);
        state.owner.has_fixed_name = true;
    }

    /// Packs what is left of a thread that is gone.
    pub(crate) fn release(&self) {
        let state = &mut *self.state.lock();
        self.pack_all(state);
        self.close_open_calls(state);
        state.buffer.mark_packed(0, state.packer.sequence());
    }

    /// Brings the recording up to date, from any thread. The served one may go on meanwhile.
    pub(crate) fn flush(&self, name: Option<String>) {
        let state = &mut *self.state.lock();
        let (mut slots, end) = state.buffer.copy_unpacked(self.cursor());
        slots.extend(crate::wrappers::openmp::overdue_ends(state.owner.record.tid));
        if self.process.muter.has_begun() {
            state.watch.join_muting(self.process);
        }
        if !self.process.takes_events() {
            self.close_open_calls(state);
        } else if !slots.is_empty() {
            let block = state.sieve.pack(&mut state.packer, &slots, &mut state.watch);
            self.keep(&mut state.buffer, &mut state.watch, block);
        }
        state.buffer.mark_packed(end, state.packer.sequence());
        name.into_iter().for_each(|name| self.rename(state, name));
        self.append_blocks(&mut state.buffer);
    }

    fn drain(&self, state: &mut State) {
        self.pack_all(state);
        let now = clock::now();
        if now.wrapping_sub(state.last_append) > LONGEST_WAIT_TICKS && self.process.takes_events() {
            state.last_append = now;
            self.rename(state, own_name());
            self.keep_record(state, &clock::read());
            self.append_blocks(&mut state.buffer);
        }
        self.replace_buffer_if_due(state);
    }

    fn pack_all(&self, state: &mut State) {
        let slots = state.buffer.unpacked(self.cursor());
        if !self.process.takes_events() {
            self.close_open_calls(state);
            self.process.stop_recording();
        } else if !slots.is_empty() {
            state.watch.join_muting(self.process);
            let block = state.sieve.pack(&mut state.packer, slots, &mut state.watch);
            self.keep(&mut state.buffer, &mut state.watch, block);
            if let Some(muting) = &mut state.watch.muting {
                muting.review(&state.packer);
            }
        }
        state.buffer.clear(self.cursor(), state.packer.sequence());
    }

    /// Ends them at the last event. Left open, they would seem to last until the process ends.
    fn close_open_calls(&self, state: &mut State) {
        if state.packer.open_sites().next().is_some() {
            let end = Slot::new(Kind::End, 0, state.packer.now(), 0);
            let block = state.packer.pack(&[end], &mut state.watch);
            self.keep(&mut state.buffer, &mut state.watch, block);
        }
    }

    /// Puts blocks where a kill cannot lose them, after the names of their sites.
    fn keep(&self, buffer: &mut Buffer, watch: &mut Watch, blocks: &[u8]) {
        if !watch.new_sites.is_empty() {
            self.process.describe(watch.new_sites.drain(..));
        }
        if !buffer.keep(blocks) {
            self.append_blocks(buffer);
            if !buffer.keep(blocks) {
                self.process.append(blocks);
            }
        }
    }

    fn keep_record(&self, state: &mut State, record: &impl Record) {
        let mut block = Vec::new();
        record.append_block(&mut block);
        self.keep(&mut state.buffer, &mut state.watch, &block);
    }

    fn keep_owner(&self, state: &mut State) {
        let record = state.owner.record.clone();
        self.keep_record(state, &record);
    }

    fn rename(&self, state: &mut State, name: String) {
        if !state.owner.has_fixed_name && name != state.owner.record.name {
            state.owner.record.name = name;
            self.keep_owner(state);
        }
    }

    fn append_blocks(&self, buffer: &mut Buffer) {
        self.process.append(buffer.blocks());
        buffer.forget_blocks();
    }

    /// The buffer must hold no unpacked slot.
    fn replace_buffer_if_due(&self, state: &mut State) {
        let generation = self.process.generation();
        let is_stale = std::mem::replace(&mut state.generation, generation) != generation;
        if (is_stale || state.buffer.is_worn_out())
            && let Some(mut buffer) = self.process.new_buffer()
        {
            self.append_blocks(&mut state.buffer);
            let Owner { record, stack, .. } = &state.owner;
            buffer.assign(self.cursor(), record.index, *stack, state.packer.sequence());
            std::mem::replace(&mut state.buffer, buffer).retire();
        }
    }
}

pub(crate) fn own_name() -> String {
    rustix::thread::name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

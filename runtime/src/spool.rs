//! Keeps samples or activities in a buffer of the live file, where a kill cannot lose them.

use std::sync::atomic::Ordering;

use rocprof_sys_recording::records::Record;
use rocprof_sys_recording::samples;

use crate::buffer::Buffer;
use crate::process::Process;

/// Of the room for slots. As a block, this much fits among the waiting ones.
const ROOM: usize = 120 << 10;

pub(crate) struct Spool {
    process: &'static Process,
    buffer: Buffer,
    /// That of the live file which holds the buffer.
    generation: u32,
    thread: u32,
    sequence: u64,
    length: usize,
}

impl Spool {
    pub(crate) fn new(process: &'static Process) -> Option<Self> {
        let (generation, buffer) = (process.generation(), process.new_buffer()?);
        Some(Self { process, buffer, generation, thread: 0, sequence: 0, length: 0 })
    }

    /// Gives it to another thread, or to [`samples::OF_DEVICES`].
    pub(crate) fn assign(&mut self, thread: u32) {
        self.close_block();
        (self.thread, self.sequence) = (thread, 0);
        self.publish();
    }

    #[inline]
    fn publish(&self) {
        let header = self.buffer.header();
        header.sampled_thread.store(self.thread, Ordering::Release);
        header.samples.store(self.sequence << 32 | self.length as u64, Ordering::Release);
    }

    /// Whether the next item is the first of a block, which is read by itself.
    #[inline]
    pub(crate) fn starts_block(&self) -> bool {
        self.length == 0
    }

    /// Adds the item that `put` writes and gives the length of. Safe in a handler. False if there is
    /// no room.
    #[inline]
    pub(crate) fn push(&mut self, put: impl FnOnce(&mut [u8]) -> Option<usize>) -> bool {
        let Some(length) = put(&mut self.buffer.room_of_slots()[self.length..ROOM]) else {
            return false;
        };
        self.length += length;
        self.publish();
        true
    }

    pub(crate) fn is_filling_up(&self) -> bool {
        self.length > ROOM / 3
    }

    /// Whether its buffer lies in a live file that is gone. A drain replaces it.
    pub(crate) fn is_stale(&self) -> bool {
        self.generation != self.process.generation()
    }

    pub(crate) fn keep_record(&mut self, record: &impl Record) {
        let mut block = Vec::new();
        record.append_block(&mut block);
        self.keep(&block);
    }

    pub(crate) fn keep(&mut self, block: &[u8]) {
        if !self.buffer.keep(block) {
            self.append_waiting();
            if !self.buffer.keep(block) {
                self.process.append(block);
            }
        }
    }

    fn close_block(&mut self) {
        if self.length > 0 {
            let (mut block, bytes) = (Vec::new(), &self.buffer.room_of_slots()[..self.length]);
            samples::append_block(self.thread, self.sequence, bytes, &mut block);
            self.keep(&block);
            (self.sequence, self.length) = (self.sequence + 1, 0);
            self.publish();
        }
    }

    fn append_waiting(&mut self) {
        self.process.append(self.buffer.blocks());
        self.buffer.forget_blocks();
    }

    /// Appends everything to the recording.
    pub(crate) fn drain(&mut self) {
        self.close_block();
        self.append_waiting();
        let generation = self.process.generation();
        if std::mem::replace(&mut self.generation, generation) != generation
            && let Some(buffer) = self.process.new_buffer()
        {
            self.buffer = buffer;
        }
    }
}

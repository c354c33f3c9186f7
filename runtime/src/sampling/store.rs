//! Keeps a thread's samples in a buffer of the live file, where a kill cannot lose them.

use std::sync::atomic::Ordering;

use rocprof_sys_recording::records::Record;
use rocprof_sys_recording::samples::{self, Codec, Sample};

use crate::buffer::Buffer;
use crate::process::Process;

/// Of the room for slots. As a block, this much fits among the waiting ones.
const ROOM: usize = 120 << 10;

pub(super) struct Store {
    process: &'static Process,
    buffer: Buffer,
    /// That of the live file which holds the buffer.
    generation: u32,
    codec: Codec,
    thread: u32,
    sequence: u64,
    length: usize,
}

impl Store {
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        let (generation, buffer, codec) =
            (process.generation(), process.new_buffer()?, Codec::default());
        Some(Self { process, buffer, generation, codec, thread: 0, sequence: 0, length: 0 })
    }

    /// Gives the store to another thread.
    pub(super) fn assign(&mut self, thread: u32) {
        self.close_block();
        (self.thread, self.sequence) = (thread, 0);
        self.publish();
    }

    fn publish(&self) {
        let header = self.buffer.header();
        header.sampled_thread.store(self.thread, Ordering::Release);
        header.samples.store(self.sequence << 32 | self.length as u64, Ordering::Release);
    }

    /// Safe in the handler. False if there is no room.
    pub(super) fn push(&mut self, sample: &Sample<'_>) -> bool {
        let out = &mut self.buffer.room_of_slots()[self.length..ROOM];
        let Some(length) = self.codec.put(sample, out) else { return false };
        self.length += length;
        self.publish();
        true
    }

    pub(super) fn is_filling_up(&self) -> bool {
        self.length > ROOM / 3
    }

    pub(super) fn keep_record(&mut self, record: &impl Record) {
        let mut block = Vec::new();
        record.append_block(&mut block);
        self.keep(&block);
    }

    fn keep(&mut self, block: &[u8]) {
        if !self.buffer.keep(block) {
            self.append_waiting();
            self.buffer.keep(block);
        }
    }

    fn close_block(&mut self) {
        if self.length > 0 {
            let (mut block, bytes) = (Vec::new(), &self.buffer.room_of_slots()[..self.length]);
            samples::append_block(self.thread, self.sequence, bytes, &mut block);
            self.keep(&block);
            (self.sequence, self.length) = (self.sequence + 1, 0);
            self.codec.reset();
            self.publish();
        }
    }

    fn append_waiting(&mut self) {
        self.process.append(self.buffer.blocks());
        self.buffer.forget_blocks();
    }

    /// Appends everything to the recording.
    pub(super) fn drain(&mut self) {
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

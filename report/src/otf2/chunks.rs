//! Every file but the anchor is a row of chunks of one size, and no record crosses from one to the next.

use std::io::{self, Write};

use super::records::{Field, put_record};
use super::schema::frame;

/// The least that readers accept. They hold a chunk of each location in memory.
pub const SMALLEST_CHUNK: usize = 1 << 18;
pub const LARGEST_CHUNK: usize = 1 << 24;
/// A header has the numbers of its chunk's first and last event, which readers seek by.
const LAST_EVENT: std::ops::Range<usize> = 10..18;
/// The end of the file needs a byte. Readers miscount the chunks if the last is full, so one stays free.
const SPARE_BYTES: usize = 2;
const TIME_BYTES: usize = 9;
/// A code and a number.
const SHORT_RECORD_BYTES: usize = 10;

/// After a failure it writes nothing more, and [`Chunks::finish`] tells.
pub struct Chunks<W> {
    file: W,
    size: usize,
    chunk: Vec<u8>,
    events: u64,
    written: io::Result<u64>,
}

impl<W: Write> Chunks<W> {
    pub fn new(file: W, size: usize) -> Self {
        let mut this = Self { file, size, chunk: Vec::new(), events: 0, written: Ok(0) };
        this.begin_chunk();
        this
    }

    /// Adds a record that is no event.
    pub fn add(&mut self, record: &[u8]) {
        self.make_room(record.len());
        self.chunk.extend_from_slice(record);
    }

    /// Whether that took a new chunk.
    #[inline(always)]
    fn make_room(&mut self, bytes: usize) -> bool {
        let is_full = self.chunk.len() + bytes + SPARE_BYTES > self.size;
        if is_full {
            self.next_chunk(bytes);
        }
        is_full
    }

    #[cold]
    fn next_chunk(&mut self, needed: usize) {
        if LAST_EVENT.end + needed + SPARE_BYTES > self.size {
            self.written = Err(io::Error::other("a record is larger than OTF2 allows"));
        }
        self.chunk.resize(self.size, frame::END_OF_CHUNK);
        self.end_chunk();
        self.begin_chunk();
    }

    fn begin_chunk(&mut self) {
        self.chunk.clear();
        self.chunk.extend([frame::CHUNK, frame::LITTLE_ENDIAN]);
        self.chunk.extend([self.events + 1, 0].map(u64::to_le_bytes).as_flattened());
    }

    fn end_chunk(&mut self) {
        self.chunk[LAST_EVENT].copy_from_slice(&self.events.to_le_bytes());
        if let Ok(bytes) = self.written {
            let length = self.chunk.len() as u64;
            self.written = self.file.write_all(&self.chunk).map(|()| bytes + length);
        }
    }

    /// Gives the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        self.chunk.push(frame::END_OF_FILE);
        self.end_chunk();
        self.written
    }
}

/// The events of one location. One that is earlier than the last gets the last one's time.
pub struct Events<W> {
    chunks: Chunks<W>,
    time: u64,
    encoded: Vec<u8>,
}

impl<W: Write> Events<W> {
    /// No event is earlier than `start`.
    pub fn new(file: W, start: u64) -> Self {
        let mut chunks = Chunks::new(file, SMALLEST_CHUNK);
        chunks.chunk.reserve(SMALLEST_CHUNK);
        Self { chunks, time: start, encoded: Vec::new() }
    }

    /// A time is written where it changes, and at the start of a chunk.
    #[inline(always)]
    fn begin_event(&mut self, time: u64, bytes: usize) {
        let is_first = self.chunks.make_room(TIME_BYTES + bytes) || self.chunks.events == 0;
        if time > self.time || is_first {
            self.time = self.time.max(time);
            let mut stamp = [frame::TIME; TIME_BYTES];
            stamp[1..].copy_from_slice(&self.time.to_le_bytes());
            self.chunks.chunk.extend_from_slice(&stamp);
        }
        self.chunks.events += 1;
    }

    /// Enters or leaves a region.
    #[inline(always)]
    pub fn step(&mut self, time: u64, code: u8, region: u32) {
        self.begin_event(time, SHORT_RECORD_BYTES);
        (code, region).put(&mut self.chunks.chunk);
    }

    /// The same, with `count` attributes.
    pub fn step_with(&mut self, time: u64, code: u8, region: u32, count: u32, list: impl Field) {
        self.encode(time, |out| {
            put_record(frame::ATTRIBUTES, (count, list), out);
            (code, region).put(out);
        });
    }

    pub fn add(&mut self, time: u64, code: u8, fields: impl Field) {
        self.encode(time, |out| put_record(code, fields, out));
    }

    fn encode(&mut self, time: u64, fill: impl FnOnce(&mut Vec<u8>)) {
        let mut encoded = std::mem::take(&mut self.encoded);
        encoded.clear();
        fill(&mut encoded);
        self.add_encoded(time, &encoded);
        self.encoded = encoded;
    }

    #[inline]
    pub fn add_encoded(&mut self, time: u64, record: &[u8]) {
        self.begin_event(time, record.len());
        self.chunks.chunk.extend_from_slice(record);
    }

    /// That of the last event.
    pub fn time(&self) -> u64 {
        self.time
    }

    /// Gives the number of events and the size of the file.
    pub fn finish(self) -> io::Result<(u64, u64)> {
        let events = self.chunks.events;
        Ok((events, self.chunks.finish()?))
    }
}

#[cfg(test)]
mod tests;

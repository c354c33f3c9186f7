//! Sampled call stacks: blocks of kind [`SAMPLES`], each of one thread and readable by itself.
//!
//! A sample is a byte of flags and LEB128 numbers: the ticks since the sample before it, `wall_ns`,
//! `cpu_ns`, how many outer frames it shares with that sample, how many follow, those frames, and, if
//! flagged, the number of values and the values. Frames and values are zigzag differences: a frame from
//! its caller, a value from that of the last sample that had values.

mod mapped_files;

pub use mapped_files::{FileIdentity, MappedFile, MappedFiles};

use crate::block::{ACTIVITIES, HEADER_LENGTH, Header, SAMPLES};
use crate::reader::Recording;
use crate::wire::{Field, LONGEST_NUMBER, choice, difference, record, sum};

/// A deeper stack keeps its innermost frames, and is not whole.
pub const MOST_FRAMES: usize = 2048;
/// The most counter values that a sample has.
pub const MOST_VALUES: usize = 32;
/// In place of a thread: the bytes are [`crate::devices::Activity`]s, which take the same way.
pub const OF_DEVICES: u32 = u32::MAX;

const TRIGGER_MASK: u8 = 3;
const WHOLE: u8 = 4;
const BLOCKED: u8 = 8;
const HAS_VALUES: u8 = 16;

choice! {
    /// What caused a sample.
    Trigger {
        /// The thread used a period of CPU time.
        CpuTime = 0,
        /// A period of real time passed.
        RealTime = 1,
        /// A counter of the thread overflowed.
        Overflow = 2,
    }
}

impl Trigger {
    /// All of them, by number.
    pub const ALL: [Self; 3] = [Self::CpuTime, Self::RealTime, Self::Overflow];
}

record! {
    /// A trigger that was in use.
    Sampler {
        /// Which.
        trigger: Trigger,
        /// What was asked for between two samples: nanoseconds, or events of the counter.
        period: u64,
        /// The name of the counter; empty for a timer.
        event: String,
    }
}

/// One look at a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample<'a> {
    /// What caused it.
    pub trigger: Trigger,
    /// When, by the clock of the events.
    pub time: u64,
    /// The real time that it stands for: since the thread's last sample with this trigger.
    pub wall_ns: u64,
    /// The CPU time of the thread that it stands for.
    pub cpu_ns: u64,
    /// Whether `frames` begins with the thread's first frame.
    pub is_whole: bool,
    /// Whether the thread was asleep in the kernel.
    pub is_blocked: bool,
    /// Outermost first. Each is an address inside the instruction that was running, so for a caller
    /// it is one less than the return address.
    pub frames: &'a [u64],
    /// The running totals of the thread's counters; empty if they were not read.
    pub values: &'a [u64],
}

/// What the next sample of a block is stored relative to. Writing allocates nothing.
#[derive(Debug)]
pub struct Codec {
    time: u64,
    frames: Vec<u64>,
    values: [u64; MOST_VALUES],
}

impl Default for Codec {
    fn default() -> Self {
        Self { time: 0, frames: Vec::with_capacity(MOST_FRAMES), values: [0; MOST_VALUES] }
    }
}

impl Codec {
    /// Starts a new block.
    pub fn reset(&mut self) {
        self.time = 0;
        self.frames.clear();
        self.values = [0; MOST_VALUES];
    }

    /// Writes `sample` to the front of `out` and returns its length. `None`, with nothing changed, if
    /// it might not fit or is past the limits.
    pub fn put(&mut self, sample: &Sample<'_>, out: &mut [u8]) -> Option<usize> {
        let shared = self.frames.iter().zip(sample.frames).take_while(|(a, b)| a == b).count();
        let (new, values) = (&sample.frames[shared..], sample.values);
        if sample.frames.len() > MOST_FRAMES
            || values.len() > MOST_VALUES
            || out.len() < LONGEST_NUMBER * (7 + new.len() + values.len())
        {
            return None;
        }
        let mut length = 0;
        let mut put = |mut number: u64| {
            while number >= 0x80 {
                out[length] = number as u8 | 0x80;
                (length, number) = (length + 1, number >> 7);
            }
            out[length] = number as u8;
            length += 1;
        };
        let flags = sample.trigger as u8
            | (WHOLE * u8::from(sample.is_whole))
            | (BLOCKED * u8::from(sample.is_blocked))
            | (HAS_VALUES * u8::from(!values.is_empty()));
        let ticks = sample.time.wrapping_sub(std::mem::replace(&mut self.time, sample.time));
        [flags.into(), ticks, sample.wall_ns, sample.cpu_ns, shared as u64, new.len() as u64]
            .into_iter()
            .for_each(&mut put);
        self.frames.truncate(shared);
        for &frame in new {
            put(difference(frame, self.frames.last().copied().unwrap_or(0)));
            self.frames.push(frame);
        }
        if !values.is_empty() {
            put(values.len() as u64);
        }
        for (&value, last) in values.iter().zip(&mut self.values) {
            put(difference(value, std::mem::replace(last, value)));
        }
        Some(length)
    }

    /// Takes one sample from the front of `input`; `None` if it is malformed.
    fn take(&mut self, input: &mut &[u8]) -> Option<Sample<'_>> {
        let mut take = || u64::take(input);
        let flags = take()? as u8;
        self.time = self.time.wrapping_add(take()?);
        let (wall_ns, cpu_ns, shared, new) = (take()?, take()?, take()?, take()?);
        if shared > self.frames.len() as u64 || new > MOST_FRAMES as u64 - shared {
            return None;
        }
        self.frames.truncate(shared as usize);
        for _ in 0..new {
            self.frames.push(sum(self.frames.last().copied().unwrap_or(0), take()?));
        }
        let count = if flags & HAS_VALUES == 0 { 0 } else { take()? };
        let values = self.values.get_mut(..count as usize)?;
        for value in values.iter_mut() {
            *value = sum(*value, take()?);
        }
        Some(Sample {
            trigger: *Trigger::ALL.get(usize::from(flags & TRIGGER_MASK))?,
            time: self.time,
            wall_ns,
            cpu_ns,
            is_whole: flags & WHOLE != 0,
            is_blocked: flags & BLOCKED != 0,
            frames: &self.frames,
            values,
        })
    }
}

/// Appends a block of what a [`Codec`] wrote. `sequence` counts the thread's earlier ones.
pub fn append_block(thread: u32, sequence: u64, samples: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + HEADER_LENGTH, 0);
    out.extend_from_slice(samples);
    let kind = if thread == OF_DEVICES { ACTIVITIES } else { SAMPLES };
    Header { kind, thread, sequence, ..Header::default() }.seal(&mut out[start..]);
}

impl Recording {
    /// The indices of the threads that have samples.
    pub fn sampled_threads(&self) -> impl Iterator<Item = u32> {
        self.samples.keys().copied()
    }

    /// Shows `visit` the samples of a thread in order, with one block in memory at a time.
    pub fn replay_samples(&self, thread: u32, visit: impl FnMut(&Sample<'_>)) {
        self.replay_sample_blocks(thread, 0..self.sample_blocks(thread), visit);
    }

    /// How many blocks the samples of a thread are in.
    pub fn sample_blocks(&self, thread: u32) -> usize {
        self.samples.get(&thread).map_or(0, Vec::len)
    }

    /// Replays some of those.
    pub fn replay_sample_blocks(
        &self,
        thread: u32,
        blocks: std::ops::Range<usize>,
        mut visit: impl FnMut(&Sample<'_>),
    ) {
        let (mut codec, mut buffer) = (Codec::default(), Vec::new());
        for stored in
            self.samples.get(&thread).and_then(|all| all.get(blocks)).into_iter().flatten()
        {
            codec.reset();
            let is_intact = self.payload(stored, &mut buffer).and_then(|mut input| {
                while !input.is_empty() {
                    visit(&codec.take(&mut input)?);
                }
                Some(())
            });
            if is_intact.is_none() {
                self.note_damage(stored.block.damage());
            }
        }
    }

    /// The time of the last sample of any thread.
    pub fn last_sample_time(&self) -> Option<u64> {
        let mut last = None;
        for thread in self.sampled_threads() {
            self.replay_samples(thread, |sample| last = last.max(Some(sample.time)));
        }
        last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_read_back_as_they_were_written() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut number = || random.u64(..) >> random.u32(..64);
        let (mut writer, mut reader) = (Codec::default(), Codec::default());
        let (mut frames, mut out) = (Vec::new(), [0; 1024]);
        for _ in 0..2000 {
            frames.truncate(number() as usize % 40);
            frames.extend((0..number() % 20).map(|_| number()));
            let values: Vec<_> = (0..number() % 4).map(|_| number()).collect();
            let sample = Sample {
                trigger: Trigger::ALL[number() as usize % 3],
                time: number(),
                wall_ns: number(),
                cpu_ns: number(),
                is_whole: number() % 2 == 0,
                is_blocked: number() % 2 == 0,
                frames: &frames,
                values: &values,
            };
            assert_eq!(writer.put(&sample, &mut out[..8]), None);
            let length = writer.put(&sample, &mut out).unwrap();
            let mut input = &out[..length];
            assert_eq!(reader.take(&mut input), Some(sample));
            assert!(input.is_empty());
        }
    }

    #[test]
    fn a_repeated_stack_takes_no_room_and_a_cut_block_is_damage() {
        let frames: Vec<_> = (0..100).map(|depth| 0x5555_0000_0000 + depth * 999).collect();
        let sample = Sample { frames: &frames, ..Sample::default() };
        let (mut codec, mut out) = (Codec::default(), [0; 2048]);
        let first = codec.put(&sample, &mut out).unwrap();
        assert_eq!(codec.put(&sample, &mut out[first..]), Some(6));

        let mut blocks = Vec::new();
        append_block(3, 0, &out[..first + 6], &mut blocks);
        append_block(3, 1, &out[..first + 5], &mut blocks);
        let mut recording = Recording::default();
        recording.add_blocks(blocks);
        let mut read = Vec::new();
        recording.replay_samples(3, |sample| read.push(sample.frames.to_vec()));
        assert_eq!(read, [&frames[..]; 3]);
        assert_eq!(recording.damage().len(), 1);
    }
}

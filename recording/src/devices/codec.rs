//! Blocks of kind [`crate::block::ACTIVITIES`], each readable by itself.
//!
//! An activity is a byte for its kind, a mask of the numbers that differ from those of the last
//! activity of that kind, and their zigzag differences, all as LEB128. A reader steps over kinds and
//! numbers that it does not know.

use super::activity::{Activity, NUMBERS};
use super::clocks::DeviceClocks;
use crate::reader::Recording;
use crate::wire::{Field, LONGEST_NUMBER, difference, put_number, sum};

const KINDS: usize = 6;

/// What the next activity of a block is stored relative to. Writing allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Codec {
    last: [[u64; NUMBERS]; KINDS],
}

impl Codec {
    /// The room that [`Codec::put`] asks for.
    pub const ROOM: usize = LONGEST_NUMBER * (NUMBERS + 2);

    /// Writes `activity` to the front of `out` and returns its length. `None`, with nothing changed,
    /// if it might not fit.
    #[inline]
    pub fn put(&mut self, activity: &Activity, out: &mut [u8]) -> Option<usize> {
        let out = out.get_mut(..Self::ROOM)?;
        let (code, row) = activity.row();
        let last = &mut self.last[usize::from(code)];
        let mut mask = (0..NUMBERS).fold(0, |mask, at| mask | u64::from(row[at] != last[at]) << at);
        out[0] = code;
        let mut length = 1 + put_number(mask, &mut out[1..]);
        while mask != 0 {
            let at = mask.trailing_zeros() as usize;
            length += put_number(difference(row[at], last[at]), &mut out[length..]);
            last[at] = row[at];
            mask &= mask - 1;
        }
        Some(length)
    }

    /// Takes one activity from the front of `input`. `None` if it is malformed, and `Some(None)` if
    /// it is of a later release.
    #[inline]
    pub fn take(&mut self, input: &mut &[u8]) -> Option<Option<Activity>> {
        let (code, mut mask) = <(u8, u64)>::take(input)?;
        let mut row = self.last.get_mut(usize::from(code));
        while mask != 0 {
            let (at, step) = (mask.trailing_zeros() as usize, u64::take(input)?);
            if let Some(number) = row.as_mut().and_then(|row| row.get_mut(at)) {
                *number = sum(*number, step);
            }
            mask &= mask - 1;
        }
        Some(row.and_then(|row| Activity::of_row(code, row)))
    }
}

impl Recording {
    /// Whether any device did anything.
    pub fn has_activities(&self) -> bool {
        !self.activities.is_empty()
    }

    /// Shows `visit` the activities in the order in which they were recorded, with one block in memory
    /// at a time. Their times are by the clock of the events.
    pub fn replay_activities(&self, mut visit: impl FnMut(&Activity)) {
        let (clocks, mut buffer) = (DeviceClocks::of(self), Vec::new());
        for stored in &self.activities {
            let mut codec = Codec::default();
            let is_intact = self.payload(stored, &mut buffer).and_then(|mut input| {
                while !input.is_empty() {
                    codec.take(&mut input)?.inspect(|activity| visit(&clocks.in_ticks(activity)));
                }
                Some(())
            });
            if is_intact.is_none() {
                self.note_damage(stored.block.damage());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Dispatch, MemoryAction, MemoryLevel, TICKS, Transfer, Work};
    use super::*;
    use crate::samples::{OF_DEVICES, append_block};

    fn any_activity(random: &mut fastrand::Rng) -> Activity {
        let [a, b, c, d, e, f] = [(); 6].map(|()| random.u64(..) >> random.u32(..64));
        let [name, x, y, z] = [(); 4].map(|()| random.u32(..) >> random.u32(..32));
        let [from, to] = [x, y].map(|id| random.bool().then_some(id));
        let transfer = Transfer { name, from, to, from_address: a, to_address: b, bytes: c };
        let (action, level) = (MemoryAction::Reclaim, MemoryLevel::Virtual);
        let (grid, group) = ([a, b, c], [x, y, z]);
        let all = [
            Work::Kernel(Dispatch {
                kernel: name,
                number: d,
                grid,
                group,
                private_bytes: y,
                group_bytes: x,
            }),
            Work::Copy(transfer),
            Work::Migration(transfer),
            Work::Command { name, bytes: a },
            Work::Memory { name, action, level, address: a, bytes: b },
            Work::Counter { counter: x, kernel: y, dispatch: a, value: b as f64 / 8.0 },
        ];
        let (start, end, work) = (e.min(f), e.max(f), all[random.usize(..KINDS)]);
        Activity { lane: z, stream: to, clock: x, start, end, tid: y, correlation: d, work }
    }

    #[test]
    fn activities_read_back_as_they_were_written() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut writer, mut reader, mut out) = (Codec::default(), Codec::default(), [0; 256]);
        for _ in 0..5000 {
            let activity = any_activity(&mut random);
            assert_eq!(writer.put(&activity, &mut out[..8]), None);
            let length = writer.put(&activity, &mut out).unwrap();
            let mut input = &out[..length];
            assert_eq!(reader.take(&mut input), Some(Some(activity)));
            assert!(input.is_empty());
        }
    }

    #[test]
    fn a_repeat_is_short_a_later_kind_is_skipped_and_a_cut_block_is_damage() {
        let first = Activity { clock: TICKS, ..any_activity(&mut fastrand::Rng::with_seed(1)) };
        let second = Activity { correlation: first.correlation ^ 1, ..first };
        let (mut codec, mut out) = (Codec::default(), [0; 512]);
        let length = codec.put(&first, &mut out).unwrap();
        assert_eq!(codec.put(&second, &mut out[length..]), Some(3));

        let mut blocks = Vec::new();
        append_block(OF_DEVICES, 0, &[&[99, 3, 1, 1], &out[..length + 3]].concat(), &mut blocks);
        append_block(OF_DEVICES, 1, &out[..length + 2], &mut blocks);
        let (mut recording, mut read) = (Recording::default(), Vec::new());
        recording.add_blocks(blocks);
        recording.replay_activities(|activity| read.push(*activity));
        assert_eq!(read, [first, second, first]);
        assert_eq!((recording.damage().len(), recording.threads().count()), (1, 0));
    }
}

//! Decodes the new code afresh, and checks that everything that leads into it leads to the start of
//! an instruction.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind};
use rayon::prelude::*;

use super::Verdict;

/// Roughly how many bytes one task decodes.
const BATCH: u64 = 64 << 10;

/// A decoded range of the new code.
struct Batch {
    start: u64,
    /// A bit for each byte that starts an instruction.
    starts: Vec<u64>,
    /// The targets of its branches that lie in other batches.
    leads_to: Vec<u64>,
}

impl Batch {
    fn decode(text: &[u8], whole: &Range<u64>, range: Range<u64>) -> Result<Self, String> {
        let bytes = &text[(range.start - whole.start) as usize..(range.end - whole.start) as usize];
        let mut starts = vec![0; bytes.len().div_ceil(64)];
        let mut targets = Vec::new();
        let mut decoder = Decoder::with_ip(64, bytes, range.start, DecoderOptions::NONE);
        let mut instruction = Instruction::default();
        while decoder.can_decode() {
            starts[decoder.position() / 64] |= 1 << (decoder.position() % 64);
            decoder.decode_out(&mut instruction);
            if instruction.is_invalid() {
                return Err(format!("the new code at {:#x} cannot be decoded", instruction.ip()));
            }
            if instruction.op0_kind() == OpKind::NearBranch64 {
                targets.push(instruction.near_branch64());
            }
        }
        let mut batch = Self { start: range.start, starts, leads_to: Vec::new() };
        for target in targets.into_iter().filter(|target| whole.contains(target)) {
            match range.contains(&target) {
                true => batch.check(target)?,
                false => batch.leads_to.push(target),
            }
        }
        Ok(batch)
    }

    fn check(&self, target: u64) -> Verdict {
        let offset = (target - self.start) as usize;
        match self.starts[offset / 64] >> (offset % 64) & 1 {
            0 => Err(format!("a branch leads into the middle of the instruction at {target:#x}")),
            _ => Ok(()),
        }
    }
}

/// Checks `text`, which lies at `address`. `functions` are sorted addresses where decoding may
/// begin, and `entries` those that other code or tables lead to. Either may lie outside `text`.
pub(super) fn check(
    text: &[u8],
    address: u64,
    functions: impl Iterator<Item = u64>,
    entries: &[u64],
) -> Verdict {
    let whole = address..address + text.len() as u64;
    let mut bounds = vec![whole.start];
    for function in functions.filter(|function| whole.contains(function)) {
        if function >= bounds[bounds.len() - 1] + BATCH {
            bounds.push(function);
        }
    }
    bounds.push(whole.end);
    let batches = bounds.par_windows(2).map(|ends| Batch::decode(text, &whole, ends[0]..ends[1]));
    let batches = batches.collect::<Result<Vec<_>, _>>()?;

    let check =
        |&target: &u64| batches[bounds.partition_point(|&it| it <= target) - 1].check(target);
    batches.par_iter().try_for_each(|batch| batch.leads_to.iter().try_for_each(check))?;
    entries.iter().filter(|entry| whole.contains(entry)).try_for_each(check)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOV: [u8; 5] = [0xb8, 1, 2, 3, 4];

    fn check_at_0x1000(text: &[u8], entries: &[u64]) -> Verdict {
        check(text, 0x1000, (0x1000..0x1000 + text.len() as u64).step_by(5), entries)
    }

    fn jump_then_moves(distance: i32) -> Vec<u8> {
        [&[0xe9][..], &distance.to_le_bytes(), &MOV.repeat(3 * BATCH as usize / 5)].concat()
    }

    #[test]
    fn a_branch_must_hit_an_instruction_near_or_far() {
        for distance in [-0x800, -5, 0, 5, 100_000, 1 << 30] {
            assert_eq!(check_at_0x1000(&jump_then_moves(distance), &[]), Ok(()));
        }
        for distance in [-1, 4, 100_001] {
            assert!(check_at_0x1000(&jump_then_moves(distance), &[]).is_err(), "{distance}");
        }
    }

    #[test]
    fn entries_are_checked_like_branches() {
        assert_eq!(check_at_0x1000(&MOV.repeat(2), &[0, 0x1000, 0x1005]), Ok(()));
        assert!(check_at_0x1000(&MOV.repeat(2), &[0x1006]).is_err());
    }

    #[test]
    fn a_cut_instruction_is_a_fault() {
        assert!(check_at_0x1000(&MOV[..4], &[]).is_err());
    }
}

//! As much of the matrix of messages as fits on a screen: a coarse grid, and the heaviest pairs.

use std::ops::Range;

use super::digest::MatrixRow;
use crate::tree::Volume;

const MOST_BLOCKS: u32 = 16;
const HEAVIEST_PAIRS: usize = 10;

pub struct Matrix {
    job_size: u32,
    /// How many ranks share a row of the grid, and a column.
    pub ranks_in_a_block: u32,
    /// By the senders' block, and then by the receivers'.
    pub grid: Vec<Vec<Volume>>,
    /// Sender and receiver, those with the most bytes first.
    pub heaviest: Vec<(u32, u32, Volume)>,
    pub pairs: u64,
    /// What went to processes that are no ranks of the job, or are not known.
    pub elsewhere: Volume,
}

impl Matrix {
    pub fn new(job_size: u32) -> Self {
        Self::with_blocks(job_size, MOST_BLOCKS)
    }

    pub fn with_blocks(job_size: u32, most_blocks: u32) -> Self {
        let ranks_in_a_block = job_size.div_ceil(most_blocks).max(1);
        let blocks = job_size.div_ceil(ranks_in_a_block) as usize;
        let grid = vec![vec![Volume::default(); blocks]; blocks];
        let (heaviest, pairs, elsewhere) = Default::default();
        Self { job_size, ranks_in_a_block, grid, heaviest, pairs, elsewhere }
    }

    pub fn add(&mut self, sender: u32, row: &MatrixRow) {
        let block = |rank: u32| (rank / self.ranks_in_a_block) as usize;
        for &(peer, volume) in row {
            let Some(peer) = peer else {
                self.elsewhere.add(volume);
                continue;
            };
            self.grid[block(sender)][block(peer)].add(volume);
            self.pairs += 1;
            let stays_ahead =
                |(_, _, it): &(_, _, Volume)| (it.bytes, it.count) >= (volume.bytes, volume.count);
            if self.heaviest.len() < HEAVIEST_PAIRS
                || !self.heaviest.last().is_some_and(stays_ahead)
            {
                self.heaviest
                    .insert(self.heaviest.partition_point(stays_ahead), (sender, peer, volume));
                self.heaviest.truncate(HEAVIEST_PAIRS);
            }
        }
    }

    pub fn ranks_of(&self, block: usize) -> Range<u32> {
        let first = block as u32 * self.ranks_in_a_block;
        first..first.saturating_add(self.ranks_in_a_block).min(self.job_size)
    }
}

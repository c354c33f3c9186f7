//! Shares out the activities of a lane among rows, in none of which two overlap.

use rocprof_sys_recording::devices::LaneId;
use rustc_hash::FxHashMap;

use crate::wording::counted;

/// More than a device runs at once. Each is a track of the trace, or two files of OTF2.
const MOST_ROWS: usize = 256;

/// When each row of each lane is free again.
#[derive(Default)]
pub struct Rows(FxHashMap<LaneId, Vec<u64>>);

impl Rows {
    /// The first row that is free; None if a lane has too many. Activities come in order.
    pub fn place(&mut self, lane: LaneId, (start, end): (u64, u64)) -> Option<u32> {
        let ends = self.0.entry(lane).or_default();
        let row = ends.iter().position(|&last| last <= start).unwrap_or(ends.len());
        if row == MOST_ROWS {
            return None;
        }
        ends.resize(ends.len().max(row + 1), 0);
        ends[row] = end;
        Some(row as u32)
    }
}

/// Says that `count` activities found no row in an `output`.
pub fn note_on_crowding(output: &str, count: u64) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "{output} shows at most {MOST_ROWS} activities of a queue at once, and leaves out {}. \
             The profile is not affected.",
            counted(count, "other")
        )
    })
}

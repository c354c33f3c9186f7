//! What the rewritten code costs by itself: with recording off, and counting basic blocks.

use std::path::Path;

use rocprof_sys_harness::{Scratch, Workload};

use crate::measure::{Effort, median_pair};
use crate::table::{self, Target};

pub fn run(effort: Effort) {
    for (workload, rounds) in [(Workload::Python, 100), (Workload::Cc1plus, 7)] {
        let scratch = Scratch::new();
        let original = workload.original();
        let (traced, _) = workload.instrument(&scratch, "-i 0", "traced");
        let (covered, _) =
            workload.instrument(&scratch, "-i 0 -M coverage --coverage basic_block", "covered");
        let command = |file: &Path| {
            scratch.remove_outputs();
            workload.command(&scratch, file, effort.pick(1, rounds))
        };
        let repeats = effort.pick(1, 3);
        let off = || [command(&original), command(&traced).env("ROCPROFSYS_ENABLED", "0")];
        let off = median_pair(repeats, off);
        let coverage = median_pair(repeats, || [command(&original), command(&covered)]);
        scratch.find_one(r"coverage(-.*)?\.json");

        for (what, [plain, time], limit) in
            [("recording off", off, 1.05), ("basic-block coverage, report included", coverage, 1.5)]
        {
            let name = format!("{}: {what}, to the original", workload.name());
            table::judged(
                name,
                format!("{time:.2} and {plain:.2} s of CPU"),
                time / plain,
                "x",
                Target::AtMost(limit),
            );
        }
    }
}

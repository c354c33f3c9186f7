//! The three profiles of the samples.

use rocprof_sys_settings::Component;

use super::number::Notation;
use super::rows::{self, Row};
use super::unit::Unit;
use super::{Owner, Profile, Subject};
use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::samples::Weight;
use crate::tree::{Placement, Tree};

/// Shares are kept as whole numbers of this many to a percent.
const PARTS_OF_A_PERCENT: u64 = 1_000_000_000;

const WALL: Subject = Subject::of_samples(&["sampling_wall_clock"], "Real time, from samples");
const CPU: Subject = Subject::of_samples(&["sampling_cpu_clock"], "CPU time, from samples");
const PERCENT: Subject = Subject {
    has_only_sums: true,
    ..Subject::of_samples(&["sampling_percent"], "Share of all sampled frames")
};

impl Subject {
    const fn of_samples(names: &'static [&'static str; 1], description: &'static str) -> Self {
        Self { name: names[0], names, description, has_only_sums: false }
    }
}

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let samples = &run.samples;
    if !run.settings.profile || samples.series.is_empty() {
        return Ok(());
    }
    let fold = |weight| samples.fold(&run.recording, weight, run.folded_paths());
    let mut write = |subject, unit, rows| {
        Profile::new(Owner::of(run), subject, unit, &samples.labels, rows).publish(outputs)
    };
    for (subject, weight) in [(WALL, Weight::Wall), (CPU, Weight::Cpu)] {
        // That component's amounts are nanoseconds too.
        let unit = Unit::of(&run.settings, Component::CpuClock, 1.0);
        write(subject, unit, rows::of(&run.settings, &fold(weight), |label| label))?;
    }

    let mut flat = Tree::default();
    let thread = |index| if run.settings.collapse_threads { 0 } else { index };
    flat.absorb(&fold(Weight::Own), thread, |_, node| Placement::Flat(node.key));
    let (mut rows, notes) = rows::of(&run.settings, &flat, |label| label);
    rows.chunk_by_mut(|a, b| a.thread == b.thread).for_each(to_shares);
    let decimals = u32::try_from(run.settings.precision).unwrap_or(3);
    let unit =
        Unit::plain("%", PARTS_OF_A_PERCENT, Notation::new(decimals, run.settings.scientific));
    write(PERCENT, unit, (rows, notes))
}

/// Scales the rows of one thread so that they add up to 100%.
fn to_shares(rows: &mut [Row]) {
    let total: f64 =
        rows.iter().filter(|row| row.stats.count > 0).map(|r| r.stats.sum as f64).sum();
    let factor = 100.0 * PARTS_OF_A_PERCENT as f64 / total.max(1.0);
    rows.iter_mut().for_each(|row| row.stats.scale(factor));
}

//! Appends experiments to the recording, each as it ends, so that a kill loses none.

use std::collections::BTreeSet;

use rocprof_sys_recording::causal::{CausalTotals, Experiment, TargetId};
use rocprof_sys_recording::records::{self, Record};

use super::{delays, scope};
use crate::clock;
use crate::process::Process;
use crate::sampling::monotonic_ns;

pub(super) struct Results {
    process: &'static Process,
    date_ns: u64,
    start_ns: u64,
    /// What a forked child has inherited.
    earlier_delay_ns: u64,
    earlier_samples: (Vec<u64>, u64),
    /// The targets that the recording has a name for.
    named: BTreeSet<TargetId>,
}

impl Results {
    pub(super) fn new(process: &'static Process) -> Self {
        let first = &process.session.record;
        if first.pid == process.pid && first.rank == Some(0) && first.rank_count > Some(1) {
            let text = "Each rank makes experiments of its own. Their predictions hold if the ranks \
                that it waits for save as much time.";
            process.journal.lock().append_record(&records::Note { text: text.to_owned() });
        }
        Self {
            process,
            date_ns: clock::kernel_ns(libc::CLOCK_REALTIME),
            start_ns: monotonic_ns(),
            earlier_delay_ns: delays::total_ns(),
            earlier_samples: scope::current().map(scope::Map::samples).unwrap_or_default(),
            named: BTreeSet::new(),
        }
    }

    /// Also brings the totals up to date.
    pub(super) fn append(&mut self, experiment: Option<Experiment>) {
        let Some(map) = scope::current() else { return };
        let ((counts, outside), (earlier, earlier_outside)) =
            (map.samples(), &self.earlier_samples);
        let counts = counts.iter().zip(earlier.iter().chain(std::iter::repeat(&0)));
        let counts = counts.map(|(count, earlier)| count.saturating_sub(*earlier));
        // Time without samples would pass for a phase in which no target is active.
        let unsampled_ns = map.counts_since_ns.saturating_sub(self.start_ns);
        let totals = CausalTotals {
            start_ns: self.date_ns + unsampled_ns,
            elapsed_ns: monotonic_ns().saturating_sub(self.start_ns + unsampled_ns),
            delay_ns: delays::total_ns() - self.earlier_delay_ns,
            samples: (0..).zip(counts).filter(|&(_, count)| count > 0).collect(),
            samples_outside: outside.saturating_sub(*earlier_outside),
        };
        let sampled = totals.samples.iter().map(|&(target, _)| target);
        let targets = sampled.chain(experiment.as_ref().map(|it| it.target));
        let unnamed = targets.filter(|&target| self.named.insert(target));
        let mut blocks = Vec::new();
        let names: Vec<_> = unnamed.filter_map(|target| map.scope.target(target)).collect();
        records::append_block(&names, &mut blocks);
        records::append_block(experiment.as_slice(), &mut blocks);
        totals.append_block(&mut blocks);
        self.process.append(&blocks);
    }
}

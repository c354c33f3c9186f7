//! Finds the launching calls that the budget drops while it keeps what they launched. Those are mostly
//! far shorter than their kernels, and the arrows then start at instants.

use rocprof_sys_recording::devices::{Correlation, Work};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer};

use super::devices::flow_ids;
use super::packets::ArrowEnd;
use super::tracks::process_uuid;
use crate::run::Run;

/// In no order. A slice lasts at least `shortest` ticks.
pub fn dropped(run: &Run, shortest: u64) -> Vec<ArrowEnd> {
    if shortest == 0 {
        return Vec::new();
    }
    let slices = run.devices.in_order().filter(|it| !matches!(it.work, Work::Counter { .. }));
    let kept = slices.filter(|it| it.end - it.start >= shortest && it.correlation != 0);
    let mut kept: Vec<_> = kept.map(|activity| activity.correlation).collect();
    kept.sort_unstable();
    let (process, open, ends) = (process_uuid(run), Vec::new(), Vec::new());
    let mut finder = Finder { run, shortest, kept: &kept, process, thread: 0, open, ends };
    for thread in run.recording.threads().filter(|_| !kept.is_empty()) {
        finder.thread = thread.index;
        run.recording.replay(thread.index, &mut finder);
    }
    finder.ends
}

struct Finder<'a> {
    run: &'a Run,
    shortest: u64,
    /// In order.
    kept: &'a [Correlation],
    process: u64,
    thread: u32,
    /// The site and start of each open call, and what it has launched.
    open: Vec<(SiteId, u64, Option<Correlation>)>,
    ends: Vec<ArrowEnd>,
}

impl Observer for Finder<'_> {
    fn enter(&mut self, site: SiteId, time: u64, _: Entry) {
        self.open.push((site, time, None));
    }

    fn leave(&mut self, end: u64, _: Exit) {
        if let Some((site, time, Some(correlation))) = self.open.pop()
            && end.saturating_sub(time) < self.shortest
            && time >= self.run.bounds().0
            && self.kept.binary_search(&correlation).is_ok()
        {
            let (thread, sender) = (self.thread, Some(site));
            let arrows = flow_ids(self.run, self.process, correlation, self.shortest);
            self.ends.extend(arrows.map(|arrow| ArrowEnd {
                thread,
                time,
                sender,
                is_launch: true,
                arrow,
            }));
        }
    }

    fn leaf(&mut self, _: SiteId, _: u64, _: u64) {}

    fn leaves(&mut self, _: SiteId, _: Leaves<'_>) {}

    fn fact(&mut self, fact: Fact) {
        if let (Fact::Launched { correlation }, Some((site, _, launched))) =
            (fact, self.open.last_mut())
            && self.run.wrapped.owns(*site, &fact)
        {
            launched.get_or_insert(correlation);
        }
    }
}

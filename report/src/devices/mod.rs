//! What the devices of a process did, in the form that all formats share.

mod catalog;
mod details;
mod order;
mod rows;
mod siblings;

use rocprof_sys_recording::devices::{Activity, Correlation, OWN_CORRELATIONS, Work};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::catalog::Catalog;
pub use self::order::Packed;
use self::order::{Order, Sorter};
pub use self::rows::{Rows, note_on_crowding};
use self::siblings::Siblings;
use crate::labels::Labels;
use crate::run::Run;
use crate::tree::{Census, StackFold, Tree};

/// What the slice of an activity and its arrow take in the trace, without annotations and with them.
const SLICE_BYTES: [u64; 2] = [100, 190];
/// A device's clock is suspect if an activity lies further than this outside the run.
const CLOCK_SLACK_NS: u64 = 10_000_000;

/// So many activities, with their ticks and bytes in all.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub count: u64,
    pub ticks: u64,
    pub bytes: u64,
}

impl Amount {
    fn add(&mut self, ticks: u64, bytes: u64) {
        self.count += 1;
        self.ticks = self.ticks.saturating_add(ticks);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

#[derive(Default)]
pub struct Devices {
    pub catalog: Catalog,
    /// Those of the devices, kernels and other work that occur.
    pub labels: Labels,
    /// The ticks that each device worked, and below it each name. Its keys are labels.
    pub tree: Tree,
    pub kernels: Amount,
    pub transfers: Amount,
    /// The labels of the devices that those ran on.
    pub working: FxHashSet<u32>,
    /// The counters that have values, each with whether all of those are whole numbers.
    pub counters: FxHashMap<u32, bool>,
    /// How many activities have times at which the process did not run.
    pub outside_the_run: u64,
    pub last_time: u64,
    pub siblings: Siblings,
    order: Order,
    bounds: (u64, u64),
}

/// The number that the outputs give a correlation.
pub fn shown_correlation(correlation: Correlation) -> u64 {
    correlation % OWN_CORRELATIONS
}

impl Devices {
    /// Also gives what the activities would take in the trace.
    pub fn read(run: &Run) -> (Self, Census) {
        let (mut this, mut census) = (Self::default(), Census::default());
        if !run.recording.has_activities() {
            return (this, census);
        }
        (this.catalog, this.bounds) = (Catalog::of(&run.recording, &run.settings), run.bounds());
        let slice_bytes = SLICE_BYTES[usize::from(run.settings.perfetto_annotations)];
        let slack = run.timebase.ticks_in(CLOCK_SLACK_NS);
        let end = run.recording.end().map_or(u64::MAX, |end| end.time.saturating_add(slack));
        let life = run.start_time().saturating_sub(slack)..=end;
        let (mut sorter, mut fold) = (Sorter::default(), StackFold::new(usize::MAX));
        let mut launched = Vec::new();
        run.recording.replay_activities(|activity| {
            if !this.catalog.admit(activity, &run.recording) {
                return;
            }
            this.last_time = this.last_time.max(activity.end);
            let is_in_view = this.is_in_view(activity);
            // A release in the window needs the size of its allocation.
            if is_in_view || matches!(activity.work, Work::Memory { .. }) {
                sorter.add(activity);
            }
            if let Work::Counter { counter, value, .. } = activity.work {
                *this.counters.entry(counter).or_insert(true) &= value.fract() == 0.0;
            } else if is_in_view {
                let is_inside = life.contains(&activity.start) && life.contains(&activity.end);
                this.outside_the_run += u64::from(!is_inside);
                let ticks = (activity.end - activity.start).min(i64::MAX as u64 / 2);
                census.add_slice(ticks as i64, slice_bytes);
                this.count(activity, ticks, &mut fold);
                if activity.correlation != 0 {
                    launched.push((activity.correlation, ticks));
                }
            }
        });
        (this.order, this.tree) = (sorter.finish(), fold.tree);
        this.siblings = Siblings::among(launched);
        this.labels = this.catalog.take_labels();
        (this, census)
    }

    fn count(&mut self, activity: &Activity, ticks: u64, fold: &mut StackFold) {
        match activity.work {
            Work::Kernel(_) => self.kernels.add(ticks, 0),
            Work::Copy(it) | Work::Migration(it) => self.transfers.add(ticks, it.bytes),
            Work::Command { .. } => {}
            // The host allocates, and the device takes no time for it.
            Work::Memory { .. } | Work::Counter { .. } => return,
        }
        let path = [self.catalog.label_of_device(activity), self.catalog.label(activity)];
        if !matches!(activity.work, Work::Command { .. }) {
            self.working.insert(path[0]);
        }
        fold.add(0, path.into_iter(), ticks as i64, activity.start);
    }

    fn is_in_view(&self, activity: &Activity) -> bool {
        activity.end >= self.bounds.0 && activity.start <= self.bounds.1
    }

    /// Whether [`Self::tree`] has any row.
    pub fn have_times(&self) -> bool {
        self.tree.paths().next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The start and the end of an activity, as far as it is in the window.
    pub fn span(&self, activity: &Activity) -> (u64, u64) {
        (activity.start.max(self.bounds.0), activity.end.min(self.bounds.1))
    }

    /// Those that reach into the window, in the order of their starts. The values of counters follow
    /// their dispatch, and a release has the size of its allocation.
    pub fn in_order(&self) -> impl Iterator<Item = Activity> {
        self.order.activities().filter(|activity| self.is_in_view(activity))
    }
}

//! Folds the readings of a component, which stand after a call's entry and before its exit.

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording, Value};

use super::fold::Fold;
use super::{Shape, Tree};

/// The tree of how much the values with one of `keys` changed in each call.
///
/// A call without a reading at its entry is not in the tree. One without a reading at its exit
/// was unwound or is unfinished, and ends at its thread's latest reading.
pub fn fold_component(recording: &Recording, keys: &[SiteId], shape: Shape) -> Tree {
    let fold = Fold::new(shape);
    let mut readings =
        Readings { fold, keys, latest: 0, entering: None, measured: Vec::new(), cut: Vec::new() };
    for thread in recording.threads() {
        readings.fold.begin_stretch(thread.index);
        let time = recording.replay(thread.index, &mut readings);
        readings.fold.end_stretch(time);
    }
    readings.fold.tree
}

struct Readings<'a> {
    fold: Fold<'a>,
    keys: &'a [SiteId],
    latest: i64,
    /// The call that has just been entered, and waits for its first reading.
    entering: Option<(SiteId, u64)>,
    /// For each open call, whether it is open in the fold too.
    measured: Vec<bool>,
    /// The same for the calls that were cut and are about to be continued.
    cut: Vec<bool>,
}

impl Observer for Readings<'_> {
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        let continues = how == Entry::Continued && self.cut.pop() == Some(true);
        if continues {
            self.fold.open(site, time, self.latest, how);
        }
        self.entering = (how == Entry::Called).then_some((site, time));
        self.measured.push(continues);
    }

    fn leave(&mut self, _time: u64, how: Exit) {
        self.entering = None;
        let measured = self.measured.pop() == Some(true);
        if how == Exit::Cut {
            self.cut.push(measured);
        }
        if measured {
            self.fold.close(self.latest, how);
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        self.latest = match value {
            Value::Unsigned(reading) if self.keys.contains(&key) => reading as i64,
            Value::Signed(reading) if self.keys.contains(&key) => reading,
            _ => return,
        };
        if let (Some((site, time)), Some(measured)) =
            (self.entering.take(), self.measured.last_mut())
        {
            self.fold.open(site, time, self.latest, Entry::Called);
            *measured = true;
        }
    }
}

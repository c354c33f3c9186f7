//! Each stretch begins by entering the calls that are open, so that it can be replayed alone. An
//! observer that comes from the stretch before has those already.

use rocprof_sys_recording::Entry;

/// How many open calls the current stretch has yet to enter again.
#[derive(Default)]
pub struct Carried(usize);

impl Carried {
    /// At the beginning of a stretch, with the number of calls that the observer has open.
    pub fn new(open: usize) -> Self {
        Self(open)
    }

    /// Takes each entry in turn, and says whether it is of one of those calls.
    #[inline(always)]
    pub fn repeats(&mut self, how: Entry) -> bool {
        let repeats = how == Entry::Earlier && self.0 > 0;
        self.0 -= usize::from(repeats);
        repeats
    }
}

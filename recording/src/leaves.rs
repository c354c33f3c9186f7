//! Very short calls of one function in a row. They are the calls whose cost of recording shows most,
//! so a reader can take them in one piece.

/// Calls of one site with nothing inside or between them, each shorter than 128 ticks.
#[derive(Clone, Copy, Debug)]
pub struct Leaves<'a> {
    /// The time that the first counts from.
    before: u64,
    /// The code of the site, the step to the call, and the step to its return.
    calls: &'a [[u8; 3]],
}

impl<'a> Leaves<'a> {
    /// The calls, perhaps none, at the front of events that begin with a call of a recent site.
    /// Also gives the time after them.
    #[inline]
    pub(crate) fn at_front_of(events: &'a [u8], before: u64) -> (Self, u64) {
        let (calls, mut now) = (events.as_chunks().0, before);
        let count = calls.iter().position(|&[code, pause, ticks]| {
            let is_leaf = code == events[0] && (pause | ticks) < 0x80;
            if is_leaf {
                now += u64::from(pause + ticks);
            }
            !is_leaf
        });
        (Self { before, calls: &calls[..count.unwrap_or(calls.len())] }, now)
    }

    pub(crate) fn length_in_bytes(&self) -> usize {
        size_of_val(self.calls)
    }

    /// How long each took.
    #[inline]
    pub fn ticks(&self) -> impl ExactSizeIterator<Item = u8> {
        self.calls.iter().map(|&[_, _, ticks]| ticks)
    }

    /// The start and the end of each.
    #[inline]
    pub fn times(&self) -> impl Iterator<Item = (u64, u64)> {
        self.calls.iter().scan(self.before, |now, &[_, pause, ticks]| {
            let start = *now + u64::from(pause);
            *now = start + u64::from(ticks);
            Some((start, *now))
        })
    }
}

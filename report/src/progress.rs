//! Says how far a long step has come. One that is over in two seconds says nothing.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::wording::say;

const FIRST_LINE_AFTER: Duration = Duration::from_secs(2);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    step: &'static str,
    parts: usize,
    /// The parts that are done, and when the next line is due; `None` to stay silent.
    state: Option<Mutex<(usize, Instant)>>,
}

impl Progress {
    pub fn new(step: &'static str, parts: usize, quiet: bool) -> Self {
        let state = (!quiet).then(|| Mutex::new((0, Instant::now() + FIRST_LINE_AFTER)));
        Self { step, parts, state }
    }

    /// One more part is done.
    pub fn advance(&self) {
        if let Some(line) = self.advance_at(Instant::now()) {
            say([line]);
        }
    }

    fn advance_at(&self, now: Instant) -> Option<String> {
        let mut state = self.state.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let (done, due) = &mut *state;
        *done += 1;
        (now >= *due && *done < self.parts).then(|| {
            *due = now + BETWEEN_LINES;
            format!("{}: {}%", self.step, 100 * *done / self.parts)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speaks_only_when_it_takes_long_and_then_not_often() {
        let start = Instant::now();
        let progress = Progress::new("writing", 10, false);
        let lines =
            [0, 9000, 9001, 9010].map(|s| progress.advance_at(start + Duration::from_secs(s)));
        assert_eq!(lines, [None, Some("writing: 20%".into()), None, Some("writing: 40%".into())]);
        let quiet = Progress::new("writing", 10, true);
        assert_eq!(quiet.advance_at(start + Duration::from_secs(9000)), None);
    }
}

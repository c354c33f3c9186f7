//! A series over time, in memory that does not grow with the run.

/// What happened at a time, or at several that have become one.
pub(super) trait Step: Copy {
    /// How many of them a series keeps.
    const MOST: usize;

    fn time(&self) -> u64;

    fn join(&mut self, next: Self);
}

/// Steps come in any order. When there are too many, those close in time become one.
#[derive(Clone, Debug)]
pub(super) struct Thinned<T> {
    steps: Vec<T>,
    /// Steps become one if their times differ only in this many low bits.
    blur: u32,
}

impl<T> Default for Thinned<T> {
    fn default() -> Self {
        Self { steps: Vec::new(), blur: 0 }
    }
}

impl<T: Step> Thinned<T> {
    #[inline]
    pub(super) fn push(&mut self, step: T) {
        self.steps.push(step);
        if self.steps.len() >= 2 * T::MOST {
            self.thin();
        }
    }

    /// Quicker, for steps that give the same in whichever order they are joined.
    #[inline]
    pub(super) fn join_or_push(&mut self, step: T) {
        if !self.steps.last_mut().is_some_and(|last| join_if_close(last, step, self.blur)) {
            self.push(step);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.steps.extend(other.steps);
        self.blur = self.blur.max(other.blur);
        self.thin();
    }

    #[cold]
    fn thin(&mut self) {
        self.steps.sort_by_key(T::time);
        loop {
            self.steps.dedup_by(|step, last| join_if_close(last, *step, self.blur));
            if self.steps.len() <= T::MOST {
                return;
            }
            self.blur += 1;
        }
    }

    /// In order of time, once merged.
    pub(super) fn steps(&self) -> &[T] {
        &self.steps
    }
}

#[inline]
fn join_if_close<T: Step>(last: &mut T, step: T, blur: u32) -> bool {
    let is_close = (last.time() ^ step.time()) >> blur == 0;
    if is_close {
        last.join(step);
    }
    is_close
}

//! Keeps facts until their calls end.

use super::CallFacts;

/// The facts of the open calls of a thread. Most calls have none, and cost one comparison.
#[derive(Default)]
pub struct OpenFacts {
    /// The depth of the innermost call that has any; 0 if none has.
    depth: usize,
    /// The first `count` are in use, each with the depth of the one before it.
    calls: Vec<(CallFacts, usize)>,
    count: usize,
}

impl OpenFacts {
    /// Whether the innermost open call, at `depth`, has any. The outermost has depth 1 or more.
    #[inline(always)]
    pub fn has(&self, depth: usize) -> bool {
        self.depth == depth
    }

    /// Those of the innermost open call, which from now on [has](Self::has) some.
    #[inline]
    pub fn of(&mut self, depth: usize) -> &mut CallFacts {
        if !self.has(depth) {
            if self.count == self.calls.len() {
                self.calls.push(Default::default());
            }
            let (facts, outer) = &mut self.calls[self.count];
            facts.clear();
            *outer = std::mem::replace(&mut self.depth, depth);
            self.count += 1;
        }
        &mut self.calls[self.count - 1].0
    }

    /// Takes those of the innermost open call, as it ends.
    #[inline]
    pub fn take(&mut self, depth: usize) -> Option<&CallFacts> {
        self.count = self.count.checked_sub(1).filter(|_| self.has(depth))?;
        let (facts, outer) = &self.calls[self.count];
        self.depth = *outer;
        Some(facts)
    }
}

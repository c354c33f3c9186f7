//! Packs facts. They have no time, so their place among the events says whose they are.

use super::{Packer, Watcher};
use crate::facts::{Fact, MOST_POLLS, Stored};
use crate::probe::{Kind, SiteId, Slot};

/// Polls in a row are added up for this many functions at once.
const POLLED_SITES: usize = 8;

impl Packer {
    /// Packs all the facts that `slots` begin with, and gives the number of slots taken.
    pub(super) fn pack_facts(&mut self, slots: &[Slot], watcher: &mut impl Watcher) -> usize {
        let (facts, later) = slots.split_at(slots.iter().take_while(|slot| slot.is_fact()).count());
        let (top, mut early) = (self.open[self.depth], 0);
        // A call whose end is not recorded must not take the facts that come after it.
        if self.depth > 0
            && let Some(muted) = watcher.muted_after(top.site(), top.start)
        {
            early = polls_within(facts, muted.saturating_sub(self.now));
            self.put_facts(&facts[..early]);
            let next = later.iter().find(|slot| Kind::of(slot.tag).is_some_and(Kind::has_time));
            self.leave_muted(next, watcher);
        }
        self.put_facts(&facts[early..]);
        facts.len()
    }

    fn put_facts(&mut self, mut slots: &[Slot]) {
        while let [slot, later @ ..] = slots {
            if !self.paused && poll(slot).is_some() {
                slots = &slots[self.put_polls(slots)..];
                continue;
            } else if Kind::of(slot.tag) == Some(Kind::FactPrefix) {
                self.fact_prefix = Some(*slot);
            } else {
                let prefix = self.fact_prefix.take_if(|prefix| is_prefix_of(prefix, slot));
                let stored = Stored::of(prefix.as_ref(), slot);
                if !self.paused || stored.outlives_its_call() {
                    self.put_fact(&stored);
                }
            }
            slots = later;
        }
    }

    /// Adds up the polls that `slots` begin with, and gives the number taken.
    fn put_polls(&mut self, slots: &[Slot]) -> usize {
        let mut sums = [(SiteId::MAX, 0, 0u64); POLLED_SITES];
        let add = |(site, count, ticks)| {
            let sum = sums.iter_mut().find(|sum| sum.0 == site || sum.1 == 0);
            let sum = sum.filter(|sum| sum.1 + count <= MOST_POLLS)?;
            *sum = (site, sum.1 + count, sum.2.saturating_add(ticks));
            Some(())
        };
        let taken = slots.iter().map_while(poll).map_while(add).count();
        for (site, count, ticks) in sums.into_iter().take_while(|sum| sum.1 > 0) {
            self.put_fact(&Fact::Polled { site, count, ticks }.stored());
        }
        taken
    }

    fn put_fact(&mut self, stored: &Stored) {
        let mut room = [0; Stored::ROOM];
        let length = self.recent_facts.put(*stored, &mut room);
        self.bytes.extend_from_slice(&room[..length]);
    }
}

/// The site, count and ticks of a [`Fact::Polled`].
#[inline(always)]
fn poll(slot: &Slot) -> Option<(SiteId, u32, u64)> {
    let stored = Stored::of(None, slot);
    let is_poll = slot.tag == Kind::Fact.tag(slot.site()) && stored.is_polled();
    match is_poll.then(|| Fact::of(stored))?? {
        Fact::Polled { site, count, ticks } => Some((site, count, ticks)),
        _ => None,
    }
}

/// How many of the first slots are polls that together fit into `ticks`.
fn polls_within(slots: &[Slot], mut ticks: u64) -> usize {
    let spend = |(_, _, spent)| ticks.checked_sub(spent).map(|rest| ticks = rest);
    slots.iter().map_while(poll).map_while(spend).count()
}

/// A signal handler can put facts of its own between the two.
#[inline(always)]
fn is_prefix_of(prefix: &Slot, fact: &Slot) -> bool {
    prefix.tag == Kind::FactPrefix.tag(fact.site()) && fact.tag == Kind::Fact.tag(fact.site())
}

/// The fact that `slots` begin with and the slots after it, if it can be packed as it stands.
#[inline(always)]
pub(super) fn plain_fact(slots: &[Slot]) -> Option<(Stored, &[Slot])> {
    let (stored, later) = match slots {
        [fact, later @ ..] if fact.tag == Kind::Fact.tag(fact.site()) => {
            (Stored::of(None, fact), later)
        }
        [prefix, fact, later @ ..] if is_prefix_of(prefix, fact) => {
            (Stored::of(Some(prefix), fact), later)
        }
        _ => return None,
    };
    (!stored.is_polled()).then_some((stored, later))
}

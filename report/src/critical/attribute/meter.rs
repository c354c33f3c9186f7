//! Measures the self times of one thread, while it is on the path.

use std::collections::BTreeMap;

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer};
use rustc_hash::FxHashMap;

use super::{Piece, Tag};
use crate::critical::graph::NO_SITE;
use crate::critical::roles::{Role, Roles};
use crate::critical::sampled::Glimpse;
use crate::critical::stack::{Stack, Sums};
use crate::job::Timeline;
use crate::labels::LabelId;

/// Time of which only the samples can tell.
#[derive(Default)]
struct Unseen {
    ns: u64,
    weights: BTreeMap<LabelId, u64>,
}

#[derive(Default)]
pub struct Tally {
    pub by_site: FxHashMap<(Tag, SiteId), u64>,
    /// By thread.
    unseen: FxHashMap<(usize, Tag), Unseen>,
    /// Those of the current tag.
    sums: Sums,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        other.by_site.into_iter().for_each(|(key, ns)| *self.by_site.entry(key).or_default() += ns);
        for (key, more) in other.unseen {
            let unseen = self.unseen.entry(key).or_default();
            unseen.ns += more.ns;
            more.weights
                .into_iter()
                .for_each(|(it, ns)| *unseen.weights.entry(it).or_default() += ns);
        }
    }

    /// Divides the unseen time as the samples in it are divided. Where there is none, all those of its
    /// thread that lie on the path stand in.
    pub fn share_out(&self, mut give: impl FnMut(Tag, Option<LabelId>, u64)) {
        let mut of_threads = FxHashMap::<_, BTreeMap<_, u64>>::default();
        for (&(thread, _), unseen) in &self.unseen {
            let all = of_threads.entry(thread).or_default();
            unseen.weights.iter().for_each(|(&label, ns)| *all.entry(label).or_default() += ns);
        }
        for (&(thread, tag), Unseen { ns, weights }) in &self.unseen {
            let weights = if weights.is_empty() { &of_threads[&thread] } else { weights };
            let total: u128 = weights.values().map(|&weight| u128::from(weight)).sum();
            let (mut weighed, mut given) = (0, 0);
            for (&label, &weight) in weights {
                weighed += u128::from(weight);
                let due = (u128::from(*ns) * weighed / total) as u64;
                give(tag, Some(label), due - std::mem::replace(&mut given, due));
            }
            if given < *ns {
                give(tag, None, ns - given);
            }
        }
    }
}

pub struct Meter<'a> {
    roles: &'a Roles,
    timeline: &'a Timeline,
    /// The current one, and those to come.
    pieces: &'a [Piece],
    /// The end of the portion.
    limit: u64,
    /// Up to where the time has been given out, and where the current piece ends.
    now: u64,
    end: u64,
    stack: Stack,
    thread: usize,
    /// Those to come.
    glimpses: &'a [Glimpse],
    is_sampled: bool,
    has_functions: bool,
    tally: &'a mut Tally,
}

impl<'a> Meter<'a> {
    /// There is at least one piece, and each reaches into the time between `from` and `limit`.
    pub fn new(
        roles: &'a Roles,
        timeline: &'a Timeline,
        (pieces, from, limit): (&'a [Piece], u64, u64),
        (thread, glimpses, has_functions): (usize, &'a [Glimpse], bool),
        tally: &'a mut Tally,
    ) -> Self {
        Self {
            roles,
            timeline,
            pieces,
            limit,
            now: from,
            end: pieces[0].end.min(limit),
            stack: Stack::default(),
            thread,
            glimpses: &glimpses[glimpses.partition_point(|it| it.time < from)..],
            is_sampled: !glimpses.is_empty(),
            has_functions,
            tally,
        }
    }

    pub fn finish(mut self) {
        self.pass_pieces(self.limit);
    }

    #[inline(always)]
    fn pass(&mut self, ticks: u64) {
        let time = self.timeline.ns(ticks);
        if time >= self.end {
            self.pass_pieces(time);
        }
        self.give(time);
    }

    #[inline(always)]
    fn give(&mut self, time: u64) {
        if time <= self.now {
            return;
        }
        let top = self.stack.top;
        if self.is_sampled && (top.owner == NO_SITE || !self.has_functions && top.role.holds_code())
        {
            self.leave_to_samples(time);
        } else {
            self.tally.sums.add(top.owner, (time - self.now) as i64);
        }
        self.now = time;
    }

    #[inline(never)]
    fn leave_to_samples(&mut self, time: u64) {
        let unseen = self.tally.unseen.entry((self.thread, self.pieces[0].tag)).or_default();
        unseen.ns += time - self.now;
        while let Some((first, later)) = self.glimpses.split_first().filter(|it| it.0.time < time) {
            if first.time >= self.now {
                *unseen.weights.entry(first.label).or_default() += first.weight_ns;
            }
            self.glimpses = later;
        }
    }

    /// Ends those that are over at `time`.
    #[inline(never)]
    fn pass_pieces(&mut self, time: u64) {
        while time >= self.end
            && let Some((&Piece { tag, .. }, later)) = self.pieces.split_first()
        {
            self.give(self.end);
            self.pieces = later;
            if later.first().is_none_or(|next| next.tag != tag) {
                let Tally { sums, by_site, .. } = self.tally;
                sums.drain(|site, ns| *by_site.entry((tag, site)).or_default() += ns);
            }
            let next = later.first().map(|next| (next.start, next.end.min(self.limit)));
            (self.now, self.end) = next.unwrap_or((u64::MAX, u64::MAX));
        }
    }
}

impl Observer for Meter<'_> {
    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, _: Entry) {
        self.pass(time);
        self.stack.push(site, self.roles.of(site));
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, _: Exit) {
        self.pass(time);
        self.stack.pop();
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        let last = self.timeline.ns(end);
        if last <= self.now {
            return;
        }
        self.pass(start);
        if last < self.end && self.roles.of(site) == Role::Code {
            self.tally.sums.add(site, last.saturating_sub(self.now) as i64);
            self.now = self.now.max(last);
        } else {
            self.stack.push(site, self.roles.of(site));
            self.leave(end, Exit::Returned);
        }
    }

    #[inline]
    fn leaves(&mut self, site: SiteId, leaves: Leaves<'_>) {
        let Some((first, _)) = leaves.times().next() else { return };
        let add = |(inside, _), (start, end): (u64, u64)| (inside + (end - start), end);
        let (inside, end) = leaves.times().fold((0, first), add);
        let [from, to] = [first, end].map(|ticks| self.timeline.ns(ticks));
        if from >= self.now && to < self.end {
            // One call in place of all, as long as they are together.
            self.leaf(site, end - inside, end);
        } else if to > self.now {
            leaves.times().for_each(|(start, end)| self.leaf(site, start, end));
        }
    }
}

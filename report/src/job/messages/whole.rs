//! Every message and collective of a job, with all the calls that concern each.

use rocprof_sys_recording::live;

use super::ledger::{Ledger, Limits, Share};
use super::{Call, Message, pair};
use crate::job::{Job, Rank};
use crate::parallel;

/// Nothing is thinned out, so whoever reads them has bounded the job's size.
pub struct Ledgers(Vec<Option<Ledger>>);

impl Ledgers {
    pub fn whole(job: &Job) -> Self {
        let read = |rank: &Rank| {
            let limits =
                Limits { window: 0..=u64::MAX, ends: usize::MAX, parts: 0, is_whole: true };
            let (recording, _) = live::open(&rank.path).ok()?;
            Some(Ledger::of(&recording, rank, &job.communicators, limits))
        };
        Self(parallel::map(&job.ranks, job.workers, read))
    }

    /// Also shows `visit` the call that posted the receive and that which completed the send, if they
    /// did not block.
    pub fn messages(&self, job: &Job, mut visit: impl FnMut(Message, Option<Call>, Option<Call>)) {
        for sender in 0..self.0.len() {
            pair(job, &self.0, sender, |message, [completed, posted]| {
                visit(message, posted, completed)
            });
        }
    }

    /// Each with the place of its rank.
    pub fn shares(&self) -> impl Iterator<Item = (usize, Share)> {
        let ledgers = self.0.iter().enumerate().filter_map(|(rank, it)| Some((rank, it.as_ref()?)));
        ledgers.flat_map(|(rank, ledger)| ledger.shares.iter().map(move |&share| (rank, share)))
    }
}

//! Finds out which communicators of different ranks are the same.

use std::collections::BTreeMap;

use rocprof_sys_recording::facts::{Communicator, CommunicatorId, Ranks, SELF, WORLD};
use rustc_hash::FxHashMap;

/// A communicator as all of its members know it.
pub struct JobCommunicator {
    /// As the first rank that gave it a name has it; may be empty.
    pub name: String,
    /// Its place in the job's list, which is before this one's.
    pub parent: Option<usize>,
    /// Ranks of the job, in the order of their ranks here; `u32::MAX` is one of another job.
    pub members: Vec<Ranks>,
    /// The other side, if this is an intercommunicator.
    pub remote_members: Vec<Ranks>,
}

impl JobCommunicator {
    /// The members of both sides.
    pub fn size(&self) -> u64 {
        self.members.iter().chain(&self.remote_members).map(|run| u64::from(run.count)).sum()
    }

    /// The rank in the job of what the facts of rank `own` call `peer`.
    pub fn peer(&self, own: u32, peer: u32) -> Option<u32> {
        let is_remote = self.remote_members.iter().any(|run| contains(run, own));
        let peers = if is_remote || self.remote_members.is_empty() {
            &self.members
        } else {
            &self.remote_members
        };
        Ranks::nth(peers, peer).filter(|&rank| rank != u32::MAX)
    }
}

fn contains(run: &Ranks, rank: u32) -> bool {
    let (distance, step) = (i64::from(rank) - i64::from(run.first), run.step.cast_signed().into());
    distance == 0
        || distance.checked_rem(step) == Some(0)
            && (0..run.count.into()).contains(&(distance / step))
}

/// The parent, and the runs of ranks on both sides.
type Likeness = (Option<u32>, [Vec<[u32; 3]>; 2]);

#[derive(Default)]
pub(super) struct Registry {
    all: Vec<JobCommunicator>,
    /// Those that are alike, in order of creation.
    alike: FxHashMap<Likeness, Vec<u32>>,
}

impl Registry {
    /// Takes the records of one rank, and gives the job's number for each of its own, in order.
    pub fn add(
        &mut self,
        rank: u32,
        size: u32,
        records: impl Iterator<Item = Communicator>,
    ) -> Vec<(CommunicatorId, u32)> {
        let mut own: BTreeMap<_, _> = records.map(|record| (record.id, record)).collect();
        for (id, name, first, count) in
            [(WORLD, "MPI_COMM_WORLD", 0, size), (SELF, "MPI_COMM_SELF", rank, 1)]
        {
            let record = own.entry(id).or_default();
            (record.id, record.parent) = (id, None);
            record.members = vec![Ranks { first, count, step: 1 }];
            if record.name.is_empty() {
                record.name = name.into();
            }
        }
        let mut numbers = BTreeMap::new();
        let mut seen = FxHashMap::<Likeness, usize>::default();
        for Communicator { id, parent, members, remote_members, name } in own.into_values() {
            let mut sides = [members, remote_members];
            let plain =
                |runs: &Vec<Ranks>| runs.iter().map(|r| [r.first, r.count, r.step]).collect();
            // The two sides of an intercommunicator each call themselves the members.
            if !sides[1].is_empty() {
                sides.sort_by_key::<Vec<_>, _>(plain);
            }
            let parent = parent.and_then(|parent| numbers.get(&parent).copied());
            let likeness = (parent, sides.each_ref().map(plain));
            let nth = *seen.entry(likeness.clone()).and_modify(|count| *count += 1).or_default();
            let alike = self.alike.entry(likeness).or_default();
            if nth == alike.len() {
                alike.push(self.all.len() as u32);
                let ([members, remote_members], parent) = (sides, parent.map(|at| at as usize));
                self.all.push(JobCommunicator { name: "".into(), parent, members, remote_members });
            }
            let known = &mut self.all[alike[nth] as usize];
            if known.name.is_empty() {
                known.name = name;
            }
            numbers.insert(id, alike[nth]);
        }
        numbers.into_iter().collect()
    }

    pub fn finish(self) -> Vec<JobCommunicator> {
        self.all
    }
}

//! Which of the runs in a folder a question is about: the one that ended last, or the job's program
//! that this one only wraps.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rocprof_sys_recording::Recording;

use crate::critical::family;
use crate::error::Error;
use crate::job::Member;
use crate::run::Request;

struct Candidate {
    member: Member,
    /// Whether it is a rank, or no recorded process made it.
    leads: bool,
    /// In nanoseconds since 1970.
    life: Range<u64>,
    host: String,
    pid: u32,
    elders: Vec<u32>,
}

impl Candidate {
    fn open(path: &Path, request: &Request) -> Result<Self, Error> {
        let recording = Recording::open(path)?;
        let (process, timebase) = (recording.process(), recording.timebase());
        let member = Member::new(process, path, request);
        let end = recording.end().map_or(process.start, |end| end.time);
        Ok(Self {
            leads: member.size.is_some() || family::is_head(path, &recording),
            member,
            life: timebase.realtime_ns(process.start)..timebase.realtime_ns(end),
            host: process.host.clone(),
            pid: process.pid,
            elders: family::elders(process).collect(),
        })
    }

    /// Whether it is a script that has started `rank`, and spent most of its time on that.
    fn wraps(&self, rank: &Self) -> bool {
        let length = |it: &Self| it.life.end.saturating_sub(it.life.start);
        rank.member.size.is_some()
            && rank.member.names != self.member.names
            && rank.host == self.host
            && rank.elders.contains(&self.pid)
            && self.life.start < rank.life.start
            && length(rank) > length(self) / 2
    }
}

/// The ranks of the latest run in order, or else its first process, as rank 0.
pub fn latest(
    recordings: &[PathBuf],
    request: &Request,
    fail: &dyn Fn(Error),
) -> Result<Vec<(u32, PathBuf)>, Error> {
    let (mut all, mut errors) = (Vec::new(), Vec::new());
    for path in recordings {
        Candidate::open(path, request).map_or_else(|error| errors.push(error), |it| all.push(it));
    }
    // Whoever names only a child wants that child.
    all.sort_by_key(|it| (it.leads, it.life.end));
    let Some(mut last) = all.last() else {
        let last = errors.pop().unwrap_or(Error::Question("there is no recording to read".into()));
        errors.into_iter().for_each(fail);
        return Err(last);
    };
    errors.into_iter().for_each(fail);
    while let Some(program) = all.iter().rfind(|it| last.wraps(it)) {
        last = program;
    }
    let beside = || all.iter().rev().filter(|it| it.member.names == last.member.names);
    // A launcher that is recorded itself outlasts its ranks.
    let rank = beside().find(|it| it.member.size.is_some() && it.life.start >= last.life.start);
    let Some(Candidate { member: rank, .. }) = rank else {
        return Ok(vec![(0, last.member.path.clone())]);
    };
    let others = beside().map(|it| &it.member).filter(|member| member.can_be_with(rank));
    let all = [rank].into_iter().chain(others);
    let mut ranks = Vec::from_iter(all.map(|member| (member.rank, member.path.clone())));
    ranks.sort_by_key(|(rank, _)| *rank);
    ranks.dedup_by_key(|(rank, _)| *rank);
    Ok(ranks)
}

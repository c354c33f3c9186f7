//! Which of the runs in a folder a question is about: the one that ended last.

use std::path::PathBuf;

use rocprof_sys_recording::Recording;

use crate::critical::family;
use crate::error::Error;
use crate::job::Member;
use crate::run::Request;

/// The ranks of the latest run in order, or else its first process, as rank 0.
pub fn latest(
    recordings: &[PathBuf],
    request: &Request,
    fail: &dyn Fn(Error),
) -> Result<Vec<(u32, PathBuf)>, Error> {
    let (mut members, mut errors) = (Vec::new(), Vec::new());
    for path in recordings {
        match Recording::open(path) {
            Ok(recording) => {
                let member = Member::new(recording.process(), path, request);
                // Whoever names only a child wants that child.
                let leads = member.size.is_some() || family::is_head(path, &recording);
                let (timebase, start) = (recording.timebase(), recording.process().start);
                let end = recording.end().map_or(start, |end| end.time);
                members.push((
                    (leads, timebase.realtime_ns(end)),
                    timebase.realtime_ns(start),
                    member,
                ));
            }
            Err(error) => errors.push(Error::from(error)),
        }
    }
    members.sort_by_key(|(order, ..)| *order);
    let Some((_, start, last)) = members.last() else {
        let last = errors.pop().unwrap_or(Error::Question("there is no recording to read".into()));
        errors.into_iter().for_each(fail);
        return Err(last);
    };
    errors.into_iter().for_each(fail);
    let beside = || members.iter().rev().filter(|(.., member)| member.names == last.names);
    // A launcher that is recorded itself outlasts its ranks.
    let rank = beside().find(|(_, own, member)| member.size.is_some() && own >= start);
    let Some((.., rank)) = rank else { return Ok(vec![(0, last.path.clone())]) };
    let others = beside().map(|(.., member)| member).filter(|member| member.can_be_with(rank));
    let all = [rank].into_iter().chain(others);
    let mut ranks = Vec::from_iter(all.map(|member| (member.rank, member.path.clone())));
    ranks.sort_by_key(|(rank, _)| *rank);
    ranks.dedup_by_key(|(rank, _)| *rank);
    Ok(ranks)
}

//! Which of the runs in a folder a question is about: the one that started last.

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
                let start = recording.timebase().realtime_ns(recording.process().start);
                members.push(((leads, start), member));
            }
            Err(error) => errors.push(Error::from(error)),
        }
    }
    members.sort_by_key(|(order, _)| *order);
    let Some((_, last)) = members.pop() else {
        let last = errors.pop().unwrap_or(Error::Question("there is no recording to read".into()));
        errors.into_iter().for_each(fail);
        return Err(last);
    };
    errors.into_iter().for_each(fail);
    if last.size.is_none() {
        return Ok(vec![(0, last.path)]);
    }
    let others = members.into_iter().rev().map(|(_, member)| member);
    let others = others.filter(|member| member.names == last.names && member.can_be_with(&last));
    let mut ranks = Vec::from_iter(others.map(|member| (member.rank, member.path)));
    ranks.push((last.rank, last.path));
    ranks.sort_by_key(|(rank, _)| *rank);
    ranks.dedup_by_key(|(rank, _)| *rank);
    Ok(ranks)
}

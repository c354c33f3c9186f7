//! Finds which threads ran each parallel region of OpenMP.

use std::collections::BTreeMap;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};
use rocprof_sys_settings::Category;

#[derive(Clone, Copy)]
pub struct Team {
    /// That of its communicator.
    pub number: u32,
    pub size: u32,
}

/// The first of each series of regions that have the same team.
#[derive(Default)]
pub struct Teams(Vec<(u64, Option<Team>)>);

/// A thread had one place in the teams of consecutive regions.
struct Stint {
    regions: std::ops::Range<u64>,
    place: u32,
    thread: u32,
}

struct Survey {
    thread: u32,
    stints: Vec<Stint>,
}

impl Teams {
    /// `define` gets the threads of a team in order, and gives its number.
    pub fn of(recording: &Recording, mut define: impl FnMut(&[u32]) -> u32) -> Self {
        if !recording.sites().any(|site| site.category == Category::OMPT.name()) {
            return Self::default();
        }
        let mut survey = Survey { thread: 0, stints: Vec::new() };
        for thread in recording.threads() {
            survey.thread = thread.index;
            recording.replay(thread.index, &mut survey);
        }
        let changes = survey.stints.iter().flat_map(|Stint { regions, place, thread }| {
            [(regions.start, true), (regions.end, false)].map(|at| (at, (*place, *thread)))
        });
        let mut changes = Vec::from_iter(changes);
        changes.sort_unstable();
        let mut seated = BTreeMap::<(u32, u32), i32>::new();
        let series = changes.chunk_by(|a, b| a.0.0 == b.0.0).map(|changes| {
            for &((_, joins), member) in changes {
                *seated.entry(member).or_default() += if joins { 1 } else { -1 };
            }
            seated.retain(|_, stints| *stints > 0);
            let threads: Vec<_> = seated.keys().map(|&(_, thread)| thread).collect();
            let team = || Team { number: define(&threads), size: threads.len() as u32 };
            (changes[0].0.0, (!threads.is_empty()).then(team))
        });
        Self(series.collect())
    }

    pub fn of_region(&self, region: u64) -> Option<Team> {
        self.0[..self.0.partition_point(|&(first, _)| first <= region)].last()?.1
    }
}

impl Observer for Survey {
    fn enter(&mut self, _: SiteId, _: u64, _: Entry) {}

    fn leave(&mut self, _: u64, _: Exit) {}

    fn fact(&mut self, fact: Fact) {
        let Fact::Member { region, thread: place } = fact else { return };
        let (thread, end) = (self.thread, region.saturating_add(1));
        match self.stints.last_mut().filter(|last| (last.thread, last.place) == (thread, place)) {
            Some(last) if (last.regions.start..=last.regions.end).contains(&region) => {
                last.regions.end = last.regions.end.max(end);
            }
            _ => self.stints.push(Stint { regions: region..end, place, thread }),
        }
    }
}

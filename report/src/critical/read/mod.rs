//! The first pass: of each process, its waits with their causes inside it, and its functions' times.

mod calls;
pub mod clues;
mod collector;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use rocprof_sys_recording::devices::Dropped;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::{Recording, live};
use rocprof_sys_settings::Category;
use rustc_hash::{FxHashMap, FxHashSet};

use self::clues::Clues;
use self::collector::Collector;
use super::edges;
use super::family::Party;
use super::graph::{ChildCall, Graph, NO_SITE, Process, Thread};
use super::names::Names;
use super::roles::Roles;
use super::sampled;
use super::stack::Sums;
use crate::error::Error;
use crate::job::Job;
use crate::labels::Labels;
use crate::parallel;

/// Bounds the memory: the wrapped calls and the activities of devices, in all processes.
pub const MOST_EVENTS: u64 = 20_000_000;
pub const BYTES_WORTH_A_THREAD: u64 = 1 << 19;

/// Counts towards [`MOST_EVENTS`].
#[derive(Default)]
pub struct Allowance(AtomicU64);

impl Allowance {
    /// Whether there was room for so many more.
    pub fn take(&self, count: u64) -> bool {
        self.0.fetch_add(count, Ordering::Relaxed) + count <= MOST_EVENTS
    }
}

pub fn all(job: &Job, parties: &[Party], names: &mut Names) -> Result<Graph, Error> {
    let (names, allowance) = (Mutex::new(names), Allowance::default());
    let bytes = parties.iter().filter_map(|party| Some(party.path.metadata().ok()?.len())).sum();
    let workers = parallel::workers(bytes, BYTES_WORTH_A_THREAD);
    let reader = Reader { job, names, allowance, workers: (workers / parties.len()).max(1) };
    let parties = Vec::from_iter(parties.iter().enumerate());
    let graph = parallel::map(&parties, workers, |&(position, party)| reader.read(position, party));
    match reader.allowance.take(0) {
        true => graph.into_iter().collect(),
        false => Err(Error::TooManyWaits(job.folder().into(), MOST_EVENTS)),
    }
}

struct Reader<'a> {
    job: &'a Job<'a>,
    names: Mutex<&'a mut Names>,
    allowance: Allowance,
    /// For the threads of each process.
    workers: usize,
}

impl Reader<'_> {
    fn read(&self, position: usize, party: &Party) -> Result<Process, Error> {
        let (mut recording, _) = live::open(&party.path)?;
        let roles = Roles::new(&recording);
        let (mut threads, mut clues, totals) = self.replay(&recording, &roles, party);
        let start = party.timeline.ns(recording.process().start);
        let samples = sampled::read(&recording, self.job);
        for series in &samples.series {
            let thread = threads.binary_search_by_key(&series.thread, |thread| thread.index);
            if let Some(thread) =
                thread.ok().map(|it| &mut threads[it]).filter(|it| it.life.is_none())
            {
                let times =
                    sampled::of_thread(&recording, &samples, series.thread, &party.timeline);
                thread.life = times.first().zip(times.last()).map(|(a, b)| (a.time, b.time));
            }
        }
        let last_seen = threads.iter().filter_map(|thread| Some(thread.life?.1)).max();
        let end = recording.end().map(|end| party.timeline.ns(end.time));
        let last_sample =
            (!samples.series.is_empty()).then(|| party.timeline.ns(samples.last_time));
        let mut process = Process {
            start,
            end: end.max(last_seen).max(last_sample).unwrap_or(0).max(start),
            event_bytes: threads.iter().map(|thread| recording.event_bytes(thread.index)).sum(),
            threads,
            has_samples: !samples.series.is_empty(),
            lacks_activities: recording.records::<Dropped>().next().is_some(),
            ..Process::default()
        };
        for (thread, clues) in clues.iter_mut().enumerate() {
            process.calls_mpi |= clues.calls_mpi;
            let calls = clues.child_calls.drain(..);
            process.child_calls.extend(calls.map(|it| ChildCall { thread, ..it }));
            for (bracket, wait) in process.mpi_brackets.iter_mut().zip(clues.mpi_brackets) {
                *bracket = bracket.or(wait.map(|wait| (thread, wait)));
            }
        }
        edges::threads::link(position, &recording, &mut process, &clues);
        edges::openmp::link(position, &mut process, &clues);
        let work = edges::devices::read(&recording, self.job, &party.timeline, &self.allowance);

        let of_waits = process.threads.iter().flat_map(|thread| &thread.waits);
        let mut sites = FxHashSet::from_iter(totals.keys().copied());
        sites.extend(of_waits.flat_map(|wait| [wait.call, wait.caller]));
        let launches = clues.iter().flat_map(|clues| &clues.launches);
        sites.extend(launches.flat_map(|it| [it.launch.call, it.launch.caller]));
        let sites = BTreeSet::from_iter(sites.into_iter().filter(|&site| site != NO_SITE));
        let labels = Labels::new(&mut recording, sites.clone());
        let sampled = sampled::totals(&recording, &samples);
        let kind_of = |site| recording.site(site).map_or(SiteKind::Function, |site| site.kind);
        process.has_functions = sites.iter().any(|&site| kind_of(site) == SiteKind::Function);
        // The samples then divide the time of regions among functions, and it must not count twice.
        let is_sampled = process.has_samples && !process.has_functions;

        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        for site in sites {
            let (id, name) = names.add(labels.of(site));
            name.is_wrapped |= kind_of(site) == SiteKind::Wrapped
                && name.label.category != Category::KOKKOS.name();
            let ticks = totals.get(&site).filter(|_| !(is_sampled && roles.of(site).holds_code()));
            let ticks = ticks.copied().unwrap_or(0);
            name.total_ns[0] += party.timeline.timebase().duration_ns(ticks);
            process.names.insert(site, id);
        }
        for (label, ns) in samples.labels.all().iter().zip(sampled).filter(|(_, ns)| *ns > 0) {
            names.add(label).1.total_ns[1] += ns;
        }
        let work = work.named(&mut names);
        drop(names);
        edges::devices::link(position, &mut process, &clues, work);
        Ok(process)
    }

    /// Also gives the ticks of self time of each site.
    fn replay(
        &self,
        recording: &Recording,
        roles: &Roles,
        party: &Party,
    ) -> (Vec<Thread>, Vec<Clues>, FxHashMap<SiteId, u64>) {
        let indices = BTreeSet::from_iter(recording.threads().map(|it| it.index).chain([0]));
        let start = || (Sums::default(), Vec::new());
        let parts =
            parallel::fold(&Vec::from_iter(indices), self.workers, start, |part, _, &index| {
                let mut collector =
                    Collector::new(index, roles, &party.timeline, &mut part.0, &self.allowance);
                recording.replay(index, &mut collector);
                part.1.push(collector.finish());
            });
        let (mut totals, mut all) = (FxHashMap::<_, u64>::default(), Vec::new());
        for (mut sums, threads) in parts {
            sums.drain(|site, ticks| *totals.entry(site).or_default() += ticks);
            all.extend(threads);
        }
        all.sort_by_key(|(thread, _)| thread.index);
        let (threads, clues) = all.into_iter().unzip();
        (threads, clues, totals)
    }
}

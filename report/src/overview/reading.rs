//! What the overview keeps of one process, once its run is closed.

use std::collections::BTreeSet;

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_settings::ThreadList;

use super::Source;
use super::events::Events;
use super::idle::{Idle, is_idle_wait};
use super::sampled::Sampled;
use super::uneven::{OwnTimes, Uneven};
use crate::critical::waits_for_a_lock;
use crate::devices::Amount;
use crate::labels::{Label, LabelId};
use crate::profile::job::{MatrixRow, row};
use crate::run::Run;
use crate::samples::Samples;
use crate::tree::{self, Node, Shape, Stats, Tree};

/// One rank, or another process. Its figures are of the window and the threads that were read.
#[derive(Default)]
pub struct Part {
    /// None if it is alone, or is the child of a rank.
    pub rank: Option<u32>,
    pub pid: u32,
    pub host: String,
    pub name: String,
    pub threads: usize,
    /// Whether it ran a file that was rewritten.
    pub is_rewritten: bool,
    pub run_ns: u64,
    pub mpi_ns: u64,
    /// The part of that on the first thread that calls MPI.
    pub main_mpi_ns: u64,
    /// The calls that take a lock, and their time.
    pub locks: (u64, u64),
    pub kernels: (u64, u64),
    pub transfers: (u64, u64),
    pub events: Events,
    /// What the events of one thread have cost at most.
    pub most_cost_ns: u64,
    /// By source, if that was asked for.
    pub uneven: [Option<Uneven>; 3],
    /// Whether the samples weigh real time, and not CPU time.
    pub samples_real_time: bool,
    /// By source, the self time of each function that it has.
    pub own_ns: [Vec<(LabelId, u64)>; 3],
    pub sent: MatrixRow,
}

impl Part {
    /// What tells its process from the others.
    pub fn process(&self) -> (&str, u32, Option<u32>) {
        (&self.host, self.pid, self.rank)
    }
}

pub struct Reading {
    pub part: Part,
    pub(super) command: String,
    /// Those of each source in turn.
    pub(super) labels: Vec<Label>,
    pub(super) trees: [Tree; 3],
    pub(super) idle: [Idle; 3],
    pub(super) notes: Vec<String>,
    pub(super) most_paths: usize,
}

/// What to read of a process.
#[derive(Default)]
pub struct Scope {
    /// If it names any, or `all`, their idle time counts too.
    pub threads: ThreadList,
    pub compares_threads: bool,
}

impl Scope {
    /// Their work belongs to no thread, so only all threads have it.
    fn has_devices(&self) -> bool {
        takes_all(&self.threads)
    }
}

/// Whether a list is empty, or is `all`.
pub fn takes_all(list: &ThreadList) -> bool {
    list.contains(0) && list.contains(u32::MAX)
}

impl Reading {
    pub fn of(run: &Run, samples: &Samples, scope: &Scope) -> Self {
        let threads = &scope.threads;
        let refolded = refold(run, threads);
        let sites = refolded.as_ref().unwrap_or(&run.tree);
        let lists = [run.labels.all(), samples.labels.all(), run.devices.labels.all()];
        let first_of_samples = lists[0].len() as LabelId;
        let first_of_devices = first_of_samples + lists[1].len() as LabelId;
        let labels = lists.concat();

        let mut part = describe(run, scope);
        let is_wanted = |thread, node: &Node| match threads.is_all() {
            true => !is_idle_wait(run, sites, node),
            false => threads.contains(thread),
        };
        let mut calls = sites.of_threads(is_wanted, |site| run.labels.id_of(site));
        let mut devices =
            run.devices.tree.of_threads(|_, _| scope.has_devices(), |it| first_of_devices + it);
        for node in calls.nodes.iter_mut().chain(&mut devices.nodes) {
            node.stats.scale(run.timebase.ns_per_tick());
        }
        // Empty polls have no times of their own, and can seem to outlast their caller.
        for Stats { sum, in_callees, .. } in calls.nodes.iter_mut().map(|node| &mut node.stats) {
            *in_callees = (*in_callees).min(*sum);
        }
        let time_in = |is_wanted: &dyn Fn(SiteId) -> bool| {
            let mut is_marked = vec![false; labels.len() + 1];
            for site in run.recording.sites().map(|site| site.id).filter(|&site| is_wanted(site)) {
                let label = run.labels.id_of(site);
                is_marked[label as usize] = label < first_of_samples;
            }
            let stats = calls.outermost(|label| is_marked[label as usize]);
            (stats.count, stats.sum.max(0).cast_unsigned())
        };
        part.mpi_ns = time_in(&|site| run.wrapped.is_mpi(site)).1;
        part.main_mpi_ns = main_mpi_ns(run, sites, threads).unwrap_or(part.mpi_ns);
        part.locks = time_in(&|site| run.recording.site(site).is_some_and(waits_for_a_lock));

        let mut events = Events::by_thread(run, sites, threads);
        let sampled = Sampled::fold(run, samples, scope, first_of_samples, &mut events);
        part.samples_real_time = sampled.is_of_real_time;
        part.most_cost_ns = events.values().map(Events::cost_ns).max().unwrap_or(0);
        part.events = Events::sum(events.into_values());
        if scope.compares_threads && part.threads > 1 {
            let of_calls = OwnTimes::of_calls(run, sites, |thread| threads.contains(thread));
            part.uneven =
                [of_calls.most_uneven(&run.labels), sampled.own.most_uneven(&samples.labels), None];
        }
        let idle = if threads.is_all() { Idle::of_calls(run, sites) } else { Idle::default() };
        let (idle, trees) = ([idle, sampled.idle, Idle::default()], [calls, sampled.tree, devices]);
        part.own_ns = Source::ALL.map(|it| own_times(&trees[it as usize], it, labels.len()));
        let mut notes = run.notes.clone();
        notes.extend(samples.notes.iter().filter(|note| !run.notes.contains(note)).cloned());
        let command = run.recording.process().command_line.join(" ");
        Self { part, command, labels, trees, idle, notes, most_paths: run.folded_paths() }
    }
}

/// The tree of paths, if the run's own is of another shape or is not cut to its window.
fn refold(run: &Run, threads: &ThreadList) -> Option<Tree> {
    if matches!(run.shape(), Shape::Paths(_)) {
        return None;
    }
    let (from, to) = run.bounds();
    let wanted = run.recording.threads().map(|it| it.index).filter(|&it| threads.contains(it));
    let stretches = wanted.map(|it| (it, run.recording.stretch_between(it, from, to)));
    let stretches = Vec::from_iter(stretches);
    Some(tree::fold_between(&run.recording, &stretches, (from, to), run.folded_paths()))
}

fn describe(run: &Run, scope: &Scope) -> Part {
    let (process, (from, to)) = (run.recording.process(), run.bounds());
    let job_size = process.rank_count.unwrap_or(1);
    let of_devices = |amount: Amount| match scope.has_devices() {
        true => (amount.count, run.timebase.duration_ns(amount.ticks)),
        false => (0, 0),
    };
    Part {
        rank: process.rank.filter(|_| job_size > 1 && !run.names.is_under_rank()),
        pid: process.pid,
        host: process.host.clone(),
        name: process.executable.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        threads: run.recording.threads().filter(|it| scope.threads.contains(it.index)).count(),
        is_rewritten: !run.recording.modules().is_empty(),
        run_ns: run.ns_at(run.end_time().min(to)).saturating_sub(run.ns_at(from)),
        kernels: of_devices(run.devices.kernels),
        transfers: of_devices(run.devices.transfers),
        sent: row(&run.census.traffic.sent, job_size),
        ..Part::default()
    }
}

/// The time in MPI of the first thread that calls it, if others do so too.
fn main_mpi_ns(run: &Run, sites: &Tree, threads: &ThreadList) -> Option<u64> {
    run.wrapped.mpi_sites().next()?;
    let calls = sites.nodes.iter().filter(|node| node.is_call() && run.wrapped.is_mpi(node.key));
    let callers = calls.map(|node| sites.node(node.thread).key).filter(|&it| threads.contains(it));
    let callers = BTreeSet::from_iter(callers);
    let first = *callers.first().filter(|_| callers.len() > 1)?;
    let own = sites.of_threads(|thread, _| thread == first, |site| site);
    let ticks = own.outermost(|site| run.wrapped.is_mpi(site)).sum;
    Some(run.timebase.duration_ns(ticks.max(0).cast_unsigned()))
}

fn own_times(tree: &Tree, source: Source, labels: usize) -> Vec<(LabelId, u64)> {
    let mut times = vec![None::<u64>; labels];
    for node in tree.nodes.iter().filter(|node| source.has_as_function(node)) {
        let ns = times[node.key as usize].get_or_insert(0);
        *ns = ns.saturating_add(node.stats.own().max(0).cast_unsigned());
    }
    (0..).zip(times).filter_map(|(label, ns)| Some((label, ns?))).collect()
}

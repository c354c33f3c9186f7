//! What the overview keeps of one process, once its run is closed.

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::samples::Trigger;
use rocprof_sys_settings::ThreadList;

use super::Source;
use crate::critical::waits_for_a_lock;
use crate::devices::Amount;
use crate::labels::{Label, LabelId};
use crate::profile::job::{MatrixRow, row};
use crate::run::Run;
use crate::samples::{Samples, Weight};
use crate::tree::{self, Shape, StackFold, Stats, Tree};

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
    /// The calls that take a lock, and their time.
    pub locks: (u64, u64),
    pub kernels: (u64, u64),
    pub transfers: (u64, u64),
    /// Of the program's own functions, loops and regions.
    pub own_calls: u64,
    pub wrapped_calls: u64,
    pub empty_polls: u64,
    pub samples: u64,
    /// Whether the samples weigh real time, and not CPU time.
    pub samples_real_time: bool,
    /// By source, the self time of each function that it has.
    pub own_ns: [Vec<(LabelId, u64)>; 3],
    pub sent: MatrixRow,
}

pub struct Reading {
    pub part: Part,
    pub(super) command: String,
    /// Those of each source in turn.
    pub(super) labels: Vec<Label>,
    pub(super) trees: [Tree; 3],
    pub(super) notes: Vec<String>,
    pub(super) most_paths: usize,
}

impl Reading {
    /// Reads all threads.
    pub fn of(run: &Run, samples: &Samples) -> Self {
        Self::of_threads(run, samples, &ThreadList::default())
    }

    /// The work of devices belongs to no thread, so only all threads have it.
    pub fn of_threads(run: &Run, samples: &Samples, threads: &ThreadList) -> Self {
        let is_wanted = |thread| threads.contains(thread);
        let refolded = refold(run, threads);
        let sites = refolded.as_ref().unwrap_or(&run.tree);
        let lists = [run.labels.all(), samples.labels.all(), run.devices.labels.all()];
        let first_of_samples = lists[0].len() as LabelId;
        let first_of_devices = first_of_samples + lists[1].len() as LabelId;
        let labels = lists.concat();

        let mut part = describe(run, threads);
        let mut calls = sites.of_threads(is_wanted, |site| run.labels.id_of(site));
        let mut devices =
            run.devices.tree.of_threads(|_| threads.is_all(), |label| first_of_devices + label);
        for node in calls.nodes.iter_mut().chain(&mut devices.nodes) {
            node.stats.scale(run.timebase.ns_per_tick());
        }
        // Empty polls have no times of their own, and can seem to outlast their caller.
        for Stats { sum, in_callees, .. } in calls.nodes.iter_mut().map(|node| &mut node.stats) {
            *in_callees = (*in_callees).min(*sum);
        }
        count_calls(run, sites, threads, &mut part);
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
        part.locks = time_in(&|site| run.recording.site(site).is_some_and(waits_for_a_lock));

        let sampled = fold_samples(run, samples, threads, first_of_samples, &mut part);
        let trees = [calls, sampled, devices];
        part.own_ns = Source::ALL.map(|it| own_times(&trees[it as usize], it, labels.len()));
        let mut notes = run.notes.clone();
        notes.extend(samples.notes.iter().filter(|note| !run.notes.contains(note)).cloned());
        let command = run.recording.process().command_line.join(" ");
        Self { part, command, labels, trees, notes, most_paths: run.folded_paths() }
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

fn describe(run: &Run, threads: &ThreadList) -> Part {
    let (process, (from, to)) = (run.recording.process(), run.bounds());
    let job_size = process.rank_count.unwrap_or(1);
    let is_child = run.names.id().is_some_and(|id| id.contains('-'));
    let of_devices = |amount: Amount| match threads.is_all() {
        true => (amount.count, run.timebase.duration_ns(amount.ticks)),
        false => (0, 0),
    };
    Part {
        rank: process.rank.filter(|_| job_size > 1 && !is_child),
        pid: process.pid,
        host: process.host.clone(),
        name: process.executable.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        threads: run.recording.threads().filter(|thread| threads.contains(thread.index)).count(),
        is_rewritten: !run.recording.modules().is_empty(),
        run_ns: run.ns_at(run.end_time().min(to)).saturating_sub(run.ns_at(from)),
        kernels: of_devices(run.devices.kernels),
        transfers: of_devices(run.devices.transfers),
        sent: row(&run.census.traffic.sent, job_size),
        ..Part::default()
    }
}

fn count_calls(run: &Run, sites: &Tree, threads: &ThreadList, part: &mut Part) {
    let calls = sites.nodes.iter().filter(|node| node.is_call());
    for node in calls.filter(|node| threads.contains(sites.node(node.thread).key)) {
        let Stats { count, polled, .. } = node.stats;
        match run.recording.site(node.key).map(|site| site.kind) {
            Some(SiteKind::Wrapped) => part.wrapped_calls += count - polled,
            _ => part.own_calls += count - polled,
        }
        part.empty_polls += polled;
    }
}

fn fold_samples(
    run: &Run,
    samples: &Samples,
    threads: &ThreadList,
    first_label: LabelId,
    part: &mut Part,
) -> Tree {
    let ((from, to), mut fold) = (run.bounds(), StackFold::new(run.folded_paths()));
    part.samples_real_time = samples.of_trigger(Trigger::RealTime).next().is_some();
    let weight = if part.samples_real_time { Weight::Wall } else { Weight::Cpu };
    // Samples that no output needs have no names.
    let named = samples.best_for(weight).filter(|_| !samples.locations.is_empty());
    for series in named.filter(|series| threads.contains(series.thread)) {
        samples.replay(&run.recording, series, |sample, stack| {
            if from < sample.time && sample.time <= to {
                let labels = samples.labels_of(stack).map(|label| first_label + label);
                fold.add(0, labels, samples.weigh(sample, weight).cast_signed(), sample.time);
                part.samples += 1;
            }
        });
    }
    fold.tree
}

fn own_times(tree: &Tree, source: Source, labels: usize) -> Vec<(LabelId, u64)> {
    let mut times = vec![None::<u64>; labels];
    for node in tree.nodes.iter().filter(|node| source.has_as_function(node)) {
        let ns = times[node.key as usize].get_or_insert(0);
        *ns = ns.saturating_add(node.stats.own().max(0).cast_unsigned());
    }
    (0..).zip(times).filter_map(|(label, ns)| Some((label, ns?))).collect()
}

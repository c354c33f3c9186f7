//! What the job profile keeps of one rank, once its run is closed.

use rocprof_sys_settings::Component;

use crate::labels::Label;
use crate::profile::measured::Measured;
use crate::run::Run;
use crate::tree::{ByPeer, Stats, Tree, Volume};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// In nanoseconds.
    Time,
    Percent,
    Count,
}

/// The figures of a rank: the key in the JSON file, the words in the text, and what it is.
pub const FIGURES: [(&str, &str, Quantity); 18] = [
    ("run_time", "run time", Quantity::Time),
    ("mpi_time", "time in MPI", Quantity::Time),
    ("mpi_percent", "% in MPI", Quantity::Percent),
    ("messages_sent", "messages sent", Quantity::Count),
    ("bytes_sent", "bytes sent", Quantity::Count),
    ("messages_received", "messages received", Quantity::Count),
    ("bytes_received", "bytes received", Quantity::Count),
    ("collectives", "collectives", Quantity::Count),
    ("collective_bytes", "bytes to collectives", Quantity::Count),
    ("one_sided_accesses", "one-sided accesses", Quantity::Count),
    ("one_sided_bytes", "one-sided bytes", Quantity::Count),
    ("file_bytes_read", "file bytes read", Quantity::Count),
    ("file_bytes_written", "file bytes written", Quantity::Count),
    ("kernels", "kernels", Quantity::Count),
    ("kernel_time", "time in kernels", Quantity::Time),
    ("device_transfers", "device transfers", Quantity::Count),
    ("device_transfer_time", "time in device transfers", Quantity::Time),
    ("device_transfer_bytes", "bytes in device transfers", Quantity::Count),
];
/// Places in that list.
pub const MPI_PERCENT: usize = 2;
pub const MESSAGES_SENT: usize = 3;

/// The same for the figures of a function.
pub const FUNCTION_FIGURES: [(&str, &str, Quantity); 3] = [
    ("calls", "calls", Quantity::Count),
    ("total", "total", Quantity::Time),
    ("self", "self", Quantity::Time),
];

/// In order of the peers. The first is `None` if some are no ranks of the job, or are not known.
pub type MatrixRow = Vec<(Option<u32>, Volume)>;

pub struct Digest {
    pub rank: u32,
    pub pid: u32,
    pub command: String,
    pub threads: usize,
    pub has_samples: bool,
    pub figures: [f64; FIGURES.len()],
    /// Those of the devices come last. The times of their muting are nanoseconds since the start.
    pub labels: Vec<Label>,
    /// One for each label.
    pub functions: Vec<[f64; FUNCTION_FIGURES.len()]>,
    pub sent: MatrixRow,
    pub one_sided: MatrixRow,
    pub notes: Vec<String>,
    /// Their keys are labels, and their times are nanoseconds.
    pub trees: Vec<(Measured, Tree)>,
    pub folded_paths: usize,
}

impl Digest {
    pub fn of(run: &Run, rank: u32, job_size: u32, wants_trees: bool) -> Self {
        let mut labels = run.labels.all().to_vec();
        for label in labels.iter_mut().filter(|label| !label.muted.is_empty()) {
            label.muted = vec![(run.ns_at(label.muted[0].0), None)];
        }
        labels.extend_from_slice(run.devices.labels.all());
        let in_mpi = time_in_mpi(run);
        let run_time = ns(run, (run.end_time() - run.start_time()).cast_signed());

        let traffic = &run.census.traffic;
        let [sent, one_sided] = [&traffic.sent, &traffic.one_sided].map(|it| row(it, job_size));
        let [all_sent, all_one_sided] = [&sent, &one_sided].map(|row| sum(row));
        let mut figures = vec![run_time, in_mpi, 100.0 * in_mpi / run_time.max(1.0)];
        for volume in [all_sent, traffic.received, traffic.collectives, all_one_sided] {
            figures.extend([volume.count as f64, volume.bytes as f64]);
        }
        figures.extend([traffic.file_reads, traffic.file_writes].map(|it| it.bytes as f64));
        for amount in [run.devices.kernels, run.devices.transfers] {
            figures.extend([amount.count as f64, ns(run, amount.ticks.cast_signed())]);
        }
        figures.push(run.devices.transfers.bytes as f64);
        let process = run.recording.process();
        Self {
            rank,
            pid: process.pid,
            command: process.command_line.join(" "),
            threads: run.recording.threads().count(),
            has_samples: run.settings.use_sampling,
            figures: figures.try_into().expect("there is one for each name"),
            labels,
            functions: functions(run),
            sent,
            one_sided,
            notes: run.notes.clone(),
            trees: if wants_trees { trees(run) } else { Vec::new() },
            folded_paths: run.folded_paths(),
        }
    }
}

fn ns(run: &Run, ticks: i64) -> f64 {
    (ticks as f64 * run.timebase.ns_per_tick()).round()
}

/// A call that a callback makes is within the time of the call that ran the callback.
fn time_in_mpi(run: &Run) -> f64 {
    ns(run, run.tree.outermost(|site| run.wrapped.is_mpi(site)).sum)
}

/// Summed over the threads and the paths, as in a flat profile.
fn functions(run: &Run) -> Vec<[f64; 3]> {
    let of_host = run.labels.all().len();
    let mut sums = vec![Stats::default(); of_host + run.devices.labels.all().len()];
    // The devices themselves are no functions.
    for node in run.devices.tree.paths().filter(|node| node.depth > 1) {
        sums[of_host + node.key as usize].merge(&node.stats);
    }
    for node in run.tree.nodes.iter().filter(|node| node.is_call()) {
        sums[run.labels.id_of(node.key) as usize].merge(&node.stats);
    }
    sums.iter()
        .map(|stats| [stats.count as f64, ns(run, stats.sum), ns(run, stats.own())])
        .collect()
}

pub fn row(by_peer: &ByPeer, job_size: u32) -> MatrixRow {
    let in_job =
        |(peer, volume): (&Option<u32>, &Volume)| (peer.filter(|&it| it < job_size), *volume);
    let mut row: MatrixRow = by_peer.iter().map(in_job).collect();
    row.sort_unstable_by_key(|&(peer, _)| peer);
    let outside = row.partition_point(|(peer, _)| peer.is_none());
    if outside > 1 {
        let all = (None, sum(&row[..outside]));
        row.splice(..outside, [all]);
    }
    row
}

fn sum(row: &[(Option<u32>, Volume)]) -> Volume {
    let mut sum = Volume::default();
    row.iter().for_each(|&(_, volume)| sum.add(volume));
    sum
}

fn trees(run: &Run) -> Vec<(Measured, Tree)> {
    let with_tree = |measured: Measured| {
        let own = measured.fold(run);
        let tree = own.as_ref().unwrap_or(&run.tree).with_keys(|site| run.labels.id_of(site));
        (measured, tree)
    };
    let of_devices = run.devices.have_times().then(|| {
        let first_label = run.labels.all().len() as u32;
        (Measured::of_devices(), run.devices.tree.with_keys(|label| first_label + label))
    });
    let in_ns = |(measured, mut tree): (Measured, Tree)| {
        for stats in tree.nodes.iter_mut().map(|node| &mut node.stats) {
            if stats.first < u64::MAX {
                stats.first = run.ns_at(stats.first);
            }
            if measured.component == Component::WallClock {
                stats.scale(run.timebase.ns_per_tick());
            }
        }
        (measured, tree)
    };
    // The rank's own export has said what is missing.
    Measured::all(run, &mut Vec::new())
        .into_iter()
        .map(with_tree)
        .chain(of_devices)
        .map(in_ns)
        .collect()
}

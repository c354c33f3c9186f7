//! The figures of a summary, each as a line of text and as a field of JSON.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::findings::Findings;
use super::table::percent;
use crate::critical::share;
use crate::labels::Label;
use crate::overview::{Event, Overview, Source};
use crate::profile::job::spread::Spread;
use crate::wording::{counted, duration, some_of};

/// Threads are uneven if an even split of one function could gain one part in so many of the run.
const LEAST_UNEVEN_PART: u64 = 20;
const FUNCTIONS_ON_THE_PATH: usize = 3;

pub struct Figures(pub Vec<Figure>);

pub struct Figure {
    key: &'static str,
    /// Null if the run has none.
    value: Value,
    pub title: &'static str,
    pub text: Option<String>,
}

/// A figure's text and value, if the run has it.
type Found = Option<(String, Value)>;

impl Figures {
    pub fn of(findings: &Findings, source: Source) -> Self {
        let overview = &findings.overview;
        let all = [
            ("mpi", "MPI", mpi(overview)),
            ("locks", "Locks", locks(overview)),
            ("gpus", "GPUs", gpus(overview)),
            ("imbalance", "Imbalance", imbalance(overview)),
            ("thread_imbalance", "Threads", thread_imbalance(findings, source)),
            ("critical_path", "Critical path", critical_path(findings)),
            ("muted", "Muted", muted(overview)),
            ("estimated_overhead", "Our overhead", overhead(findings)),
        ];
        let figure = |(key, title, found): (_, _, Found)| {
            let (text, value) = found.unzip();
            Figure { key, value: value.unwrap_or_default(), title, text }
        };
        Self(all.map(figure).into())
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> {
        self.0.iter().map(|figure| (figure.key, figure.value.clone()))
    }
}

fn mpi(overview: &Overview) -> Found {
    let ns = Some(overview.sum(|part| part.mpi_ns)).filter(|&ns| ns > 0)?;
    let whole = overview.sum(|it| if it.rank.is_some() || it.mpi_ns > 0 { it.run_ns } else { 0 });
    Some((
        format!("{}, {} of the ranks' run time", duration(ns), share(ns, whole)),
        json!({ "time_ns": ns, "percent": percent(ns as f64, whole as f64) }),
    ))
}

fn locks(overview: &Overview) -> Found {
    let calls = Some(overview.sum(|part| part.locks.0)).filter(|&calls| calls > 0)?;
    let ns = overview.sum(|part| part.locks.1);
    Some((
        format!("{} in {} to take one", duration(ns), counted(calls, "call")),
        json!({ "time_ns": ns, "count": calls }),
    ))
}

fn gpus(overview: &Overview) -> Found {
    let (kernels, kernel_ns) = (overview.sum(|it| it.kernels.0), overview.sum(|it| it.kernels.1));
    let transfers = overview.sum(|part| part.transfers.0);
    let transfer_ns = overview.sum(|part| part.transfers.1);
    let amounts = [(kernel_ns, kernels, "kernel"), (transfer_ns, transfers, "transfer")];
    let amounts = amounts.into_iter().filter(|&(_, count, _)| count > 0);
    let amounts =
        amounts.map(|(ns, count, noun)| format!("{} in {}", duration(ns), counted(count, noun)));
    let text = format!("{} (--source devices lists them)", some_of(amounts));
    let value = json!({
        "kernels": kernels, "kernel_ns": kernel_ns, "transfers": transfers, "transfer_ns": transfer_ns,
    });
    (kernels > 0 || transfers > 0).then_some((text, value))
}

/// Ranks wait for each other in MPI, so it is the time outside that differs.
fn imbalance(overview: &Overview) -> Found {
    let ranks = Vec::from_iter(overview.parts.iter().filter(|part| part.rank.is_some()));
    let mut outside = Spread::default();
    for (place, part) in ranks.iter().enumerate() {
        outside.add(place, part.run_ns.saturating_sub(part.main_mpi_ns) as f64);
    }
    let rank = ranks.get(outside.max.1).filter(|_| ranks.len() > 1)?.rank?;
    let (most, mean) = (outside.max.0 as u64, outside.mean().round() as u64);
    let above = most.saturating_sub(mean);
    let time = match ranks.iter().any(|part| part.mpi_ns > 0) {
        true => format!("spends {} outside MPI", duration(most)),
        false => format!("runs for {}", duration(most)),
    };
    let text =
        format!("rank {rank} {time}, {} above the mean of {}", share(above, mean), duration(mean));
    let percent = percent(above as f64, mean as f64);
    Some((text, json!({ "rank": rank, "max_ns": most, "mean_ns": mean, "percent": percent })))
}

fn thread_imbalance(findings: &Findings, source: Source) -> Found {
    let parts = findings.overview.parts.iter();
    let all = parts.filter_map(|part| Some((part, part.uneven[source as usize].as_ref()?)));
    let (part, it) = all.min_by_key(|(_, uneven)| Reverse(uneven.excess_ns()))?;
    let owner = match part.rank {
        Some(rank) => format!(" of rank {rank}"),
        None if findings.overview.processes() > 1 => format!(" of process {}", part.pid),
        None => String::new(),
    };
    let text = format!(
        "thread {}{owner} spends {} in {}, {} above the mean of the {} that run it",
        it.thread,
        duration(it.most_ns),
        it.name,
        share(it.excess_ns(), it.mean_ns),
        it.threads
    );
    let value = json!({
        "name": it.name, "rank": part.rank, "pid": part.pid, "thread": it.thread,
        "threads": it.threads, "max_ns": it.most_ns, "mean_ns": it.mean_ns,
        "percent": percent(it.excess_ns() as f64, it.mean_ns as f64),
    });
    (it.excess_ns() > findings.run_ns() / LEAST_UNEVEN_PART).then_some((text, value))
}

fn critical_path(findings: &Findings) -> Found {
    let Some(path) = &findings.critical_path else {
        let is_parallel = findings.threads() > 1 && !findings.has_dependencies;
        let hint = "not recorded; run with ROCPROFSYS_CRITICAL_TRACE=1";
        return is_parallel.then(|| (hint.into(), Value::Null));
    };
    let on_path = || path.functions.iter().filter(|function| function.on_path_ns > 0);
    let shares = on_path()
        .take(FUNCTIONS_ON_THE_PATH)
        .map(|it| format!("{} {}", it.name, share(it.on_path_ns, path.length_ns)));
    let functions = on_path().map(|it| json!({ "name": it.name, "on_path_ns": it.on_path_ns }));
    Some((
        format!("{}: {}", duration(path.length_ns), some_of(shares)),
        json!({ "length_ns": path.length_ns, "functions": Value::from_iter(functions) }),
    ))
}

fn muted(overview: &Overview) -> Found {
    let is_muted = |label: &&Label| !label.muted.is_empty();
    let mut names = Vec::from_iter(overview.labels.all.iter().filter(is_muted).map(|it| &it.name));
    names.sort();
    (!names.is_empty()).then(|| (some_of(names.iter().copied().cloned()), json!(names)))
}

/// Threads pay side by side, so the share of the run time is that of the one that pays most.
fn overhead(findings: &Findings) -> Found {
    const NAMES: [(&str, &str); 4] = [
        ("calls", "call"),
        ("wrapped_calls", "wrapped call"),
        ("empty_polls", "empty poll"),
        ("samples", "sample"),
    ];
    let (overview, whole) = (&findings.overview, findings.run_ns());
    let (events, most) =
        (overview.events(), overview.parts.iter().map(|it| it.most_cost_ns).max()?);
    let ns = Some(events.cost_ns()).filter(|&ns| ns > 0)?;
    let mut value = json!({
        "time_ns": ns, "max_thread_ns": most, "percent": percent(most as f64, whole as f64),
    });
    let mut terms = Vec::new();
    for ((key, noun), kind) in NAMES.into_iter().zip(Event::ALL) {
        let (count, each) = (events.count(kind), kind.cost_ns());
        value[key] = json!({ "count": count, "ns_each": each });
        terms
            .extend((count > 0).then(|| format!("{} at {}", counted(count, noun), duration(each))));
    }
    let (time, share, terms) = (duration(most), share(most, whole), terms.join(", "));
    let text = match most == ns {
        true => format!("an estimate: {time}, {share} of the run time ({terms})"),
        false => format!(
            "an estimate: up to {time} on a thread, {share} of the run time (in all, {terms})"
        ),
    };
    Some((text, value))
}

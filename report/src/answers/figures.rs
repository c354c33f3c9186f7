//! The figures of a summary, each as a line of text and as a field of JSON.

use serde_json::{Value, json};

use super::findings::Findings;
use super::table::percent;
use crate::critical::share;
use crate::labels::Label;
use crate::overview::{Overview, Part};
use crate::profile::job::spread::Spread;
use crate::wording::{counted, duration, some_of};

/// What each event adds to the program's time, rounded from `docs/performance.md`.
const NS_FOR_A_CALL: u64 = 40;
const NS_FOR_A_WRAPPED_CALL: u64 = 60;
const NS_FOR_AN_EMPTY_POLL: u64 = 35;
const NS_FOR_A_SAMPLE: u64 = 50_000;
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
    pub fn of(findings: &Findings) -> Self {
        let overview = &findings.overview;
        let all = [
            ("mpi", "MPI", mpi(overview)),
            ("locks", "Locks", locks(overview)),
            ("gpus", "GPUs", gpus(overview)),
            ("imbalance", "Imbalance", imbalance(overview)),
            ("critical_path", "Critical path", critical_path(findings)),
            ("muted", "Muted", muted(overview)),
            ("estimated_overhead", "Our overhead", overhead(overview)),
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

fn sum(overview: &Overview, figure: impl Fn(&Part) -> u64) -> u64 {
    overview.parts.iter().map(figure).fold(0, u64::saturating_add)
}

fn mpi(overview: &Overview) -> Found {
    let ns = Some(sum(overview, |part| part.mpi_ns)).filter(|&ns| ns > 0)?;
    let whole = sum(overview, |it| if it.rank.is_some() || it.mpi_ns > 0 { it.run_ns } else { 0 });
    Some((
        format!("{}, {} of the ranks' run time", duration(ns), share(ns, whole)),
        json!({ "time_ns": ns, "percent": percent(ns as f64, whole as f64) }),
    ))
}

fn locks(overview: &Overview) -> Found {
    let calls = Some(sum(overview, |part| part.locks.0)).filter(|&calls| calls > 0)?;
    let ns = sum(overview, |part| part.locks.1);
    Some((
        format!("{} in {} to take one", duration(ns), counted(calls, "call")),
        json!({ "time_ns": ns, "count": calls }),
    ))
}

fn gpus(overview: &Overview) -> Found {
    let (kernels, kernel_ns) = (sum(overview, |it| it.kernels.0), sum(overview, |it| it.kernels.1));
    let transfers = sum(overview, |part| part.transfers.0);
    let transfer_ns = sum(overview, |part| part.transfers.1);
    let text = format!(
        "{} in {}, {} in {} (--source devices lists them)",
        duration(kernel_ns),
        counted(kernels, "kernel"),
        duration(transfer_ns),
        counted(transfers, "transfer")
    );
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
        outside.add(place, part.run_ns.saturating_sub(part.mpi_ns) as f64);
    }
    let rank = ranks.get(outside.max.1).filter(|_| ranks.len() > 1)?.rank?;
    let (most, mean) = (outside.max.0 as u64, outside.mean().round() as u64);
    let above = most.saturating_sub(mean);
    let text = format!(
        "rank {rank} spends {} outside MPI, {} above the mean of {}",
        duration(most),
        share(above, mean),
        duration(mean)
    );
    let percent = percent(above as f64, mean as f64);
    Some((text, json!({ "rank": rank, "max_ns": most, "mean_ns": mean, "percent": percent })))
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

fn overhead(overview: &Overview) -> Found {
    let events = [
        ("calls", "call", sum(overview, |part| part.own_calls), NS_FOR_A_CALL),
        (
            "wrapped_calls",
            "wrapped call",
            sum(overview, |it| it.wrapped_calls),
            NS_FOR_A_WRAPPED_CALL,
        ),
        ("empty_polls", "empty poll", sum(overview, |part| part.empty_polls), NS_FOR_AN_EMPTY_POLL),
        ("samples", "sample", sum(overview, |part| part.samples), NS_FOR_A_SAMPLE),
    ];
    let costs = events.iter().map(|&(.., count, each)| count.saturating_mul(each));
    let ns = Some(costs.fold(0, u64::saturating_add)).filter(|&ns| ns > 0)?;
    let whole = sum(overview, |part| part.run_ns);
    let mut value = json!({ "time_ns": ns, "percent": percent(ns as f64, whole as f64) });
    let mut terms = Vec::new();
    for (key, noun, count, each) in events {
        value[key] = json!({ "count": count, "ns_each": each });
        terms
            .extend((count > 0).then(|| format!("{} at {}", counted(count, noun), duration(each))));
    }
    let (time, share, terms) = (duration(ns), share(ns, whole), terms.join(", "));
    Some((format!("an estimate: {time}, {share} of the run time ({terms})"), value))
}

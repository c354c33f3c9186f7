//! The result, as the outputs show it.

use std::cmp::Reverse;

use rocprof_sys_recording::records::Process;
use rustc_hash::FxHashMap;

use super::attribute::Times;
use super::blame::{Blame, Mask};
use super::family::Party;
use super::graph::{Graph, Kind};
use super::names::{NameId, Names};
use super::outline::{Line, Outline};
use super::walk::Walk;
use crate::job::Job;
use crate::wording::counted;

/// Of the functions that ran on the path during a group of waits.
const MOST_CAUSES: usize = 5;

pub struct CriticalPath {
    /// Such as `app (4 ranks)`.
    pub title: String,
    /// All that the path could lead through. The first tells this run from any other.
    pub processes: Vec<Process>,
    /// On the timeline of the trace.
    pub start_ns: u64,
    pub length_ns: u64,
    /// How often it goes from one strand to another.
    pub switches: u64,
    pub has_dependencies: bool,
    /// By their time on the path.
    pub functions: Vec<Function>,
    pub strands: Vec<Strand>,
    /// By the time waited.
    pub waits: Vec<Waits>,
    pub stretches: Vec<Stretch>,
    pub notes: Vec<String>,
}

pub struct Function {
    pub name: String,
    pub category: String,
    pub file: String,
    pub line: u32,
    pub is_muted: bool,
    pub is_wrapped: bool,
    pub on_path_ns: u64,
    /// Its self time on all threads.
    pub total_ns: u64,
}

/// A thread, or a lane of a device.
pub struct Strand {
    pub name: String,
    /// Its position in [`CriticalPath::processes`].
    pub process: usize,
    pub thread: Option<u32>,
    pub device: Option<String>,
    pub on_path_ns: u64,
}

/// All of one kind.
pub struct Waits {
    pub kind: Kind,
    pub count: u64,
    pub waited_ns: u64,
    pub places: Vec<WaitPlace>,
}

pub struct WaitPlace {
    pub call: Option<String>,
    pub caller: Option<String>,
    pub count: u64,
    pub waited_ns: u64,
    /// How much of the path passed while any of them went on.
    pub path_ns: u64,
    /// What ran in that time, and for how long.
    pub causes: Vec<(String, u64)>,
}

pub struct Stretch {
    /// Since the start of the path.
    pub start_ns: u64,
    pub length_ns: u64,
    /// The positions of the strands where it begins, where most of it lies, and where it ends.
    pub strands: [usize; 3],
    pub switches: u64,
    /// That which has most of it, and how much.
    pub function: (String, u64),
}

fn ranked(times: FxHashMap<NameId, u64>, names: &Names, count: usize) -> Vec<(String, u64)> {
    let mut all = Vec::from_iter(times.into_iter().map(|(id, ns)| (Reverse(ns), names.text(id))));
    all.sort_unstable();
    all.into_iter().take(count).map(|(Reverse(ns), name)| (name.to_owned(), ns)).collect()
}

pub(super) fn assemble(
    job: &Job,
    (parties, graph, names): (&[Party], &Graph, &Names),
    walk: &Walk,
    (outline, blame, times): (Outline, Blame, Times),
    mut notes: Vec<String>,
) -> CriticalPath {
    let mut on_path = vec![0; names.all.len()];
    let mut of_parts = vec![FxHashMap::default(); outline.parts.len()];
    let mut of_groups = vec![FxHashMap::default(); blame.groups.len().min(Mask::BITS as usize)];
    for (((part, mask), name), ns) in times.into_iter().filter(|(_, ns)| *ns > 0) {
        on_path[name as usize] += ns;
        let groups = of_groups.iter_mut().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        for times in groups.map(|(_, times)| times).chain([&mut of_parts[part as usize]]) {
            *times.entry(name).or_default() += ns;
        }
    }
    let mut lines = Vec::from_iter(outline.lines);
    lines.sort_by_key(|&(line, ns)| (Reverse(ns), line));
    let positions = FxHashMap::from_iter(lines.iter().enumerate().map(|(at, it)| (it.0, at)));
    let stretches = outline.parts.iter().zip(of_parts).map(|(part, times)| Stretch {
        start_ns: part.start - walk.start,
        length_ns: part.end - part.start,
        strands: part.lines.map(|line| positions[&line]),
        switches: part.switches,
        function: ranked(times, names, 1).pop().unwrap_or_default(),
    });
    let functions = functions(names, on_path);
    let muted = functions.iter().filter(|function| function.is_muted).count() as u64;
    notes.extend((muted > 0).then(|| {
        let muted = counted(muted, "function");
        format!("Muted: {muted}. The calls that were not recorded count for their callers.")
    }));
    CriticalPath {
        title: match job.size {
            1 => parties[0].program(),
            size => format!("{} ({})", parties[0].program(), counted(size.into(), "rank")),
        },
        processes: parties.iter().map(|party| party.process.clone()).collect(),
        start_ns: walk.start,
        length_ns: walk.end.saturating_sub(walk.start),
        switches: outline.switches,
        has_dependencies: !notes.iter().any(|note| note == super::notes::NOT_RECORDED),
        functions,
        strands: lines.iter().map(|&(line, ns)| strand(parties, graph, line, ns)).collect(),
        waits: waits(blame, of_groups, names),
        stretches: stretches.collect(),
        notes,
    }
}

fn functions(names: &Names, on_path: Vec<u64>) -> Vec<Function> {
    let all = names.all.iter().zip(on_path).map(|(name, on_path_ns)| Function {
        name: name.label.name.clone(),
        category: name.label.category.clone(),
        file: name.label.file.clone(),
        line: name.label.line,
        is_muted: name.is_muted,
        is_wrapped: name.is_wrapped,
        on_path_ns,
        total_ns: match name.total_ns {
            [0, sampled] => sampled.max(on_path_ns),
            [called, _] => called.max(on_path_ns),
        },
    });
    let mut all = Vec::from_iter(all.filter(|function| function.total_ns > 0));
    let key = |it: &Function| (Reverse(it.on_path_ns), Reverse(it.total_ns));
    all.sort_by(|a, b| (key(a), &a.name).cmp(&(key(b), &b.name)));
    all
}

fn strand(parties: &[Party], graph: &Graph, line: Line, on_path_ns: u64) -> Strand {
    let (Line::Thread(process, position) | Line::Lane(process, position)) = line;
    let (process, position) = (process as usize, position as usize);
    let (party, described) = (&parties[process], &graph[process]);
    let whose = match party.process.rank {
        Some(rank) if party.is_rank => Some(format!("rank {rank}")),
        _ if process > 0 => Some(format!("{} (process {})", party.program(), party.process.pid)),
        _ => None,
    };
    let (thread, device, own) = if let Line::Lane(..) = line {
        let lane = &described.lanes[position];
        (None, Some(lane.device.clone()), Some(format!("{}, {}", lane.device, lane.name)))
    } else {
        let index = described.threads[position].index;
        (Some(index), None, (index > 0 || whose.is_none()).then(|| format!("thread {index}")))
    };
    let name = Vec::from_iter(whose.into_iter().chain(own)).join(", ");
    Strand { name, process, thread, device, on_path_ns }
}

fn waits(blame: Blame, causes: Vec<FxHashMap<NameId, u64>>, names: &Names) -> Vec<Waits> {
    let (mut all, mut causes) = (Vec::<Waits>::new(), causes.into_iter());
    for group in blame.groups {
        let position = all.iter().position(|waits| waits.kind == group.kind).unwrap_or_else(|| {
            all.push(Waits { kind: group.kind, count: 0, waited_ns: 0, places: Vec::new() });
            all.len() - 1
        });
        let (waits, text) = (&mut all[position], |id| names.text(id).to_owned());
        waits.count += group.count;
        waits.waited_ns += group.waited_ns;
        waits.places.extend(causes.next().map(|causes| WaitPlace {
            call: group.call.map(text),
            caller: group.caller.map(text),
            count: group.count,
            waited_ns: group.waited_ns,
            path_ns: causes.values().sum(),
            causes: if group.kind.has_a_cause() {
                ranked(causes, names, MOST_CAUSES)
            } else {
                vec![]
            },
        }));
    }
    all.sort_by_key(|waits| (Reverse(waits.waited_ns), waits.kind));
    all
}

//! The last lines on stderr: what to know about the run, where its files are, and how to open them.

use rocprof_sys_recording::live::State;
use rocprof_sys_recording::records::Note;

use crate::devices::{Amount, Devices};
use crate::notes;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::stacks::Stack;
use crate::wording::{counted, duration, size};

/// Of a deeper stack, only this many of the innermost calls are shown.
const CALLS_SHOWN: usize = 32;
const FEWEST_SAMPLES_TO_SPEAK: u64 = 10;

/// One rank `speaks` for a job. The others say only what has gone wrong.
pub fn lines(run: &Run, outputs: &Outputs, speaks: bool) -> Vec<String> {
    if run.settings.verbose < 0 || run.settings.verbose == 0 && is_idle_helper(run) {
        return notes::losses(run);
    }
    if let Some(rank) = run.recording.process().rank
        && run.settings.verbose == 0
        && !speaks
    {
        return mishaps(run).map(|line| format!("rank {rank}: {line}")).collect();
    }
    let mut lines = [&run.notes[..], &outputs.notes].concat();
    if !run.is_at_exit {
        lines.extend(whereabouts(run));
    }
    // A causal run records no calls, and its time has the delays in it.
    lines.extend((run.window.is_none() && !run.settings.use_causal).then(|| headline(run)));
    lines.extend(run.window.is_none().then(|| devices(run)).flatten());
    lines.extend(outputs.pointers.iter().cloned());
    lines
}

/// A sampled script starts many programs that are over after a few samples, and may read what
/// they print.
fn is_idle_helper(run: &Run) -> bool {
    run.is_at_exit
        && run.settings.use_sampling
        && run.recording.process().ancestor_pid.is_some()
        && run.samples.totals().is_none_or(|(count, _)| count < FEWEST_SAMPLES_TO_SPEAK)
        // A plain program has one region, which is named after it.
        && run.tree.nodes.iter().map(|node| node.stats.count).sum::<u64>() <= 1
        && run.devices.working.is_empty()
}

/// What has gone wrong with one rank.
fn mishaps(run: &Run) -> impl Iterator<Item = String> {
    let innermost = run.stacks.first().and_then(|stack| stack.calls.first());
    let place = innermost.map(|&(site, _)| format!("last seen in {}", run.labels.of(site).text));
    let own = run.recording.records().map(|Note { text }| text);
    notes::losses(run).into_iter().chain(own).chain(place)
}

fn headline(run: &Run) -> String {
    let (name, time) = (run.process_name(), duration(run.ns_at(run.end_time())));
    let calls = counted(run.tree.nodes.iter().map(|node| node.stats.count).sum(), "call");
    let threads =
        counted(run.recording.threads().count() as u64, "thread") + &run.samples.headline();
    match run.recording.end() {
        Some(end) => {
            let memory = size(end.peak_memory_bytes);
            format!("{name}: run time {time}, peak memory {memory}, {calls} on {threads}")
        }
        None => format!("{name}: last seen after {time}, {calls} on {threads}"),
    }
}

fn devices(run: &Run) -> Option<String> {
    let Devices { kernels, transfers, .. } = &run.devices;
    let time = |amount: &Amount| duration(run.timebase.duration_ns(amount.ticks));
    let working = Some(run.devices.working.len() as u64).filter(|&count| count > 0)?;
    Some(format!(
        "on {}: {} in {}, {} of {} in {}",
        counted(working, "device"),
        counted(kernels.count, "kernel"),
        time(kernels),
        counted(transfers.count, "transfer"),
        size(transfers.bytes),
        time(transfers)
    ))
}

/// The stack of each thread of a process that did not end, innermost call first.
fn whereabouts(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    let is = if run.state == State::Running { "is" } else { "was last" };
    for Stack { thread, calls, .. } in &run.stacks {
        lines.push(format!("thread {thread} {is} in:"));
        for &(site, start) in calls.iter().take(CALLS_SHOWN) {
            let label = run.labels.of(site);
            let place = match label.line {
                0 => String::new(),
                line => format!(" ({}:{line})", label.file),
            };
            lines.push(format!("    {}{place}, since {:.6} s", label.text, run.seconds_at(start)));
        }
        if let Some(more @ 1..) = calls.len().checked_sub(CALLS_SHOWN) {
            lines.push(format!("    and {}", counted(more as u64, "outer call")));
        }
    }
    lines
}

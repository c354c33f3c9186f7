//! What a reader must know before trusting any output of a run. Every output carries these notes.

use std::collections::BTreeMap;

use rocprof_sys_recording::coverage;
use rocprof_sys_recording::devices::Dropped;
use rocprof_sys_recording::live::State;
use rocprof_sys_recording::records::{Clock, EndCause, Note, SiteKind};
use rocprof_sys_settings::Mode;

use crate::run::Run;
use crate::wording::{counted, size, some_of};

pub fn of(run: &Run) -> Vec<String> {
    let kinds = [
        ending,
        damage,
        gaps,
        unreadable,
        clock,
        device_clock,
        nameless,
        muted,
        windows,
        interval,
        strays,
        unended,
        never_started,
        no_counters,
    ];
    let mut notes: Vec<String> = kinds.iter().filter_map(|note| note(run)).collect();
    notes.extend(dropped(run));
    notes.extend(run.labels.note.clone());
    notes.extend_from_slice(&run.samples.notes);
    for Note { text } in run.recording.records() {
        if !notes.contains(&text) {
            notes.push(text);
        }
    }
    notes
}

/// The notes on data that was lost by accident, which even a quiet run prints.
pub fn losses(run: &Run) -> Vec<String> {
    let lost_end = ending(run).filter(|_| run.state == State::TailMissing);
    let others = [damage, gaps, unreadable].into_iter().filter_map(|note| note(run));
    lost_end.into_iter().chain(others).chain(dropped(run)).collect()
}

fn ending(run: &Run) -> Option<String> {
    let cause = match (run.state, run.recording.end()) {
        (_, Some(end)) if end.cause != EndCause::Signal => return None,
        (_, Some(end)) => &format!("Signal {} ended the process", end.signal),
        (State::Running, _) if run.is_at_exit => "The end of the recording could not be written",
        (State::Running, _) => "The process still runs",
        (State::Recovered, _) => "The process was killed, and its last events have been recovered",
        (State::TailMissing | State::Ended, _) => &format!(
            "The recording has no end: the process was killed or still runs, and its last events \
             are missing. If host '{}' still has them, this command finds them there",
            run.recording.process().host
        ),
    };
    // A causal run records no calls.
    Some(match run.settings.use_causal {
        true => format!("{cause}."),
        false => format!("{cause}. The calls that were open are marked unfinished."),
    })
}

fn damage(run: &Run) -> Option<String> {
    let damage = run.recording.damage();
    // The live buffers of a process that did not end hold what it was writing at that moment.
    let is_expected = run.recording.end().is_none();
    let damage = damage.iter().filter(|damage| !(is_expected && damage.is_unfinished_write));
    let bytes: u64 = damage.clone().map(|damage| damage.length).sum();
    let places = some_of(damage.map(|damage| damage.offset.to_string()));
    (bytes > 0).then(|| {
        format!(
            "The recording is damaged: {} cannot be read, at byte {places}. Counts and times lack \
             what stood there.",
            size(bytes)
        )
    })
}

fn gaps(run: &Run) -> Option<String> {
    let gaps = &run.census.gaps;
    let spans = some_of(gaps.iter().map(|&(thread, from, to)| {
        format!("thread {thread} from {:.6} s to {:.6} s", run.seconds_at(from), run.seconds_at(to))
    }));
    (!gaps.is_empty()).then(|| format!("Events are missing, so counts are too low: {spans}."))
}

fn unreadable(run: &Run) -> Option<String> {
    let blocks = run.recording.unknown_blocks() as u64;
    (blocks > 0).then(|| {
        format!("Only a later release can read {} of the recording.", counted(blocks, "block"))
    })
}

fn clock(run: &Run) -> Option<String> {
    (!run.timebase.is_calibrated()).then(|| {
        "The recording does not give the speed of its clock. Times take one tick as 1 ns, so only \
         their proportions are right."
            .to_owned()
    })
}

fn dropped(run: &Run) -> impl Iterator<Item = String> {
    let mut by_cause = BTreeMap::<_, u64>::new();
    for Dropped { count, cause } in run.recording.records() {
        let sum = by_cause.entry(cause).or_default();
        *sum = sum.saturating_add(count);
    }
    by_cause.into_iter().map(|(cause, count)| {
        let are = if count == 1 { "is" } else { "are" };
        format!("{} of devices {are} missing, because {cause}.", counted(count, "activity"))
    })
}

fn device_clock(run: &Run) -> Option<String> {
    let count = run.devices.outside_the_run;
    (count > 0).then(|| {
        format!(
            "A device's clock seems to be wrong: it puts {} before the start of the process or \
             after its end.",
            counted(count, "activity")
        )
    })
}

fn nameless(run: &Run) -> Option<String> {
    (run.labels.nameless > 0).then(|| {
        format!(
            "Neither the recording nor a rewritten file that is still in place names {}.",
            counted(run.labels.nameless, "site")
        )
    })
}

fn muted(run: &Run) -> Option<String> {
    let count = run.labels.muted().count() as u64;
    (count > 0).then(|| {
        format!(
            "Muted for being hot and tiny: {}. Rows and slices marked [muted] hold only the calls \
             that were recorded; the time of the others counts as their callers' own.",
            counted(count, "function")
        )
    })
}

fn interval(run: &Run) -> Option<String> {
    let interval = run.settings.instrumentation_interval.get();
    (interval > 1).then(|| {
        format!("Only one call in {interval} was recorded (ROCPROFSYS_INSTRUMENTATION_INTERVAL).")
    })
}

fn windows(run: &Run) -> Option<String> {
    run.has_windows().then(|| {
        "Only the calls that began in the trace windows were recorded, each up to its window's end."
            .to_owned()
    })
}

fn never_started(run: &Run) -> Option<String> {
    let is_empty = run.window.is_none() && !run.tree.nodes.iter().any(|node| node.is_call());
    (is_empty && !run.settings.init_enabled && !is_forked(run)).then(|| {
        "No call was recorded: with ROCPROFSYS_INIT_ENABLED off, that begins only at \
         rocprofsys_user_start_trace."
            .to_owned()
    })
}

/// A forked child counts in its parent's file.
fn no_counters(run: &Run) -> Option<String> {
    let is_wanted = run.settings.mode == Mode::Coverage && run.settings.use_code_coverage;
    let has_counters = || run.path.with_extension(coverage::FILE_EXTENSION).exists();
    (is_wanted && !is_forked(run) && !has_counters()).then(|| {
        "The mode is coverage, but the run left no counters; rewrite the program with \
         rocprof-sys-instrument --coverage."
            .to_owned()
    })
}

/// A child's first reading of the clock is that of the process that loaded the runtime.
fn is_forked(run: &Run) -> bool {
    run.recording.records::<Clock>().next().is_some_and(|first| first.ticks < run.start_time())
}

fn strays(run: &Run) -> Option<String> {
    if run.has_windows() {
        return None;
    }
    let regions = regions(run, &run.census.stray_ends)?;
    Some(format!("Unbalanced regions, popped but not pushed: {regions}."))
}

/// Only a process that ends in the usual way can be expected to have closed its regions.
fn unended(run: &Run) -> Option<String> {
    run.recording.end().filter(|end| matches!(end.cause, EndCause::Exit | EndCause::Finalize))?;
    let mut counts = BTreeMap::new();
    for node in run.tree.nodes.iter().filter(|node| node.stats.unfinished > 0) {
        if run.recording.site(node.key).is_some_and(|site| site.kind == SiteKind::Region) {
            *counts.entry(node.key).or_default() += node.stats.unfinished;
        }
    }
    let regions = regions(run, &counts)?;
    Some(format!("Unbalanced regions, pushed but not popped: {regions}."))
}

fn regions(run: &Run, counts: &BTreeMap<u32, u64>) -> Option<String> {
    let describe =
        |(&site, &count)| format!("'{}' ({})", run.labels.of(site).name, counted(count, "time"));
    (!counts.is_empty()).then(|| some_of(counts.iter().map(describe)))
}

//! What must hold of the recording of the known work.

use rocprof_sys_recording::devices::{Activity, Work};

use super::evidence::{Call, Evidence};
use super::work::{BYTES, GROUP, ITEMS, LAUNCHES};

pub(super) const COUNTER: &str = "SQ_WAVES";
/// How far the conversion of a GPU's clock may be off.
const TOLERANCE_NS: u64 = 20_000;
const LAUNCH: &str = "hipModuleLaunchKernel";
const WAIT: &str = "hipDeviceSynchronize";
const COPY: &str = "hipMemcpy";

/// Each with what was seen, or the cause.
pub(super) enum Verdict {
    Passed(String),
    Failed(String),
    NotTried(String),
}

use Verdict::{Failed, NotTried, Passed};

fn judge(is_right: bool, seen: String, expected: &str) -> Verdict {
    if is_right { Passed(seen) } else { Failed(format!("{seen}; expected {expected}")) }
}

pub(super) fn calls(evidence: &Evidence, launches: usize) -> Verdict {
    let expected =
        [("hipMalloc", 1), (COPY, 2), (LAUNCH, launches), (WAIT, launches), ("hipFree", 1)];
    let seen = expected.map(|(name, _)| (name, evidence.calls_of(name).len()));
    let text = |counts: [(&str, usize); 5]| {
        counts.map(|(name, count)| format!("{count} {name}")).join(", ")
    };
    judge(seen == expected, text(seen), &text(expected))
}

pub(super) fn kernels(evidence: &Evidence) -> Verdict {
    let all = evidence.dispatches();
    let has_sizes = |activity: &&&Activity| matches!(activity.work, Work::Kernel(it) if it.grid == [ITEMS.into(), 1, 1] && it.group == [GROUP, 1, 1]);
    let (count, sized) = (all.len(), all.iter().filter(has_sizes).count());
    let seen = format!("{count} by name, {sized} with the right grid and group");
    judge([count, sized] == [LAUNCHES; 2], seen, &LAUNCHES.to_string())
}

pub(super) fn arrows(evidence: &Evidence) -> Verdict {
    let all = evidence.dispatches();
    let has_one =
        |call: &&Call| evidence.launched_by(call).iter().filter(|it| all.contains(it)).count() == 1;
    let count = evidence.calls_of(LAUNCH).into_iter().filter(has_one).count();
    judge(
        count == LAUNCHES,
        format!("{count} launches lead to one kernel each"),
        &LAUNCHES.to_string(),
    )
}

pub(super) fn kernel_times(evidence: &Evidence) -> Verdict {
    let calls = evidence.calls_of(LAUNCH).into_iter().zip(evidence.calls_of(WAIT));
    let spans = calls.flat_map(|(launch, wait)| {
        evidence.launched_by(launch).into_iter().map(|kernel| (kernel, launch.start, wait.end))
    });
    times(spans, "their launch and wait")
}

fn copies_of<'a>(
    evidence: &'a Evidence,
    call: &Call,
) -> impl Iterator<Item = &'a Activity> + use<'a> {
    evidence.launched_by(call).into_iter().filter(|it| matches!(it.work, Work::Copy(_)))
}

pub(super) fn copies(evidence: &Evidence) -> Verdict {
    let calls = evidence.calls_of(COPY);
    let is_kernel = |it: &&Activity| matches!(it.work, Work::Kernel(_));
    if calls.iter().any(|call| evidence.launched_by(call).iter().any(is_kernel)) {
        return NotTried("HIP copies with kernels on this GPU".into());
    }
    let bytes = |it: &Activity| if let Work::Copy(copy) = it.work { copy.bytes } else { 0 };
    let sums: Vec<u64> =
        calls.iter().map(|call| copies_of(evidence, call).map(bytes).sum()).collect();
    judge(
        sums == [BYTES as u64; 2],
        format!("the calls copied {sums:?} bytes"),
        &format!("{BYTES} twice"),
    )
}

pub(super) fn copy_times(evidence: &Evidence) -> Verdict {
    let spans = |call| copies_of(evidence, call).map(move |copy| (copy, call.start, call.end));
    times(evidence.calls_of(COPY).into_iter().flat_map(spans), "their call")
}

/// Each activity must take some time, between the two that come with it.
fn times<'a>(spans: impl Iterator<Item = (&'a Activity, u64, u64)>, bounds: &str) -> Verdict {
    let measure = |(it, from, until): (&Activity, u64, u64)| {
        (it.end - it.start, from.saturating_sub(it.start).max(it.end.saturating_sub(until)))
    };
    let (lengths, excesses): (Vec<_>, Vec<_>) = spans.map(measure).unzip();
    let (Some(&shortest), Some(&excess)) = (lengths.iter().min(), excesses.iter().max()) else {
        return NotTried("there are none to look at".into());
    };
    let seen =
        format!("the shortest took {shortest} ns; they lie at most {excess} ns outside {bounds}");
    judge(
        shortest > 0 && excess <= TOLERANCE_NS,
        seen,
        &format!("some time, and at most {TOLERANCE_NS} ns"),
    )
}

pub(super) fn losses(evidence: &Evidence) -> Verdict {
    if evidence.dropped == 0 && evidence.activities.is_empty() {
        return NotTried("no record came at all".into());
    }
    judge(evidence.dropped == 0, format!("{} records were dropped", evidence.dropped), "none")
}

pub(super) fn counters(evidence: &Evidence) -> Verdict {
    let value = |activity: &Activity| match activity.work {
        Work::Counter { kernel, value, .. } if evidence.own_kernels.contains(&kernel) => {
            Some(value)
        }
        _ => None,
    };
    let mut values: Vec<_> = evidence.activities.iter().filter_map(value).collect();
    // A wave has 64 items, or 32.
    let (count, [few, many]) = (values.len(), [ITEMS / 64, ITEMS / 32].map(f64::from));
    values.dedup();
    let is_right = count == LAUNCHES && (values == [few] || values == [many]);
    judge(
        is_right,
        format!("{COUNTER} of {count} kernels is {values:?}"),
        &format!("{few} or {many}, for {LAUNCHES}"),
    )
}

/// `offered` are the metrics that the library gave to the check itself.
pub(super) fn metrics(evidence: &Evidence, offered: &[String]) -> Verdict {
    let missing: Vec<_> = offered.iter().filter(|it| !evidence.metrics.contains_key(*it)).collect();
    match (offered.len(), missing.first()) {
        (0, _) => Failed("AMD SMI gives no value for any GPU".into()),
        (all, None) => Passed(format!("all {all} that AMD SMI gives were recorded")),
        (all, Some(first)) => {
            Failed(format!("{} of {all} were not recorded, such as {first}", missing.len()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_activity_must_lie_within_its_bounds_but_for_the_tolerance() {
        let passes = |start: u64, end: u64| {
            let work = Work::Command { name: 0, bytes: 0 };
            let it = Activity {
                lane: 0,
                stream: None,
                clock: 0,
                start,
                end,
                tid: 0,
                correlation: 0,
                work,
            };
            matches!(times([(&it, 100_000, 200_000)].into_iter(), ""), Passed(_))
        };
        assert!(passes(80_000, 220_000));
        assert!(!passes(79_999, 150_000) && !passes(150_000, 220_001) && !passes(150_000, 150_000));
    }

    #[test]
    fn a_metric_that_was_not_recorded_fails() {
        let evidence = Evidence { metrics: [("a".to_owned(), 1)].into(), ..Evidence::default() };
        let passes = |offered: &[&str]| {
            let offered: Vec<_> = offered.iter().map(|&name| name.to_owned()).collect();
            matches!(metrics(&evidence, &offered), Passed(_))
        };
        assert_eq!([passes(&["a"]), passes(&["a", "b"]), passes(&[])], [true, false, false]);
    }
}

//! When a function has proved hot and tiny. `docs/muting.md` explains the numbers.

use std::time::Duration;

/// Until a process has made this many calls, and one more for each [`NS_PER_FREE_CALL`] that it has
/// run, recording them all costs about 1% of its time, or a few hundredths of a second.
const FREE_CALLS: u64 = 250_000;
const NS_PER_FREE_CALL: u64 = 20_000;

/// A function whose calls take this long on average is never muted.
const SLOW_NS: u64 = 8_000;
const FEWEST_CALLS: u64 = 128;
/// A mean of 1 µs must rest on this many calls, and one of twice that on four times as many: the
/// closer a function is to being slow, the more it takes to believe that it is not.
const CALLS_AT_ONE_MICROSECOND: u64 = 1_000;
/// A function that was muted before needs this fraction of the calls.
const AGAIN_DIVISOR: u64 = 8;

/// A function may be called a few hundred times at once, as a table is set up, and then do long work.
const MOST_CALLS_OF_A_BURST: u64 = 1_000;
const LONGEST_BURST_NS: u64 = 5_000_000;

const LONGEST_TIME_BETWEEN_RECHECKS: Duration = Duration::from_secs(300);

pub(super) fn is_over_budget(calls: u64, elapsed_ns: u64) -> bool {
    calls > FREE_CALLS + elapsed_ns / NS_PER_FREE_CALL
}

/// Whether `calls` that took `total_ns` together, callees included, are reason to mute.
pub(super) fn is_hot_and_tiny(calls: u64, total_ns: u64, was_muted: bool) -> bool {
    let Some(mean_ns) = total_ns.checked_div(calls).filter(|&mean| mean < SLOW_NS) else {
        return false;
    };
    let needed = (CALLS_AT_ONE_MICROSECOND * mean_ns * mean_ns / 1_000_000).max(FEWEST_CALLS);
    calls >= if was_muted { needed / AGAIN_DIVISOR } else { needed }
}

/// For a function that has just been called, and has looked hot and tiny for `since_ns`.
pub(super) fn is_more_than_a_burst(calls: u64, since_ns: u64) -> bool {
    calls >= MOST_CALLS_OF_A_BURST || since_ns > LONGEST_BURST_NS
}

/// Waiting as long as the process has run keeps the cost of all rechecks a fixed share of the run.
pub(super) fn time_to_recheck(shortest: Duration, elapsed: Duration) -> Duration {
    elapsed.min(LONGEST_TIME_BETWEEN_RECHECKS).max(shortest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slower_functions_need_more_calls_and_slow_ones_are_safe() {
        let first_hot = |mean_ns: u64, was_muted| {
            (0..1_000_000).find(|&calls| is_hot_and_tiny(calls, calls * mean_ns, was_muted))
        };
        let means = [20, 1000, 4000, 8000];
        let [tiny, small, large, slow] = means.map(|mean| first_hot(mean, false));
        assert_eq!([tiny, small, large, slow], [Some(128), Some(1000), Some(16_000), None]);
        assert_eq!([20, 8000].map(|mean| first_hot(mean, true)), [Some(16), None]);
    }

    #[test]
    fn a_low_rate_of_calls_is_never_over_budget() {
        let an_hour = 3_600_000_000_000;
        assert!(!is_over_budget(250_000, 0));
        assert!(is_over_budget(250_001, 0));
        assert!(!is_over_budget(50_000 * 3600, an_hour));
        assert!(is_over_budget(60_000 * 3600, an_hour));
    }
}

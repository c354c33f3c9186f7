//! Whichever clock counts, a call lasts what the program itself measures around it and inside it.

use crate::{app, remove_outputs, rewritten};

#[test]
fn durations_lie_within_the_programs_own_bounds() {
    /// Clocks drift, and the kernel's is slewed. A tick of the wrong length is off by far more.
    const TOLERANCE: f64 = 0.1;
    let scratch = rewritten("clocks");
    for (clock, arguments) in [("auto", ""), ("kernel", ""), ("auto", "forbid-the-counter")] {
        let run = app(&scratch).env("ROCPROFSYS_CLOCK", clock).words(arguments).succeed();
        let profile = scratch.profile();
        assert_eq!(run.stdout.lines().count(), 2, "{run}");
        for line in run.stdout.lines() {
            let words: Vec<_> = line.split(' ').collect();
            let [inside, around] = [1, 2].map(|index| words[index].parse::<f64>().unwrap());
            let seconds = profile.matching(words[0]).next().unwrap().sum;
            let bounds = inside * (1.0 - TOLERANCE)..around * (1.0 + TOLERANCE);
            assert!(bounds.contains(&seconds), "{seconds} is not in {bounds:?}: {run}");
        }
        remove_outputs(&scratch);
    }
}

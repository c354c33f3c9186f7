//! What a run costs when the program does nothing.

use rocprof_sys_harness::{Scratch, repository};

use crate::measure::Effort;
use crate::peers::UFTRACE_RECORD;
use crate::table::{self, Target};

pub fn run(effort: Effort) {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2", repository().join("bench/programs/repeat.c"), "repeat");
    scratch.compile("gcc -O2", repository().join("bench/programs/empty.c"), "plain");
    scratch.instrument("-i 0", "plain", "ours");

    let milliseconds = |command: &str| {
        scratch.remove_outputs();
        let printed =
            scratch.tool("./repeat").arg(effort.pick("2", "20")).words(command).succeed().stdout;
        printed.trim().parse::<f64>().expect("a number") / 1e6
    };
    let uftrace = format!("uftrace {UFTRACE_RECORD} ./plain");
    let [plain, uftrace, ours] = effort.best_of(
        5,
        [&|| milliseconds("./plain"), &|| milliseconds(&uftrace), &|| milliseconds("./ours")],
    );
    assert!(
        scratch.profiles().iter().any(|profile| profile.calls("main") == 1),
        "the runs left no profile"
    );

    table::figure(
        "uftrace",
        format!("{uftrace:.2} ms, {:.1} times the plain program", uftrace / plain),
    );
    let measured = format!("{ours:.2} and {plain:.2} ms");
    table::judged(
        "With all outputs, to the plain program",
        measured,
        ours / plain,
        "x",
        Target::AtMost(15.0),
    );
}

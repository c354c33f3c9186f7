//! What recording adds to each call of a lock that no other thread wants, beside two `rdtsc`.

use rocprof_sys_harness::{Command, Scratch, repository};

use crate::call_loop::{self, NO_EXPORT};
use crate::measure::{Effort, recording_size};
use crate::table::{self, Target};

/// What `programs/locks.c` calls each kind, its function and its setting.
const KINDS: [(&str, &str, &str); 3] = [
    ("mutex", "pthread_mutex_lock", "ROCPROFSYS_TRACE_THREAD_LOCKS"),
    ("rwlock", "pthread_rwlock_rdlock", "ROCPROFSYS_TRACE_THREAD_RW_LOCKS"),
    ("spin", "pthread_spin_lock", "ROCPROFSYS_TRACE_THREAD_SPIN_LOCKS"),
];

pub fn run(effort: Effort) {
    let scratch = Scratch::new();
    let source = repository().join("bench/programs/locks.c");
    scratch.compile("gcc -O2 -pthread", &source, "plain");
    scratch.compile("gcc -O2 -pthread -DFLOOR", &source, "floor");
    scratch.instrument("", "plain", "ours");
    let pairs: u64 = effort.pick(20_000, 2_000_000);
    let calls = 2.0 * pairs as f64;

    for (kind, function, setting) in KINDS {
        let per_call = |program: Command| {
            scratch.remove_outputs();
            let printed = program.args([&pairs.to_string(), kind]).succeed().stdout;
            printed.trim().parse::<f64>().expect("a number") / calls
        };
        let ours = || scratch.command("./ours").envs(NO_EXPORT);
        let [plain, floor, traced] = effort.best_of(
            9,
            [
                &|| per_call(scratch.command("./plain")),
                &|| per_call(scratch.command("./floor")),
                &|| per_call(ours().env(setting, "on")),
            ],
        );
        per_call(ours().env(setting, "on").env("ROCPROFSYS_PROFILE", "on"));
        assert_eq!(scratch.profile().calls(function), pairs, "we lost calls");
        let (added, floor) = (traced - plain, floor - plain);
        let bytes = recording_size(&scratch) as f64 / calls;
        table::judged(
            format!("Added to `{function}` or its unlock, to two `rdtsc`"),
            format!("{added:.1} and {floor:.1} ns a call; {bytes:.0} bytes"),
            added / floor,
            "x",
            Target::AtMost(2.5),
        );
    }
    brief_threads(effort);
}

/// Creating and joining are recorded by default.
fn brief_threads(effort: Effort) {
    let scratch = call_loop::prepare();
    let threads =
        call_loop::CallLoop { calls: 1, threads_at_once: 1, waves: effort.pick(50, 5000) };
    let per_thread = |disabled: &str| {
        scratch.remove_outputs();
        let command = scratch.command("./ours").envs(NO_EXPORT);
        let outcome = threads.run(command.env("ROCPROFSYS_DISABLE_CATEGORIES", disabled));
        outcome.seconds_inside * 1e6 / threads.waves as f64
    };
    let [without, with] = effort.best_of(9, [&|| per_thread("pthread"), &|| per_thread("")]);
    table::figure(
        "A brief thread, with and without the slices of its creation and join",
        format!("{with:.1} and {without:.1} µs"),
    );
}

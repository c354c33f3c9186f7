//! What one traced and profiled call costs, beside two `rdtsc` and the peers.

use crate::call_loop::{self, CallLoop, NO_EXPORT, Outcome};
use crate::measure::{Effort, recording_size};
use crate::peers::Peer;
use crate::table::{self, Target};

pub fn run(effort: Effort) {
    let scratch = call_loop::prepare();
    call_loop::compile(&scratch, "gcc -DFLOOR", "floor");
    Peer::prepare(&scratch);

    let one = CallLoop::of(effort.pick(200_000, 20_000_000));
    let for_peers = CallLoop::of(one.calls / 20);
    let per_call = |outcome: Outcome, of: CallLoop| outcome.seconds_inside * 1e9 / of.calls as f64;
    let bare = |program: &str, of: CallLoop| per_call(of.run(scratch.command(program)), of);
    let recorded = |of: CallLoop| {
        scratch.remove_outputs();
        per_call(of.run(scratch.command("./ours").envs(NO_EXPORT)), of)
    };
    let profiled = || {
        scratch.remove_outputs();
        let outcome = one.run(scratch.command("./ours").env("ROCPROFSYS_TRACE", "0"));
        assert_eq!(scratch.profile().calls("leaf"), one.calls, "we lost calls");
        outcome.seconds * 1e9 / one.calls as f64
    };
    let peer =
        |index: usize| per_call(for_peers.run(Peer::ALL[index].command(&scratch)), for_peers);

    let best = effort.best_of(
        5,
        [
            &|| bare("./plain", one),
            &|| bare("./floor", one),
            &|| recorded(one),
            &profiled,
            &|| peer(0),
            &|| peer(1),
            &|| peer(2),
        ],
    );
    let [_, floor, inside, with_fold, peers @ ..] = best.map(|time| time - best[0]);

    table::figure("Floor: two `rdtsc`", format!("{floor:.1} ns a call"));
    let mut best_peer = f64::INFINITY;
    for (peer, added) in Peer::ALL.into_iter().zip(peers) {
        let (calls, bytes) = peer.recorded(&scratch);
        let share = (100.0 * calls as f64 / for_peers.calls as f64).min(100.0);
        let size = bytes as f64 / calls as f64;
        table::figure(
            peer.name(),
            format!("{added:.1} ns and {size:.0} bytes a call; recorded {share:.1}% of the calls"),
        );
        if share > 99.0 {
            best_peer = best_peer.min(added);
        }
    }
    assert!(best_peer.is_finite(), "no peer recorded the calls");
    for (name, added) in [("inside the process", inside), ("with the report's profile", with_fold)]
    {
        let measured = format!("{added:.1} ns a call");
        table::judged(
            format!("Added time {name}, to the floor"),
            &measured,
            added / floor,
            "x",
            Target::AtMost(1.6),
        );
        table::judged(
            "The same, to the best peer",
            &measured,
            added / best_peer,
            "x",
            Target::AtMost(0.5),
        );
    }
    let bytes = recording_size(&scratch);
    let per_call = bytes as f64 / one.calls as f64;
    table::judged(
        "Recording, bytes a call",
        table::megabytes(bytes),
        per_call,
        "",
        Target::AtMost(4.0),
    );

    // Many short runs: on a shared host, both cores are seldom at full speed for long.
    let one = CallLoop::of(one.calls / 10);
    let two = CallLoop { threads_at_once: 2, ..one };
    let [plain, on_one, on_two] =
        effort.best_of(40, [&|| bare("./plain", one), &|| recorded(one), &|| recorded(two)]);
    let (on_one, on_two) = (on_one - plain, on_two - plain);
    let measured = format!("{on_two:.1} and {on_one:.1} ns a call");
    table::judged("Two threads, to one", measured, on_two / on_one, "x", Target::AtMost(1.1));
}

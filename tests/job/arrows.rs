//! Which send an arrow joins to which receive.

use rocprof_sys_harness::SyntheticJob;
use rocprof_sys_recording::facts::{Communicator, Fact, Message, Ranks, WORLD};

use crate::{SLICES, arrows, assert_forward_arrows, export, merged, processes, send, sorted};

fn on(communicator: u32, peer: u32, tag: u32) -> Message {
    Message { communicator, peer, tag, bytes: 8 }
}

#[test]
fn a_ring_has_all_slices_in_rank_order_and_an_arrow_for_each_message() {
    let mut job = SyntheticJob::new(12);
    job.ranks.iter_mut().for_each(|rank| _ = rank.enter("main").pass(100));
    let ring = (0..36).map(|step| send(&mut job, step % 12, (step + 1) % 12, 7)).collect();
    job.ranks.iter_mut().for_each(|rank| _ = rank.pass(100).leave());
    let (scratch, run) = export(&job, "");
    let trace = merged(&scratch);
    assert_eq!(arrows(&trace), sorted(ring));
    assert_forward_arrows(&trace, 36);
    assert_eq!(processes(&trace), Vec::from_iter((0..12).map(|r| format!("app (rank {r})"))));
    assert_eq!(["main", "MPI_Send", "MPI_Recv"].map(|name| trace.slices(name)), [12, 36, 36]);
    assert_eq!(trace.integer("select pid from process where name = 'app (rank 3)'"), 4030);
    assert!(run.stderr.contains("trace of 12 ranks: out/merged.proto"), "{run}");
}

/// Receives are posted in one order and completed in another, by other threads too. Two
/// communicators have the same members, and their numbers differ between the ranks.
#[test]
fn random_traffic_is_matched_as_mpi_does() {
    const RANKS: u32 = 4;
    let mut random = fastrand::Rng::with_seed(9);
    let mut job = SyntheticJob::new(RANKS);
    for (number, rank) in (0..).zip(&mut job.ranks) {
        rank.slots_in_a_block = 50;
        for id in [2 + number, 10 + number] {
            let members = Ranks::of((0..RANKS).rev());
            rank.communicator(Communicator {
                id,
                parent: Some(WORLD),
                members,
                ..Default::default()
            });
        }
    }
    let message = |kind: u32, own: u32, other: u32, tag| match kind {
        0 => on(WORLD, other, tag),
        _ => on(own + if kind == 1 { 2 } else { 10 }, RANKS - 1 - other, tag),
    };
    let (mut now, mut expected, mut open) = (0, Vec::new(), Vec::new());
    for request in 1..=3000 {
        let (from, to, kind, tag) =
            (random.u32(..RANKS), random.u32(..RANKS), random.u32(..3), random.u32(..2));
        let mut call = |rank: u32, name: &str, fact: Fact| {
            now += 1000;
            let thread = fastrand::Rng::with_seed(now).u32(..3);
            job.ranks[rank as usize].thread(thread).until(now).mpi(name, 500, &[fact]);
            now as i64
        };
        let (out, back) = (message(kind, from, to, tag), message(kind, to, from, tag));
        match random.u32(..10) {
            0 => {
                call(from, "MPI_Isend", Fact::Send { message: out, request });
                call(from, "MPI_Wait", Fact::Cancelled { request });
            }
            1 => {
                call(to, "MPI_Irecv", Fact::Posted { request });
                call(to, "MPI_Wait", Fact::Cancelled { request });
            }
            2..5 => {
                let sent = call(from, "MPI_Send", Fact::Send { message: out, request: 0 });
                let start = call(to, "MPI_Recv", Fact::Receive { message: back, request: 0 });
                expected.push([(from, sent), (to, start + 500)]);
            }
            _ => {
                call(to, "MPI_Irecv", Fact::Posted { request });
                let own = request + 100_000;
                let sent = call(from, "MPI_Isend", Fact::Send { message: out, request: own });
                open.push(((from, sent), own, to, Fact::Receive { message: back, request }));
            }
        }
        while open.len() > if request == 3000 { 0 } else { 40 } {
            let (sent, request, to, receive) = open.swap_remove(random.usize(..open.len()));
            expected.push([sent, (to, call(to, "MPI_Wait", receive) + 500)]);
            call(sent.0, "MPI_Wait", Fact::Completed { request });
        }
    }
    let (scratch, _) = export(&job, "");
    let trace = merged(&scratch);
    assert_forward_arrows(&trace, expected.len());
    assert!(arrows(&trace) == sorted(expected));
}

#[test]
fn peers_of_an_intercommunicator_are_on_its_other_side() {
    let mut job = SyntheticJob::new(4);
    for (number, rank) in (0..).zip(&mut job.ranks) {
        let [members, remote_members] = [number, number + 1].map(|r| Ranks::of([r % 2, r % 2 + 2]));
        rank.communicator(Communicator { id: 2, members, remote_members, ..Default::default() });
    }
    job.ranks[0].mpi("MPI_Send", 10, &[Fact::Send { message: on(2, 1, 0), request: 0 }]);
    job.ranks[3].mpi("MPI_Recv", 90, &[Fact::Receive { message: on(2, 0, 0), request: 0 }]);
    assert_eq!(arrows(&merged(&export(&job, "").0)), [[(0, 0), (3, 90)]]);
}

#[test]
fn a_message_outside_the_trace_window_has_no_arrow_but_is_counted() {
    let mut job = SyntheticJob::new(2);
    job.ranks[0].enter("main").fact(Fact::Send { message: on(WORLD, 1, 0), request: 0 }).pass(50);
    job.ranks[1].mpi("MPI_Recv", 900, &[Fact::Receive { message: on(WORLD, 0, 0), request: 0 }]);
    let second = send(&mut job, 0, 1, 0);
    assert_eq!(arrows(&merged(&export(&job, "").0)), [second]);
}

fn ping_with_a_lost_block(loser: usize, finalizes: bool) -> (Vec<crate::Arrow>, Vec<crate::Arrow>) {
    let mut job = SyntheticJob::new(2);
    (job.ranks[loser].slots_in_a_block, job.ranks[loser].lost_block) = (30, Some(2));
    let all = (0..100).map(|_| send(&mut job, 0, 1, 0)).collect();
    if finalizes {
        job.ranks.iter_mut().for_each(|rank| _ = rank.call("MPI_Finalize", 100));
    }
    let (scratch, run) = export(&job, "");
    assert!(finalizes || run.stderr.contains("Without an arrow"), "{run}");
    (arrows(&merged(&scratch)), all)
}

#[test]
fn past_lost_events_messages_are_counted_from_the_end_or_not_at_all() {
    for loser in [0, 1] {
        let (found, all) = ping_with_a_lost_block(loser, true);
        assert_eq!(found, [&all[..20], &all[30..]].concat());
        let (found, all) = ping_with_a_lost_block(loser, false);
        assert_eq!(found, all[..20]);
    }
}

#[test]
fn a_channel_with_sends_that_were_not_seen_gets_no_arrows() {
    let mut job = SyntheticJob::new(2);
    job.ranks[1].mpi("MPI_Recv", 900, &[Fact::Receive { message: on(WORLD, 0, 0), request: 0 }]);
    send(&mut job, 0, 1, 0);
    let sound = send(&mut job, 0, 1, 1);
    job.ranks[0].call("MPI_Finalize", 100);
    assert_eq!(arrows(&merged(&export(&job, "").0)), [sound]);
}

#[test]
fn ranks_that_are_missing_killed_or_unreadable_leave_the_others_their_arrows() {
    let mut job = SyntheticJob::new(5);
    let ring: Vec<_> = (0..5).map(|from| send(&mut job, from, (from + 1) % 5, 0)).collect();
    job.ranks[4].enter("stuck").ends = false;
    job.ranks.remove(0);
    let (scratch, run) = export(&job, "");
    assert_eq!(arrows(&merged(&scratch)), ring[1..4]);
    assert!(run.stderr.contains("Of 5 ranks, these have no recording here: 0."), "{run}");

    scratch.write("out/recording-1.rocprofsys", "rubbish");
    let run = scratch.ours("report").arg("out").run();
    assert!(!run.succeeded() && run.stderr.contains("recording-1.rocprofsys is not a"), "{run}");
    assert!(run.stderr.contains("rank 4: last seen in stuck"), "{run}");
    let trace = merged(&scratch);
    assert_eq!(arrows(&trace), ring[2..4]);
    assert_eq!(trace.slices("Of 5 ranks, these have no recording here: 0-1."), 1);
}

#[test]
fn ranks_with_the_same_process_id_stay_apart() {
    let mut job = SyntheticJob::new(3);
    for (number, rank) in job.ranks.iter_mut().enumerate() {
        rank.host(&format!("node{number}"), 0, 0.0).process.pid = 77;
        rank.call("outer", 10).thread(1).call("inner", 10);
    }
    let trace = merged(&export(&job, "").0);
    assert_eq!(processes(&trace), [0, 1, 2].map(|r| format!("app (rank {r}) on node{r}")));
    let sql = format!("{SLICES} select rank || name from s order by 1");
    assert_eq!(trace.texts(&sql), ["0inner", "0outer", "1inner", "1outer", "2inner", "2outer"]);
    assert_eq!(trace.integer("select count(*) from thread_track"), 6);
}

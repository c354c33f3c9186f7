//! Messages and collectives.

use rocprof_sys_recording::facts::{Collective, Fact, Message, WORLD};

use super::{Story, US, find, recorded};

fn with(peer: u32) -> Message {
    Message { communicator: WORLD, peer, tag: 0, bytes: 8 }
}

fn send(peer: u32, request: u32) -> [Fact; 1] {
    [Fact::Send { message: with(peer), request }]
}

fn receive(peer: u32, request: u32) -> [Fact; 1] {
    [Fact::Receive { message: with(peer), request }]
}

fn collective(operation: Collective, root: Option<u32>, request: u32) -> [Fact; 1] {
    [Fact::Collective { communicator: WORLD, operation, root, sent: 8, received: 8, request }]
}

#[test]
fn an_imbalance_that_moves_from_rank_to_rank_is_followed() {
    let mut job = recorded(3);
    for slow in 0..3 {
        for (number, rank) in job.ranks.iter_mut().enumerate() {
            rank.call("even", 100 * US).call("extra", if number == slow { 300 * US } else { 0 });
        }
        job.allreduce(8);
    }
    let found = find(&job);
    found.assert_path(&[("even", 300), ("extra", 900), ("MPI_Allreduce", 6)]);
    found.assert_waits(&[("collective", "MPI_Allreduce", 1800, "extra")]);
    assert_eq!(found.total_us("even"), 900);
    assert!(found.text.contains("imbalance at a collective: 1.80 ms in 6 waits"), "{}", found.text);
}

#[test]
fn hosts_whose_clocks_differ_by_hours_have_one_path() {
    let mut job = recorded(2);
    job.ranks[1].host("node1", 7_200_000_000_000, 20.0);
    for turn in 0..40 {
        let (from, to) = (turn % 2, 1 - turn % 2);
        job.ranks[from as usize]
            .call(["ping", "pong"][from as usize], u64::from(1 + 2 * from) * 1000 * US);
        job.message(from, to, 0, 8);
    }
    let found = find(&job);
    for (name, us) in [("ping", 20_000), ("pong", 60_000)] {
        assert!(found.on_path()[name].abs_diff(us * US) < 20 * US, "{}", found.text);
    }
}

#[test]
fn polls_and_probes_are_waits_for_the_sender() {
    let mut job = recorded(2);
    let [receiver, sender] = &mut job.ranks[..] else { panic!() };
    sender.till(500, "make", &[]).till(501, "MPI_Send", &send(0, 0));
    sender.till(900, "make", &[]).till(901, "MPI_Send", &send(0, 0));
    receiver.enter("main").till(10, "MPI_Irecv", &[Fact::Posted { request: 1 }]);
    let spun = Fact::Spun { start: receiver.ticks(10 * US), end: receiver.ticks(520 * US) };
    receiver.polls("MPI_Test", 510, US).fact(spun).till(521, "MPI_Test", &receive(1, 1));
    receiver.till(905, "MPI_Probe", &[]).till(906, "MPI_Recv", &receive(1, 0));
    receiver.till(1000, "use", &[]).leave();
    let found = find(&job);
    found.assert_path(&[("make", 899), ("MPI_Send", 1), ("MPI_Recv", 6), ("use", 94)]);
    let waits =
        [("late_sender", "MPI_Test", 490, "make"), ("late_sender", "MPI_Recv", 379, "make")];
    found.assert_waits(&waits);
}

#[test]
fn a_send_that_blocks_waits_for_its_receiver() {
    let mut job = recorded(2);
    let [sender, receiver] = &mut job.ranks[..] else { panic!() };
    sender.till(1, "MPI_Isend", &send(1, 5)).till(
        420,
        "MPI_Wait",
        &[Fact::Completed { request: 5 }],
    );
    sender.till(900, "MPI_Send", &send(1, 0)).till(1000, "rest", &[]);
    receiver.till(400, "slow", &[]).till(401, "MPI_Irecv", &[Fact::Posted { request: 9 }]);
    receiver.till(880, "slower", &[]).till(881, "MPI_Wait", &receive(0, 9));
    receiver.till(901, "MPI_Recv", &receive(0, 0));
    let found = find(&job);
    let calls = [("MPI_Irecv", 1), ("MPI_Wait", 1), ("MPI_Send", 19)];
    found.assert_path(&[&[("slow", 400), ("slower", 479), ("rest", 100)], &calls[..]].concat());
    let waits =
        [("late_receiver", "MPI_Send", 461, "slower"), ("late_receiver", "MPI_Wait", 399, "slow")];
    found.assert_waits(&waits);
}

#[test]
fn a_broadcast_waits_only_for_its_root_and_a_collective_that_does_not_block_waits_in_its_completion()
 {
    let mut job = recorded(3);
    let broadcast = collective(Collective::Broadcast, Some(1), 0);
    let (barrier, done) =
        (collective(Collective::Barrier, None, 4), [Fact::Completed { request: 4 }]);
    for (rank, (name, until)) in
        job.ranks.iter_mut().zip([("early", 10), ("root", 200), ("late", 203)])
    {
        rank.till(until, name, &[]).till(205, "MPI_Bcast", &broadcast);
    }
    job.ranks[0].till(600, "long", &[]);
    for rank in &mut job.ranks {
        rank.mpi("MPI_Ibarrier", US, &barrier).till(610, "MPI_Wait", &done);
    }
    job.ranks[2].till(700, "last", &[]);
    let expected = [("root", 200), ("MPI_Bcast", 5), ("long", 395), ("MPI_Wait", 10), ("last", 90)];
    find(&job).assert_path(&expected);
}

#[test]
fn a_rank_without_a_recording_leaves_unknown_waits() {
    let mut job = recorded(3);
    job.ranks[2].call("slow", 500 * US);
    job.message(2, 0, 0, 8).allreduce(8).ranks.pop();
    let found = find(&job);
    found.assert_path(&[
        ("[unknown wait in MPI_Recv]", 502),
        ("[unknown wait in MPI_Allreduce]", 2),
    ]);
    assert!(found.text.contains("these have no recording here: 2."), "{}", found.text);
}

#[test]
fn calls_that_are_not_matched_between_ranks_are_unknown_waits_and_local_ones_are_work() {
    let mut job = recorded(2);
    let rank = job.ranks[0].till(100, "MPI_Comm_split", &[]).till(300, "MPI_Win_fence", &[]);
    rank.till(600, "MPI_File_write_all", &[]).till(1000, "MPI_Pack", &[]);
    find(&job).assert_path(&[
        ("[unknown wait in MPI_Comm_split]", 100),
        ("[unknown wait in MPI_Win_fence]", 200),
        ("[unknown wait in MPI_File_write_all]", 300),
        ("MPI_Pack", 400),
    ]);
}

//! What wrapped calls did, as the trace and the profile of one rank show it.

use rocprof_sys_harness::{SYNTHETIC_START_NS, Scratch, SyntheticRank, Trace};
use rocprof_sys_recording::facts::{
    Access, Collective, Communicator, Fact, Message, Ranks, UNKNOWN_COMMUNICATOR, WORLD,
};

fn send(communicator: u32, peer: u32, tag: u32, bytes: u64) -> Fact {
    Fact::Send { message: Message { communicator, peer, tag, bytes }, request: 0 }
}

fn receive(peer: u32, tag: u32, bytes: u64) -> Fact {
    Fact::Receive { message: Message { communicator: WORLD, peer, tag, bytes }, request: 7 }
}

fn report(rank: &SyntheticRank, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.ours("report").words(flags).arg(rank.save(&scratch.path("out"))).succeed();
    scratch
}

/// Each slice that has annotations, with them in the order of their names.
fn annotated(trace: &Trace) -> Vec<String> {
    trace.texts(
        "select name || ': ' || group_concat(pair, ' ') from (
             select slice.id, ts, name, substr(key, 7) || '=' || display_value as pair
             from slice join args using (arg_set_id) where key like 'debug.%' order by ts, key)
         group by id order by ts",
    )
}

/// The points of a track, as nanoseconds since the start and values.
fn counter(trace: &Trace, name: &str) -> Vec<[i64; 2]> {
    let rows = trace.query(&format!(
        "select ts - {SYNTHETIC_START_NS}, cast(value as int) from counter
         join counter_track on track_id = counter_track.id where name = '{name}' order by ts"
    ));
    rows.iter().map(|row| [row[0].integer(), row[1].integer()]).collect()
}

#[test]
fn each_kind_of_fact_is_on_its_slice_wherever_blocks_end() {
    let mut rank = SyntheticRank::new(1, 4);
    let members = Ranks::of([3, 1]);
    rank.communicator(Communicator { id: 2, members, ..Communicator::default() });
    let (operation, root) = (Collective::Gather, Some(1));
    let gather =
        Fact::Collective { communicator: 2, operation, root, sent: 8, received: 16, request: 0 };
    let get = Fact::OneSided { communicator: WORLD, access: Access::Get, target: 2, bytes: 64 };
    rank.enter("main").fact(send(WORLD, 0, 0, 999));
    rank.mpi("MPI_Send", 10, &[send(2, 0, 5, 1 << 33)]);
    rank.mpi("MPI_Send", 10, &[send(UNKNOWN_COMMUNICATOR, 0, 0, 0)]);
    rank.mpi("MPI_Irecv", 10, &[Fact::Posted { request: 7 }]);
    rank.mpi(
        "MPI_Waitall",
        10,
        &[receive(0, 1, 4), Fact::Cancelled { request: 8 }, receive(2, 3, 5)],
    );
    rank.enter("MPI_Gather").fact(gather).pass(2).call("callback", 8).leave();
    rank.mpi("MPI_Get", 10, &[get]).mpi("MPI_File_read", 10, &[Fact::FileRead { bytes: 100 }]);
    rank.mpi("MPI_Bcast", 10, &[Fact::Failed { code: -3 }]);
    rank.mpi("MPI_objects", 10, &[0x10, 0x20].map(|address| Fact::Object { address }));
    rank.mpi("MPI_member", 10, &[Fact::Member { region: 9, thread: 2 }]);
    rank.enter("MPI_barrier").fact(Fact::Barrier { region: 9, number: 0 }).pass(10);
    let expected = [
        "main: end=unfinished",
        "MPI_Send: bytes=8589934592 communicator=2 peer=0 tag=5 world_peer=3",
        "MPI_Send: bytes=0 peer=0 tag=0",
        "MPI_Waitall: bytes=4 bytes_2=5 bytes_received=9 cancelled=1 communicator=0 communicator_2=0 \
         messages_received=2 peer=0 peer_2=2 tag=1 tag_2=3",
        "MPI_Gather: bytes_received=16 bytes_sent=8 communicator=2 root=1",
        "MPI_Get: bytes=64 communicator=0 peer=2",
        "MPI_File_read: bytes=100",
        "MPI_Bcast: error=-3",
        "MPI_objects: object=0x10 object_2=0x20",
        "MPI_member: region=9 team_thread=2",
        "MPI_barrier: barrier=0 end=unfinished region=9",
    ];
    for slots in [1000, 1] {
        rank.slots_in_a_block = slots;
        let trace = report(&rank, "").trace();
        assert_eq!(annotated(&trace), expected);
        assert_eq!(counter(&trace, "MPI Comm Send"), [[0, 1 << 33], [40, (1 << 33) + 8]]);
        assert_eq!(counter(&trace, "MPI Comm Recv"), [[40, 9], [50, 25], [60, 89]]);
    }
    let plain =
        report(rank.set("DISABLE_CATEGORIES", "comm_data"), "--set PERFETTO_ANNOTATIONS=off")
            .trace();
    assert_eq!(annotated(&plain), ["main: end=unfinished", "MPI_barrier: end=unfinished"]);
    assert_eq!(plain.integer("select count(*) from counter"), 0);
}

#[test]
fn of_many_messages_a_slice_lists_eight_and_counts_all() {
    let mut rank = SyntheticRank::new(0, 2);
    rank.mpi("MPI_Waitall", 10, &Vec::from_iter((1..=1000).map(|tag| receive(1, tag, 1 << 39))));
    let [slice] = &annotated(&report(&rank, "").trace())[..] else { panic!("not one slice") };
    assert!(slice.contains("messages_received=1000 ") && slice.ends_with("tag_8=8"), "{slice}");
    assert!(slice.contains(&format!("bytes_received={} ", 1000u64 << 39)), "{slice}");
}

#[test]
fn empty_polls_are_calls_in_the_profile_and_a_counter_in_the_trace() {
    let mut rank = SyntheticRank::new(0, 2);
    rank.enter("main").pass(1000).enter("wait").polls("MPI_Test", 20_000, 50);
    rank.mpi("MPI_Test", 400, &[receive(1, 0, 4)]).pass(100).leave();
    rank.polls("MPI_Iprobe", 3, 30).call("work", 10).polls("MPI_Iprobe", 2, 70).leave();
    let scratch = report(&rank, "");
    let row = |row: &rocprof_sys_harness::Row| {
        format!(
            "{} {} {} {}",
            row.path.join(">"),
            row.count,
            row.json["entry"]["value"],
            row.json["polled"]
        )
    };
    let mut rows: Vec<_> = scratch.profile().rows.iter().map(row).collect();
    rows.sort();
    let expected = [
        "main 1 1001740 null",
        "main>MPI_Iprobe 5 230 5",
        "main>wait 1 1000500 null",
        "main>wait>MPI_Test 20001 1000400 20000",
        "main>work 1 10 null",
    ];
    assert_eq!(rows, expected);
    assert!(scratch.read("out/wall_clock-0.txt").contains("MPI_Test [20000 polled]"));
    let trace = scratch.trace();
    assert_eq!(["MPI_Test", "MPI_Iprobe"].map(|name| trace.slices(name)), [1, 0]);
    assert_eq!(counter(&trace, "MPI_Test empty polls"), [[1_001_400, 20_000]]);
    assert_eq!(counter(&trace, "MPI_Iprobe empty polls"), [[1_001_740, 5]]);
}

#[test]
fn facts_stay_with_their_slices_past_the_budget_and_in_a_window() {
    const CALLS: u32 = 200_000;
    let mut rank = SyntheticRank::new(0, 2);
    rank.enter("main");
    for tag in 0..CALLS {
        rank.mpi("MPI_Send", if tag % 1000 == 0 { 1000 } else { 1 }, &[send(WORLD, 1, tag, 3)]);
    }
    rank.leave();
    let tags = "select printf('%d %d %d', count(*), min(tag), sum(tag))
                from (select extract_arg(arg_set_id, 'debug.tag') as tag from slice) where tag >= 0";
    // With a budget of 1 MB the calls are sieved, and with 3 MB they are not.
    for budget in [1, 3] {
        let scratch = report(&rank, &format!("--budget {budget}"));
        let trace = scratch.trace();
        assert_eq!(trace.texts(tags), ["200 0 19900000"]);
        assert_eq!(counter(&trace, "MPI Comm Send").last().unwrap()[1], 3 * i64::from(CALLS));
        assert!(trace.file.metadata().unwrap().len() < budget * 1_000_000);
    }
    let window = report(&rank, "--from 1500ns --to 2500ns").trace();
    // Those from 500 to 1000 touch it, and the first of them began before it.
    assert_eq!(window.texts(tags), [format!("501 500 {}", 501 * 750)]);
    assert_eq!(counter(&window, "MPI Comm Send").last(), Some(&[1999, 1500]));
}

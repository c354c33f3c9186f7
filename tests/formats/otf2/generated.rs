//! Jobs that never ran, in which every time is known.

use rocprof_sys_harness::{Archive, Profile, Scratch, SyntheticJob, binary};
use rocprof_sys_recording::facts::{
    Access, Collective, Communicator, Fact, Message, Ranks, SELF, UNKNOWN_COMMUNICATOR, WORLD,
};
use rocprof_sys_recording::probe::{Kind, ValueType};
use rocprof_sys_recording::records::{Record, Site, SiteKind};

use super::script::Script;
use super::{ANCHOR, archive, assert_has, paths};

const ONLY_OTF2: &str = "--job-only --set TRACE=off --set PROFILE=off --set USE_OTF2=on out";

fn exported(job: &SyntheticJob) -> (Scratch, Archive) {
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    scratch.ours("report").words("--set TRACE=off --set USE_OTF2=on out").succeed();
    let archive = archive(&scratch);
    (scratch, archive)
}

fn send(communicator: u32, peer: u32, request: u32) -> Fact {
    Fact::Send { message: Message { communicator, peer, tag: 7, bytes: 80 }, request }
}

fn receive(communicator: u32, peer: u32, request: u32) -> Fact {
    Fact::Receive { message: Message { communicator, peer, tag: 7, bytes: 80 }, request }
}

fn collective(operation: Collective, root: Option<u32>, request: u32) -> Fact {
    Fact::Collective { communicator: WORLD, operation, root, sent: 8, received: 16, request }
}

#[test]
fn each_operation_of_mpi_has_its_events_at_the_right_end_of_its_call() {
    let mut job = SyntheticJob::new(2);
    let access = |access| Fact::OneSided { communicator: WORLD, access, target: 1, bytes: 4 };
    let completed = |request| Fact::Completed { request };
    let rank = &mut job.ranks[0];
    // The facts of a call come after the calls inside it.
    rank.enter("MPI_Sendrecv").pass(2).call("inner", 3).pass(5);
    rank.fact(send(WORLD, 1, 0)).fact(receive(WORLD, 1, 0)).leave();
    rank.mpi("MPI_Isend", 10, &[send(SELF, 0, 1)]);
    rank.mpi("MPI_Startall", 10, &[Fact::Posted { request: 2 }, Fact::Posted { request: 3 }]);
    rank.mpi("MPI_Ibcast", 10, &[collective(Collective::Broadcast, Some(1), 4)]);
    let ends = [completed(1), receive(SELF, 0, 2), Fact::Cancelled { request: 3 }, completed(4)];
    rank.mpi("MPI_Waitall", 10, &ends);
    rank.mpi("MPI_Allreduce", 10, &[collective(Collective::Allreduce, None, 0)]);
    rank.mpi("MPI_Neighbor_alltoall", 10, &[collective(Collective::Neighbours, None, 0)]);
    rank.mpi("MPI_Put", 10, &[access(Access::Put)]);
    rank.mpi("MPI_Fetch_and_op", 10, &[access(Access::Fetch)]).call("MPI_Win_fence", 10);
    rank.mpi("MPI_File_write_all", 10, &[Fact::FileWritten { bytes: 512 }]);
    rank.mpi("MPI_Send", 10, &[Fact::Failed { code: -3 }]);
    let (_scratch, archive) = exported(&job);
    let expected = "\
        0 Enter MPI_Sendrecv
        0 MpiSend 1 MPI_COMM_WORLD 7 80
        2 Enter inner
        5 Leave inner
        10 MpiRecv 1 MPI_COMM_WORLD 7 80
        10 Leave MPI_Sendrecv
        10 Enter MPI_Isend
        10 MpiIsend 0 MPI_COMM_SELF 7 80 1
        20 Leave MPI_Isend
        20 Enter MPI_Startall
        20 MpiIrecvRequest 2
        20 MpiIrecvRequest 3
        30 Leave MPI_Startall
        30 Enter MPI_Ibcast
        30 NonBlockingCollectiveRequest 4
        40 Leave MPI_Ibcast
        40 Enter MPI_Waitall
        50 MpiIsendComplete 1
        50 MpiIrecv 0 MPI_COMM_SELF 7 80 2
        50 MpiRequestCancelled 3
        50 NonBlockingCollectiveComplete BCAST MPI_COMM_WORLD 1 8 16 4
        50 Leave MPI_Waitall
        50 Enter MPI_Allreduce
        50 MpiCollectiveBegin
        60 MpiCollectiveEnd ALLREDUCE MPI_COMM_WORLD none 8 16
        60 Leave MPI_Allreduce
        60 Enter MPI_Neighbor_alltoall
        70 Leave MPI_Neighbor_alltoall bytes_received=16 bytes_sent=8 communicator=0
        70 Enter MPI_Put
        70 RmaPut MPI_COMM_WORLD 1 4 0
        80 Leave MPI_Put
        80 Enter MPI_Fetch_and_op
        80 RmaAtomic MPI_COMM_WORLD 1 FETCH_AND_ACCUMULATE 4 4 1
        90 Leave MPI_Fetch_and_op
        90 Enter MPI_Win_fence
        100 RmaOpCompleteNonBlocking MPI_COMM_WORLD 0
        100 RmaOpCompleteNonBlocking MPI_COMM_WORLD 1
        100 Leave MPI_Win_fence
        100 Enter MPI_File_write_all
        100 IoOperationBegin MPI files WRITE COLLECTIVE 512 0
        110 IoOperationComplete MPI files 512 0
        110 Leave MPI_File_write_all
        110 Enter MPI_Send
        120 Leave MPI_Send error=-3";
    assert_eq!(archive.locations[0].transcript(), Vec::from_iter(expected.lines().map(str::trim)));
    for (name, region) in [
        ("app", "MEASUREMENT_SYSTEM ARTIFICIAL /somewhere/app "),
        ("inner", "COMPILER FUNCTION inner app.c:15"),
        ("MPI_Isend", "MPI POINT2POINT"),
        ("MPI_Waitall", "MPI FUNCTION"),
        ("MPI_Ibcast", "MPI COLL_ONE2ALL"),
        ("MPI_Allreduce", "MPI COLL_ALL2ALL"),
        ("MPI_Put", "MPI RMA"),
        ("MPI_File_write_all", "MPI FILE_IO"),
    ] {
        assert_has(&archive.regions[name], region);
    }
}

#[test]
fn communicators_are_the_same_on_all_ranks_and_a_missing_rank_keeps_its_place() {
    let mut job = SyntheticJob::new(4);
    let of = |id, members: &[u32], remote: &[u32]| {
        let [members, remote_members] = [members, remote].map(|it| Ranks::of(it.iter().copied()));
        Communicator { id, parent: None, members, remote_members, name: String::new() }
    };
    job.ranks[0].communicator(of(2, &[3, 0], &[])).communicator(of(3, &[0], &[1, 3]));
    job.ranks[3].communicator(of(2, &[1, 3], &[0])).communicator(of(3, &[3, 0], &[]));
    job.ranks[0].communicator(of(4, &[0], &[u32::MAX]));
    let sends = [send(2, 0, 0), send(3, 1, 0), send(4, 0, 0), send(UNKNOWN_COMMUNICATOR, 1, 0)];
    sends.iter().for_each(|&fact| _ = job.ranks[0].mpi("MPI_Send", 10, &[fact]));
    job.ranks[3].mpi("MPI_Recv", 20, &[receive(3, 1, 0)]).mpi("MPI_Recv", 9, &[receive(2, 0, 0)]);
    let (operation, root) = (Collective::Broadcast, Some(1));
    let across =
        Fact::Collective { communicator: 3, operation, root, sent: 0, received: 4, request: 0 };
    job.ranks[0].mpi("MPI_Bcast", 10, &[across]);
    job.ranks[3].thread(2).call("work", 5);
    job.ranks.remove(2);
    let (_scratch, archive) = exported(&job);
    let expected = [
        "node0 / MPI Rank 0 / Master thread",
        "node0 / MPI Rank 1 / Master thread",
        "unknown / MPI Rank 2 (not recorded) / Master thread",
        "node0 / MPI Rank 3 / Master thread",
        "node0 / MPI Rank 3 / Thread 2",
    ];
    assert_eq!(paths(&archive), expected);
    let fields = |location: usize, kind| {
        Vec::from_iter(archive.locations[location].of_kind(kind).map(|it| it.fields[..2].join(" ")))
    };
    assert_eq!(fields(0, "MpiSend"), ["0 3.0+0.0", "2 0.0+1.0+3.0"]);
    assert_eq!(fields(3, "MpiRecv"), ["1 3.0+0.0", "0 0.0+1.0+3.0"]);
    assert_has(&archive.locations[0].transcript().join("\n"), "MPI_Send bytes=80 peer=1 tag=7");
    assert!(fields(0, "MpiCollectiveEnd").is_empty());
    assert_has(&archive.notes, "leave 2 operations without events");
    assert_has(&archive.notes, "no recording here: 2");
}

#[test]
fn across_chunks_and_a_gap_the_counts_are_the_profiles() {
    let (mut job, mut random) = (SyntheticJob::new(1), fastrand::Rng::with_seed(3));
    let rank = &mut job.ranks[0];
    (rank.slots_in_a_block, rank.lost_block, rank.ends) = (1000, Some(5), false);
    rank.enter("main");
    for _ in 0..9000 {
        rank.enter(&format!("outer{}", random.u32(..400))).pass(random.u64(..3));
        rank.call("inner", random.u64(..300)).pass(1).leave();
    }
    let (scratch, archive) = exported(&job);
    assert!(scratch.find_one(r"0\.evt").metadata().unwrap().len() > 1 << 18);
    assert_eq!(archive.calls_by_name(""), scratch.profile().calls_by_name());
    let location = &archive.locations[0];
    let switches = location.of_kind("MeasurementOnOff").map(|event| &*event.fields[0]);
    assert_eq!(Vec::from_iter(switches), ["OFF", "ON"]);
    assert_has(location.transcript().last().unwrap(), "Leave main end=unfinished");
    assert_has(&archive.notes, "Events are missing");
    assert_has(&archive.markers(), "missing events");
}

#[test]
fn muting_annotations_and_calls_that_end_early_are_marked() {
    let mut script = Script::new();
    script.enter("main").call("tiny", 1).mute("tiny", true).pass(9).mute("tiny", false);
    script.named(Kind::RegionBegin, "phase").annotate_with_text("input", "first");
    script.annotate("residual", ValueType::Float, 0.25f64.to_bits());
    script.annotate("step", ValueType::Signed, (-1i64).cast_unsigned());
    script.annotate_with_text("input", "second").named(Kind::Mark, "checkpoint").pass(10);
    script.named(Kind::RegionBegin, "overlap").pass(10).named(Kind::RegionEnd, "phase");
    script.pass(10).named(Kind::RegionEnd, "overlap").enter("thrower").pass(10).throw().leave();
    let (scratch, _) = script.report("--set USE_OTF2=on");
    let archive = archive(&scratch);
    let expected = [
        "0 Enter main",
        "0 Enter tiny [muted]",
        "1 Leave tiny [muted]",
        "10 Enter phase",
        "20 Enter overlap",
        "30 Leave overlap end=continued",
        "30 Leave phase input=second residual=0.25 step=-1",
        "30 Enter overlap",
        "40 Leave overlap begin=continued",
        "40 Enter thrower",
        "50 Leave thrower end=unwound",
        "50 Leave main",
    ];
    assert_eq!(archive.locations[0].transcript(), expected);
    assert_eq!(archive.calls_by_name(""), scratch.profile().calls_by_name());
    assert_has(&archive.regions["phase"], "USER CODE");
    assert_has(&archive.notes, "Muted for being hot and tiny");
    let markers = archive.markers();
    assert_has(&markers, "Time: 5000000001, Duration 9, Scope: LOCATION_GROUP:0, Text: \"tiny\"");
    assert_has(&markers, "Time: 5000000010, Duration 0, Scope: LOCATION:0, Text: \"checkpoint\"");
}

#[test]
fn empty_polls_are_a_metric_that_adds_up_to_the_profiles_count() {
    let mut job = SyntheticJob::new(1);
    job.ranks[0].enter("main").polls("MPI_Test", 70, 10).call("MPI_Test", 1);
    job.ranks[0].polls("MPI_Test", 5, 20).leave();
    let (scratch, archive) = exported(&job);
    let totals = archive.locations[0].of_kind("Metric").map(|event| &*event.fields[1]);
    assert_eq!(Vec::from_iter(totals), ["[70, 700]", "[75, 800]"]);
    assert_eq!(archive.calls_by_name(""), scratch.profile().calls_by_name());
}

#[test]
fn an_amount_that_any_thread_changes_is_a_metric_of_the_process() {
    let mut script = Script::new();
    script.enter("allocate").read("level", 800).pass(5).leave();
    script.thread(1).pass(5).enter("free").read("level", 300).pass(5).leave();
    let (scratch, mut bytes) = (Scratch::new(), script.bytes());
    // It replaces the script's second site.
    Site { id: 1, kind: SiteKind::Level, name: "Memory".into(), ..Site::default() }
        .append_block(&mut bytes);
    scratch.write("out/recording-4711.rocprofsys", bytes);
    scratch.ours("report").words(ONLY_OTF2).succeed();
    let mut lines = archive(&scratch).locations[0].transcript();
    lines.retain(|line| line.contains("Metric"));
    assert_eq!(
        lines,
        ["0 Metric Memory of Process 4711 [800]", "10 Metric Memory of Process 4711 [300]"]
    );
}

#[test]
fn names_of_any_length_and_many_chunks_of_definitions_are_read() {
    let mut job = SyntheticJob::new(1);
    let lengths = [0, 1, 250, 251, 252, 253, 254, 255, 256, 70_000, 150_000, 150_001, 190_000];
    let mut names = Vec::from(lengths.map(|length| "x".repeat(length)));
    names.push("quote\" é \\ \n".into());
    names.iter().for_each(|name| _ = job.ranks[0].call(name, 1));
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    scratch.ours("report").words(ONLY_OTF2).succeed();
    let archive = archive(&scratch);
    assert!(archive.locations[0].of_kind("Enter").map(|event| &event.fields[0]).eq(&names));
}

#[test]
fn an_operation_that_a_trace_window_cuts_has_no_events_on_any_rank() {
    let mut job = SyntheticJob::new(2);
    job.set("TRACE_DELAY", "0.000000001");
    let barrier = collective(Collective::Barrier, None, 0);
    // Rank 0's window opens after its first send and barrier, and that of rank 1 closes early.
    job.ranks[0].enter("main").fact(send(WORLD, 1, 0)).fact(barrier);
    job.ranks[1].enter("main").mpi("MPI_Recv", 5, &[receive(WORLD, 0, 0)]);
    job.ranks[1].mpi("MPI_Barrier", 5, &[barrier]);
    job.ranks[0].until(10);
    job.message(0, 1, 7, 81).allreduce(8);
    job.ranks[0].mpi("MPI_Send", 5, &[send(WORLD, 1, 0)]).leave();
    job.ranks[1].fact(receive(WORLD, 0, 0)).leave();
    let (_scratch, archive) = exported(&job);
    let operations = |rank: usize| {
        let events = archive.locations[rank].events.iter().filter(|it| it.kind.starts_with("Mpi"));
        Vec::from_iter(events.map(ToString::to_string))
    };
    let (begin, end) = ("MpiCollectiveBegin", "MpiCollectiveEnd ALLREDUCE MPI_COMM_WORLD none 8 8");
    assert_eq!(operations(0), ["MpiSend 1 MPI_COMM_WORLD 7 81", begin, end]);
    assert_eq!(operations(1), ["MpiRecv 0 MPI_COMM_WORLD 7 81", begin, end]);
    assert_has(&archive.notes, "within the trace windows on all of their ranks");
}

#[test]
fn hosts_are_nodes_and_their_clocks_are_aligned() {
    let mut job = SyntheticJob::new(2);
    job.ranks[1].host("node1", 900_000_000_000, 80.0).calendar_error_ns = -5_000_000;
    for _ in 0..20 {
        job.message(0, 1, 0, 8).message(1, 0, 0, 8).ranks[0].pass(50_000_000);
    }
    let (_scratch, archive) = exported(&job);
    assert_eq!(paths(&archive)[1], "node1 / MPI Rank 1 / Master thread");
    for (from, to) in [(0, 1), (1, 0)] {
        let ends = archive.locations[from]
            .of_kind("MpiSend")
            .zip(archive.locations[to].of_kind("MpiRecv"));
        let latencies =
            Vec::from_iter(ends.map(|(send, receive)| receive.time.wrapping_sub(send.time)));
        assert!(latencies.len() == 20 && latencies.iter().all(|&ns| ns < 5000), "{latencies:?}");
    }
}

#[test]
fn a_job_of_many_ranks_needs_few_open_files() {
    let mut job = SyntheticJob::new(100);
    (0..100).for_each(|rank| _ = job.message(rank, (rank + 1) % 100, 0, rank.into()));
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    scratch
        .tool("prlimit")
        .arg("--nofile=40")
        .arg(binary("rocprof-sys-report"))
        .words(ONLY_OTF2)
        .succeed();
    let archive = archive(&scratch);
    let sizes =
        archive.locations.iter().flat_map(|it| it.of_kind("MpiSend")).map(|it| &it.fields[3]);
    assert!(sizes.cloned().eq((0..100).map(|rank| rank.to_string())));
}

#[test]
fn an_archive_is_replaced_whole_or_not_at_all() {
    let mut job = SyntheticJob::new(2);
    job.ranks[1].thread(1).call("old", 1);
    let (scratch, _) = exported(&job);
    scratch.write("out/otf2/scout.cubex", "another tool's results");
    scratch.write("out/otf2/traces/scout.log", "and its log");

    let mut job = SyntheticJob::new(2);
    (0..5000).for_each(|_| _ = job.ranks[0].call("new", 1));
    job.save(scratch.path("out"));
    let limited = format!("trap '' XFSZ; ulimit -f 20; exec \"$0\" {ONLY_OTF2}");
    let failed = scratch.tool("sh").args(["-c", &limited]).arg(binary("rocprof-sys-report")).run();
    assert!(!failed.succeeded() && failed.stderr.contains("cannot write out/otf2"), "{failed}");
    assert_eq!(archive(&scratch).calls_by_name(""), [("old".into(), 1)].into());

    scratch.ours("report").words("--set USE_OTF2=on out").succeed();
    let profile = Profile::read(scratch.path("out/wall_clock-0.json"));
    assert_eq!(archive(&scratch).calls_by_name(""), profile.calls_by_name());
    assert_eq!((scratch.find(r".*\.evt").len(), scratch.find(r"scout\..*").len()), (2, 2));
}

#[test]
fn there_is_no_archive_unless_asked_for_and_none_of_a_time_window() {
    let scratch = Scratch::new();
    SyntheticJob::new(2).message(0, 1, 0, 0).save(scratch.path("out"));
    scratch.ours("report").arg("out").succeed();
    let refused = scratch.ours("report").words("--to 1 --set USE_OTF2=on out").run();
    assert!(!refused.succeeded() && refused.stderr.contains("USE_OTF2"), "{refused}");
    assert!(scratch.find(ANCHOR).is_empty());
}

//! Aborts, polling loops, threads and trace windows.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Mpi, Profile, Scratch, Status};
use rocprof_sys_recording::facts::Fact;

use crate::transcript::ranks;

#[test]
fn an_abort_keeps_its_status_and_the_data_of_all_ranks() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, "mpi/abort.c", "", "app");
        let run = mpi.profiler(&scratch, 2).words("-o out -- ./app").run();
        assert_eq!(run.status, Status::Exited(7), "{run}");
        let profile = |rank| Profile::read(scratch.find_one(&format!(r"wall_clock-{rank}\.json")));
        assert_eq!((profile(0).calls("MPI_Send"), profile(0).calls("MPI_Abort")), (100, 1));

        // The launcher has killed the other rank.
        let folder = profile(0).file.parent().unwrap().to_owned();
        scratch.ours("report").arg(folder).succeed();
        assert_eq!((profile(1).calls("MPI_Recv"), profile(1).calls("MPI_Sendrecv")), (100, 1));
    }
}

#[test]
fn polls_that_find_nothing_are_only_counted() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.compile(&scratch, "mpi/polls.c", "", "app");
        mpi.profiler(&scratch, 1).env("ROCPROFSYS_USE_SAMPLING", "0").words("-- ./app").succeed();
        let rank = &ranks(&scratch)[0];
        let calls = ["Init", "Irecv posts A", "Ssend 0 to 0 tag 1 c0", "Test 0 from 0 tag 1 c0 A"];
        assert_eq!(rank.transcript(), [&calls[..], &["Finalize"]].concat());
        let polls = ["MPI_Iprobe", "MPI_Test"].map(|name| (name.to_owned(), 100_000));
        assert_eq!(rank.polls, BTreeMap::from(polls));
        for file in scratch.find(r"recording.*|perfetto-trace.*") {
            assert!(file.metadata().unwrap().len() < 50_000, "{} is large", file.display());
        }
    }
}

#[test]
fn threads_that_call_at_once_keep_their_own_requests() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.record(&scratch, "mpi/threads.c", "-pthread", 1);
        let (mut counts, mut posted, mut ends) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        for fact in ranks(&scratch)[0].facts() {
            match fact {
                Fact::Posted { request } => posted.push(request),
                Fact::Send { message, request } => {
                    *counts.entry(("sent", message.tag, message.bytes)).or_insert(0) += 1;
                    *ends.entry(request).or_insert(0) += 1;
                }
                Fact::Receive { message, request } => {
                    *counts.entry(("received", message.tag, message.bytes)).or_insert(0) += 1;
                    let own = posted.iter().position(|&own| own == request);
                    posted.remove(own.expect("the same thread has posted it"));
                }
                Fact::Completed { request } => *ends.entry(request).or_insert(0) -= 1,
                other => panic!("{other:?}"),
            }
        }
        let each = |way| (1..=4).map(move |tag| ((way, tag, 4 * u64::from(tag)), 5000));
        assert_eq!(counts, each("sent").chain(each("received")).collect());
        assert!(posted.is_empty() && ends.len() == 20_000 && ends.values().all(|&open| open == 0));
    }
}

#[test]
fn a_call_from_the_top_of_a_fibers_stack_reads_nothing_above_it() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        mpi.record(&scratch, "mpi/fiber.c", "-O2", 1);
        let mut expected = vec!["Init", "Barrier Barrier 0/0 c0"];
        expected.extend(["Sendrecv 4 to 0 tag 3 c0, 4 from 0 tag 3 c0"; 16]);
        expected.push("Finalize");
        assert_eq!(ranks(&scratch)[0].transcript(), expected);
    }
}

#[test]
fn a_wait_without_statuses_still_raises_the_error_of_a_persistent_request() {
    for mpi in Mpi::BOTH {
        let scratch = Scratch::new();
        let run = mpi.record(&scratch, "mpi/persistent_error.c", "-w", 2);
        assert_eq!(run.stdout, mpi.launcher(&scratch, 2).arg("./app").succeed().stdout);
        assert!(run.stdout.starts_with("handler: ") && run.stdout.contains("in status 1"), "{run}");
        let calls = ranks(&scratch)[0].transcript();
        let wait = calls.iter().find(|line| line.starts_with("Waitall")).unwrap();
        assert!(wait.starts_with("Waitall 4 from 1 tag 0 c2 A, "), "{wait}");
        assert!(wait.ends_with(" from 1 tag 1 c2 B, fails"), "{wait}");
    }
}

#[test]
fn outside_a_trace_window_the_messages_are_recorded_without_their_calls() {
    let scratch = Scratch::new();
    Mpi::Mpich.compile(&scratch, "mpi/ring.c", "", "app");
    let job = Mpi::Mpich.profiler(&scratch, 2).env("ROCPROFSYS_TRACE_DELAY", "1000");
    job.words("-- ./app").succeed();
    let counts = ranks(&scratch).into_iter().map(|rank| (rank.calls.len(), rank.loose_facts.len()));
    assert_eq!(Vec::from_iter(counts), [(0, 21); 2]);
}

//! Jobs on a real MPI.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Archive, Mpi, Profile, Scratch};

use super::archive;

/// Runs a program of `testdata/mpi`, and checks what holds for any job.
fn recorded(source: &str, ranks: u32) -> Archive {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, &format!("mpi/{source}"), "-O1", "app");
    let command = Mpi::Open.profiler(&scratch, ranks).env("ROCPROFSYS_USE_OTF2", "1");
    command.words("--mode trace -- ./app").succeed();
    let archive = archive(&scratch);
    for rank in 0..ranks {
        let profile = Profile::read(scratch.find_one(&format!(r"wall_clock-{rank}\.json")));
        assert_eq!(archive.calls_by_name(&format!("Rank {rank} /")), profile.calls_by_name());
    }
    archive
}

fn count(archive: &Archive, kind: &str) -> usize {
    archive.locations.iter().flat_map(|location| location.of_kind(kind)).count()
}

/// Asserts that each channel has the same messages at both ends, and gives their number.
fn paired_messages(archive: &Archive) -> usize {
    let mut channels = BTreeMap::<_, [Vec<_>; 2]>::new();
    let main_threads = archive.locations.iter().filter(|it| it.path.ends_with("Master thread"));
    for (own, location) in main_threads.enumerate() {
        let mut posted = BTreeMap::new();
        for (place, event) in location.events.iter().enumerate() {
            let peer = event.peer.unwrap_or(own);
            let (end, from, to) = match &*event.kind {
                "MpiSend" | "MpiIsend" => (0, own, peer),
                "MpiRecv" | "MpiIrecv" => (1, peer, own),
                "MpiIrecvRequest" => {
                    posted.insert(&event.fields[0], place);
                    continue;
                }
                _ => continue,
            };
            let ends = channels.entry((from, to, &event.fields[1..3])).or_default();
            let turn = if event.kind == "MpiIrecv" { posted[&event.fields[4]] } else { place };
            ends[end].push((turn, event.time, &event.fields[3]));
        }
    }
    for (channel, [sends, receives]) in &mut channels {
        receives.sort();
        assert_eq!(sends.len(), receives.len(), "{channel:?}");
        assert!(sends.iter().zip(receives).all(|(a, b)| a.1 <= b.1 && a.2 == b.2), "{channel:?}");
    }
    channels.values().map(|[sends, _]| sends.len()).sum()
}

#[test]
fn every_message_has_both_ends_and_every_request_its_end() {
    let archive = recorded("messages.c", 2);
    assert!(paired_messages(&archive) >= 20);
    let begun = count(&archive, "MpiIsend") + count(&archive, "MpiIrecvRequest");
    let ended =
        ["MpiIsendComplete", "MpiIrecv", "MpiRequestCancelled"].map(|it| count(&archive, it));
    assert!(!ended.contains(&0) && begun == ended.iter().sum::<usize>(), "{begun} {ended:?}");
}

#[test]
fn all_members_of_a_communicator_have_its_collectives_in_the_same_order() {
    let archive = recorded("collectives.c", 3);
    paired_messages(&archive);
    let mut by_communicator = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for location in &archive.locations {
        for end in location.of_kind("MpiCollectiveEnd") {
            let ranks = by_communicator.entry(&*end.fields[1]).or_default();
            ranks.entry(&location.path).or_default().push(&end.fields[0]);
        }
    }
    for (communicator, ranks) in &by_communicator {
        assert!(ranks.values().all(|it| Some(it) == ranks.values().next()), "{communicator}");
    }
    let world = &by_communicator["MPI_COMM_WORLD"];
    assert!(world.len() == 3 && world.values().all(|operations| operations.len() >= 17));
}

#[test]
fn accesses_and_transfers_are_complete() {
    let archive = recorded("windows_and_files.c", 2);
    let kinds =
        ["RmaPut", "RmaGet", "RmaAtomic", "RmaOpCompleteNonBlocking", "IoOperationComplete"];
    assert_eq!(kinds.map(|kind| count(&archive, kind)), [1, 1, 4, 6, 8]);
}

use super::*;
use crate::{Entry, Exit, Observer, OwnStack, Packer, Recording, Unwatched};

fn any_fact(random: &mut fastrand::Rng) -> Fact {
    let mut bits = |count: u32| random.u64(..) >> (64 - count) >> random.u32(..=count.min(63));
    let (communicator, peer, request) = (bits(22) as u32, bits(24) as u32, bits(32) as u32);
    let message = Message { communicator, peer, tag: bits(32) as u32, bytes: bits(40) };
    let (bytes, received, root) = (bits(64), bits(64), (bits(1) == 0).then_some(peer));
    let operation = Collective::Free;
    let all = [
        Fact::Send { message, request },
        Fact::Posted { request },
        Fact::Receive { message, request },
        Fact::Completed { request },
        Fact::Cancelled { request },
        Fact::Collective { communicator, operation, root, sent: bytes, received, request },
        Fact::OneSided { communicator, access: Access::Fetch, target: peer, bytes },
        Fact::FileRead { bytes },
        Fact::FileWritten { bytes },
        Fact::Polled { site: peer, count: communicator, ticks: bytes },
        Fact::Object { address: bytes },
        Fact::Failed { code: request.cast_signed() },
    ];
    all[random.usize(..all.len())]
}

#[derive(Default)]
struct Seen {
    facts: Vec<Fact>,
    ends: Vec<u64>,
}

impl Observer for Seen {
    fn enter(&mut self, _: SiteId, _: u64, _: Entry) {}

    fn leave(&mut self, time: u64, _: Exit) {
        self.ends.push(time);
    }

    fn fact(&mut self, fact: Fact) {
        self.facts.push(fact);
    }
}

#[test]
fn facts_read_back_wherever_blocks_end_and_move_no_time() {
    let mut random = fastrand::Rng::with_seed(6);
    let facts: Vec<_> = (0..3000).map(|_| any_fact(&mut random)).collect();
    let mut slots = Vec::new();
    for (time, fact) in (0..).step_by(2).zip(&facts) {
        let (prefix, slot) = fact.slots();
        slots.push(Slot::new(Kind::Enter, 1, time, 99));
        slots.extend(prefix.into_iter().chain([slot, Slot::new(Kind::Leave, 1, time + 1, 99)]));
    }
    let (mut packer, mut recording) =
        (Packer::new(0, OwnStack::default(), 0), Recording::default());
    for chunk in slots.chunks(7) {
        recording.add_blocks(packer.pack(chunk, &mut Unwatched).to_vec());
    }
    let mut seen = Seen::default();
    recording.replay(0, &mut seen);
    assert_eq!(seen.facts, facts);
    assert!(seen.ends.into_iter().eq((1..6000).step_by(2)));
}

#[test]
fn a_list_of_ranks_reads_back_and_is_short_if_regular() {
    let mut random = fastrand::Rng::with_seed(7);
    for length in 0..200 {
        let ranks: Vec<_> = (0..length).map(|_| random.u32(..4).wrapping_sub(1)).collect();
        let runs = Ranks::of(ranks.iter().copied());
        assert!((0..).map_while(|place| Ranks::nth(&runs, place)).eq(ranks));
    }
    assert_eq!(Ranks::of((0..100_000).rev().step_by(4)).len(), 1);
}

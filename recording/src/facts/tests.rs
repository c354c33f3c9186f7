use super::*;
use crate::probe::{Kind, Slot};
use crate::records::Muting;
use crate::{
    Entry, Exit, MutingHistory, Observer, OwnStack, Packer, Recording, Unwatched, Watcher,
};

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
        Fact::Polled { site: peer, count: communicator.max(1), ticks: bytes },
        Fact::Object { address: bytes },
        Fact::Failed { code: request.cast_signed() },
        Fact::Member { region: bytes, thread: request },
        Fact::Barrier { region: bytes, number: request },
        Fact::Launched { correlation: bytes },
        Fact::Awaited { correlation: bytes },
        Fact::Follows { correlation: bytes },
        Fact::AwaitedLane { lane: request },
        Fact::AwaitedDevice { device: root },
        Fact::Exchanged { sent: bytes, received },
        Fact::Child { pid: request },
        Fact::Spun { start: bytes, end: received },
        Fact::TaskCreated { task: bytes, time: received },
        Fact::TaskDepends { address: bytes, writes: root.is_some() },
        Fact::TaskRuns { task: bytes },
    ];
    all[random.usize(..all.len())]
}

#[derive(Default)]
struct Seen {
    facts: Vec<Fact>,
    /// How many calls were open at each.
    depths: Vec<usize>,
    entered: usize,
    ends: Vec<u64>,
}

impl Observer for Seen {
    fn enter(&mut self, _: SiteId, _: u64, _: Entry) {
        self.entered += 1;
    }

    fn leave(&mut self, time: u64, _: Exit) {
        self.ends.push(time);
    }

    fn fact(&mut self, fact: Fact) {
        self.facts.push(fact);
        self.depths.push(self.entered - self.ends.len());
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
    for (length, is_recovered) in [(7, false), (1000, false), (101, true)] {
        let mut packer = Packer::new(0, OwnStack::default(), 0);
        let (mut recording, mut seen) = (Recording::default(), Seen::default());
        for chunk in slots.chunks(length) {
            if is_recovered {
                packer = recording.resume_packer(0, OwnStack::default());
            }
            recording.add_blocks(packer.pack(chunk, &mut Unwatched).to_vec());
        }
        recording.replay(0, &mut seen);
        assert_eq!(seen.facts, facts);
        assert!(seen.ends.into_iter().eq((1..6000).step_by(2)));
    }
}

#[test]
fn facts_that_repeat_read_back_and_take_a_few_bytes() {
    let mut random = fastrand::Rng::with_seed(8);
    let mut serial = u32::MAX - 3000;
    let mut repeat = |mut fact: Fact, step: i32| {
        serial = serial.wrapping_add_signed(step);
        if let Fact::Send { request, .. }
        | Fact::Posted { request }
        | Fact::Receive { request, .. }
        | Fact::Completed { request }
        | Fact::Collective { request, .. } = &mut fact
        {
            *request = if step == 0 { 0 } else { serial };
        }
        fact
    };
    let slots = |facts: &[Fact]| {
        let each = facts.iter().map(|fact| fact.slots());
        Vec::from_iter(each.flat_map(|(prefix, slot)| prefix.into_iter().chain([slot])))
    };
    let mut usual: Vec<_> = (0..400).map(|_| any_fact(&mut random)).collect();
    usual.retain(|fact| !matches!(fact, Fact::Polled { .. }));
    let any = |_| repeat(usual[random.usize(..usual.len())], random.i32(-150..160));
    let facts: Vec<_> = (0..20_000).map(any).collect();
    assert_eq!(packed(&slots(&facts), &mut Unwatched).facts, facts);

    let message = Message { communicator: 9, peer: 70_000, tag: 300, bytes: 1 << 20 };
    let round = [Fact::Send { message, request: 0 }, POSTED, OBJECT];
    let facts: Vec<_> = round.repeat(1000).into_iter().map(|fact| repeat(fact, 1)).collect();
    assert_eq!(packed(&slots(&facts), &mut Unwatched).facts, facts);
    let mut packer = Packer::new(0, OwnStack::default(), 0);
    assert!(packer.pack(&slots(&facts), &mut Unwatched).len() < 3 * facts.len());
}

const OBJECT: Fact = Fact::Object { address: 8 };
const POSTED: Fact = Fact::Posted { request: 1 };

fn call(kind: Kind, site: SiteId, time: u64) -> Slot {
    Slot::new(kind, site, time, 99 - site)
}

fn polls(site: SiteId, count: u32, ticks: u64) -> Fact {
    Fact::Polled { site, count, ticks }
}

fn slot(fact: Fact) -> Slot {
    fact.slots().1
}

fn packed(slots: &[Slot], watcher: &mut impl Watcher) -> Seen {
    let (mut recording, mut seen) = (Recording::default(), Seen::default());
    recording.add_blocks(Packer::new(0, OwnStack::default(), 0).pack(slots, watcher).to_vec());
    recording.replay(0, &mut seen);
    seen
}

#[test]
fn polls_in_a_row_are_added_up_and_none_is_lost() {
    let mut slots = [polls(1, 1, 5), polls(2, 1, 7)].map(slot).repeat(1000);
    slots.extend([OBJECT, polls(1, MOST_POLLS, 9), polls(1, 1, 5)].map(slot));
    let expected = [
        polls(1, 1000, 5000),
        polls(2, 1000, 7000),
        OBJECT,
        polls(1, MOST_POLLS, 9),
        polls(1, 1, 5),
    ];
    assert_eq!(packed(&slots, &mut Unwatched).facts, expected);

    let mut random = fastrand::Rng::with_seed(9);
    let facts: Vec<_> = (0..5000).map(|_| polls(random.u32(..11), 1, random.u64(..99))).collect();
    let sums = |facts: &[Fact]| {
        let mut sums = [(0, 0); 11];
        for fact in facts {
            let &Fact::Polled { site, count, ticks } = fact else { panic!("{fact:?}") };
            let sum = &mut sums[site as usize];
            *sum = (sum.0 + count, sum.1 + ticks);
        }
        sums
    };
    let slots: Vec<_> = facts.iter().copied().map(slot).collect();
    assert_eq!(sums(&packed(&slots, &mut Unwatched).facts), sums(&facts));
}

#[test]
fn a_stopped_thread_keeps_only_the_facts_of_messages() {
    let mut slots = vec![call(Kind::Pause, 0, 1), call(Kind::Enter, 1, 2)];
    slots.extend([OBJECT, POSTED, polls(1, 1, 5)].map(slot));
    let seen = packed(&slots, &mut Unwatched);
    assert_eq!((seen.facts, seen.depths), (vec![POSTED], vec![0]));
}

#[test]
fn a_call_that_was_muted_takes_no_later_facts() {
    let muted = |facts: &[Fact], next: Slot| {
        let mut history = MutingHistory::from_iter([Muting { site: 1, time: 20, muted: true }]);
        let slots = [call(Kind::Enter, 1, 10)].into_iter().chain(facts.iter().copied().map(slot));
        let seen = packed(&Vec::from_iter(slots.chain([next])), &mut history);
        (seen.depths, seen.ends[0])
    };
    assert_eq!(muted(&[POSTED], call(Kind::Enter, 2, 15)).0, [1]);
    assert_eq!(muted(&[POSTED], call(Kind::Enter, 2, 30)), (vec![0], 20));
    // The end of a wrapped call is always recorded.
    assert_eq!(muted(&[POSTED], call(Kind::Leave, 1, 30)), (vec![1], 30));
    // Only the first can have been over in time.
    assert_eq!(muted(&[polls(3, 1, 6); 2], call(Kind::Enter, 2, 30)), (vec![1, 0], 20));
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

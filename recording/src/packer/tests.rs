//! Slots in, a recording out, and what a reader makes of it.

use std::fmt::Write;

use crate::block::{FILE_HEADER, HEADER_LENGTH, Header};
use crate::probe::Kind::{self, *};
use crate::probe::{SiteId, Slot, ValueType};
use crate::records::Muting;
use crate::{
    Entry, Exit, MutingHistory, Observer, OpenError, OwnStack, Packer, Recording, Unwatched, Value,
};

/// Frames from 1000 up to 2,000,000 are on the thread's own stack.
const OWN: OwnStack = OwnStack { low: 8000, high: 16_000_000 };

#[derive(Default, Debug, PartialEq)]
struct Log {
    text: String,
    times: Vec<u64>,
    open: Vec<(SiteId, u64)>,
    /// Site, start and end.
    calls: Vec<(SiteId, u64, u64)>,
}

impl Observer for Log {
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        let sign = match how {
            Entry::Called => "",
            Entry::Continued => "+",
            Entry::Earlier => "<",
        };
        write!(self.text, "{sign}{site}(").unwrap();
        self.times.push(time);
        self.open.push((site, time));
    }

    fn leave(&mut self, time: u64, how: Exit) {
        self.text += match how {
            Exit::Returned => ")",
            Exit::Unwound => "!)",
            Exit::Cut => "+)",
            Exit::Unfinished => "?)",
            Exit::Muted => "~)",
        };
        self.times.push(time);
        let (site, start) = self.open.pop().expect("only what is open is left");
        self.calls.push((site, start, time));
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        match value {
            Value::Text(text) => write!(self.text, "{key}={};", text.escape_ascii()).unwrap(),
            _ => write!(self.text, "{key}={value:?};").unwrap(),
        }
    }

    fn stray_end(&mut self, site: SiteId, _time: u64) {
        write!(self.text, "stray {site};").unwrap();
    }

    fn gap(&mut self, _from: u64, _to: u64) {
        self.text += "..";
    }
}

fn blocks(slots: &[Slot], per_block: usize) -> Vec<Vec<u8>> {
    let mut packer = Packer::new(0, OWN, 0);
    slots.chunks(per_block).map(|chunk| packer.pack(chunk, &mut Unwatched).to_vec()).collect()
}

fn recording_of(bytes: Vec<u8>) -> Recording {
    let mut recording = Recording::default();
    recording.add_blocks(bytes);
    recording
}

fn replayed(recording: &Recording) -> Log {
    let mut log = Log::default();
    recording.replay(0, &mut log);
    assert_eq!(log.open, []);
    log
}

fn slots_of(events: &[(Kind, SiteId, u32)]) -> Vec<Slot> {
    let timed = (1..).zip(events);
    timed.map(|(time, &(kind, site, frame))| Slot::new(kind, site, time * 10, frame)).collect()
}

/// Checks the nesting of events, wherever the blocks divide them.
#[track_caller]
fn check(events: &[(Kind, SiteId, u32)], expected: &str) {
    for per_block in 1..=events.len() {
        let recording = recording_of(blocks(&slots_of(events), per_block).concat());
        assert_eq!(replayed(&recording).text, expected, "with {per_block} slots a block");
    }
}

#[test]
fn a_tail_callee_is_a_sibling() {
    let events =
        [(Enter, 1, 9000), (Enter, 2, 8000), (Leave, 2, 8000), (Enter, 3, 8000), (Leave, 3, 8000)];
    check(&events, "1(2()3()?)");
}

#[test]
fn a_resume_closes_the_callees_before_a_sibling_with_stack_arguments() {
    let events =
        [(Enter, 1, 9000), (Enter, 2, 8990), (Enter, 2, 8980), (Resume, 1, 8991), (Enter, 3, 8970)];
    check(&events, "1(2(2(!)!)3(?)?)");
}

#[test]
fn without_a_resume_the_next_call_or_return_closes_them() {
    check(&[(Enter, 1, 9000), (Enter, 2, 8990), (Enter, 3, 8995)], "1(2(!)3(?)?)");
    check(&[(Enter, 1, 9000), (Enter, 1, 8990), (Leave, 1, 9000)], "1(1(!))");
}

#[test]
fn an_exit_without_its_entry_ends_no_caller() {
    check(&[(Enter, 1, 9000), (Leave, 1, 8990), (Resume, 1, 8980), (Leave, 1, 9000)], "1()");
}

#[test]
fn a_departure_ends_its_own_function_alone() {
    check(&[(Enter, 1, 9000), (Enter, 2, 8990), (Depart, 2, 8900), (Depart, 2, 8900)], "1(2()?)");
}

#[test]
fn another_stack_nests_whether_it_lies_above_or_below() {
    for other in [500, 3_000_000] {
        let handler = [(Enter, 1, 9000), (Enter, 2, other), (Leave, 2, other), (Leave, 1, 9000)];
        check(&handler, "1(2())");
        let fiber = [(Enter, 1, 9000), (Enter, 2, other), (Resume, 1, 8990), (Leave, 2, other)];
        check(&fiber, "1(2(!)?)");
    }
}

#[test]
fn loops_end_by_their_site_or_with_their_function() {
    let begin = [(Enter, 1, 9000), (LoopEnter, 2, 8900), (LoopEnter, 3, 8900), (Enter, 4, 8990)];
    let with = |rest: &[(Kind, SiteId, u32)]| [&begin, rest].concat();
    check(&with(&[(Leave, 4, 8990), (LoopLeave, 2, 8900), (Leave, 1, 9000)]), "1(2(3(4())))");
    check(&with(&[(Leave, 1, 9000)]), "1(2(3(4(!))))");
    check(&with(&[(Resume, 1, 8991), (LoopLeave, 3, 8900)]), "1(2(3(4(!))?)?)");
    check(&with(&[(LoopLeave, 2, 8800)]), "1(2(3(4(?)?)?)?)");
}

#[test]
fn a_region_outlives_the_function_that_began_it() {
    let events = [
        (Enter, 1, 9000),
        (Enter, 2, 8990),
        (RegionBegin, 7, 8900),
        (Leave, 2, 8990),
        (Enter, 3, 8990),
        (RegionEnd, 7, 8900),
        (Leave, 3, 8990),
        (RegionEnd, 7, 8900),
        (End, 0, 0),
    ];
    check(&events, "1(2(7(+))+7(3(+))+3()stray 7;?)");
}

#[test]
fn a_pause_leaves_out_new_calls_alone() {
    let events = [
        (Enter, 1, 9000),
        (Pause, 0, 0),
        (Enter, 2, 8990),
        (RegionBegin, 7, 8900),
        (RegionEnd, 7, 8900),
        (Unpause, 0, 0),
        (Leave, 2, 8990),
        (Leave, 1, 9000),
    ];
    check(&events, "1(7())");
}

#[test]
fn a_call_that_is_open_when_its_site_is_muted_ends_when_it_was_last_seen() {
    let muted = |site, time| Muting { site, time, muted: true };
    let mut history = MutingHistory::from_iter([muted(2, 35), muted(4, 55)]);
    let events = [
        (Enter, 1, 9000),
        (Enter, 2, 8990),
        (Enter, 3, 8980),
        (Leave, 3, 8980),
        (Enter, 4, 8970),
        (Enter, 3, 8960),
    ];
    let block = Packer::new(0, OWN, 0).pack(&slots_of(&events), &mut history).to_vec();
    let log = replayed(&recording_of(block));
    assert_eq!(log.text, "1(2(3()~)4(~)3(?)?)");
    assert_eq!(log.calls[..3], [(3, 30, 40), (2, 20, 40), (4, 50, 55)]);
}

#[test]
fn values_keep_their_types_and_uncommitted_slots_are_skipped() {
    let mut slots = slots_of(&[(Enter, 1, 9000)]);
    slots.push(Slot { time: 15, frame: 9000, tag: 0 });
    slots.push(Slot::value(2, ValueType::Signed, -5i64 as u64));
    slots.push(Slot::value(3, ValueType::Float, 1.5f64.to_bits()));
    slots.extend(Slot::text(4, b"sixteen letters!").chain(Slot::text(5, b"")));
    let log = replayed(&recording_of(blocks(&slots, 2).concat()));
    assert_eq!(log.text, "1(2=Signed(-5);3=Float(1.5);4=sixteen letters!;5=;?)");
}

/// Well-nested calls, with every length of step and of site. `deep` makes a stack of thousands.
fn random_calls(random: &mut fastrand::Rng, count: usize, deep: bool) -> Vec<Slot> {
    let (mut slots, mut open, mut time) = (Vec::new(), Vec::new(), 0);
    while slots.len() < count || !open.is_empty() {
        time += random.u64(..1 << 20) >> random.u32(..21);
        let frame = 1_000_000 - 4 * open.len() as u32;
        if slots.len() < count && (open.is_empty() || random.u8(..) < if deep { 200 } else { 120 })
        {
            let site = random.u32(..1 << 22) >> random.u32(..23);
            slots.push(Slot::new(Enter, site, time, frame));
            open.push(Slot::new(Leave, site, 0, frame));
        } else {
            slots.extend(open.pop().map(|leave| Slot { time, ..leave }));
        }
    }
    slots
}

#[test]
fn random_calls_come_back_exactly_whole_or_in_stretches() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..40 {
        let slots = random_calls(&mut random, 3000, round % 2 == 0);
        let recording = recording_of(blocks(&slots, random.usize(1..700)).concat());
        let mut expected = Log::default();
        for slot in &slots {
            match Kind::of(slot.tag) {
                Some(Enter) => expected.enter(slot.site(), slot.time, Entry::Called),
                _ => expected.leave(slot.time, Exit::Returned),
            }
        }
        assert_eq!(replayed(&recording), expected);
        assert_eq!(calls_of_stretches(&recording, 1000), expected.calls);
    }
}

fn calls_of_stretches(recording: &Recording, bytes: u64) -> Vec<(SiteId, u64, u64)> {
    let calls_of = |stretch| {
        let mut log = Log::default();
        recording.replay_stretch(&stretch, &mut log);
        log.calls
    };
    recording.stretches(0, bytes).into_iter().flat_map(calls_of).collect()
}

#[test]
fn a_resumed_packer_writes_what_the_first_would_have() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..40 {
        let slots = random_calls(&mut random, 2000, round % 2 == 0);
        let (packed, raw) = slots.split_at(random.usize(..slots.len()));
        let mut recording = recording_of(blocks(packed, 100).concat());
        let tail = recording.resume_packer(0, OWN).pack(raw, &mut Unwatched).to_vec();
        recording.add_blocks(tail);
        assert_eq!(replayed(&recording), replayed(&recording_of(blocks(&slots, 100).concat())));
    }
}

#[test]
fn any_slots_give_well_nested_events_in_order_of_time() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let slots: Vec<Slot> = (0..300)
            .map(|index| Slot {
                time: index * 100 + random.u64(..300),
                frame: [500, 9000, 3_000_000][random.usize(..3)] + random.u32(..6),
                tag: random.u32(..4) << 4 | random.u32(..16).min(random.u32(..16)),
            })
            .collect();
        let recording = recording_of(blocks(&slots, 37).concat());
        assert!(replayed(&recording).times.is_sorted());
        assert_eq!(recording.damage(), []);
    }
}

#[test]
fn a_call_that_spans_a_gap_counts_once() {
    let events = [
        (Enter, 1, 9000),
        (Enter, 2, 8000),
        (Leave, 2, 8000),
        (Enter, 3, 8000),
        (Leave, 3, 8000),
        (Leave, 1, 9000),
    ];
    let blocks = blocks(&slots_of(&events), 2);
    assert_eq!(replayed(&recording_of(blocks[2].clone())).text, "..<1(<3())");
    let recording = recording_of([&blocks[0][..], &blocks[2]].concat());
    assert_eq!(replayed(&recording).text, "1(2(?)..<3())");
}

#[test]
fn damage_costs_only_its_blocks_and_is_reported() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..200 {
        let slots = random_calls(&mut random, 1000, false);
        let whole = replayed(&recording_of(blocks(&slots, 50).concat())).calls;
        let mut bytes = blocks(&slots, 50).concat();
        let place = random.usize(..bytes.len() - 10);
        if random.bool() {
            bytes[place] ^= random.u8(1..);
        } else {
            bytes.drain(place..place + 10);
        }
        let recording = recording_of(bytes);
        let calls = replayed(&recording).calls;
        assert_ne!(recording.damage(), []);
        assert!(calls.iter().filter(|call| whole.contains(call)).count() >= whole.len() - 100);
        let began = |call: &(SiteId, u64, u64)| (call.0, call.1);
        assert!(calls.iter().all(|call| whole.iter().any(|real| began(real) == began(call))));
        assert_eq!(calls_of_stretches(&recording, random.u64(1..900)), calls);
    }
}

#[test]
fn nonsense_under_a_right_checksum_stays_well_nested() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let mut blocks = blocks(&random_calls(&mut random, 100, false), 20);
        let block = &mut blocks[random.usize(..5)];
        let place = random.usize(HEADER_LENGTH..block.len());
        block[place] = random.u8(..);
        Header::parse(block).unwrap().seal(block);
        replayed(&recording_of(blocks.concat()));
    }
}

#[test]
fn files_of_other_kinds_and_later_versions_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| {
        std::fs::write(folder.path().join("file"), bytes).unwrap();
        Recording::open(&folder.path().join("file"))
    };
    assert!(matches!(open(b"text"), Err(OpenError::NotARecording(_))));
    assert!(matches!(open(b"rocprofsys\r\n\x02\0\0\0"), Err(OpenError::LaterVersion(_, 2))));
    let block = &blocks(&slots_of(&[(Enter, 1, 9000)]), 1)[0];
    let cut = open(&[&FILE_HEADER[..], block, &block[..45]].concat()).unwrap();
    assert_eq!(replayed(&cut).text, "1(?)");
    assert!(cut.damage()[0].is_unfinished_write);
}

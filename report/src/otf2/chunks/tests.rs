use super::*;
use crate::otf2::records::{Each, LONGEST_TEXT};
use crate::otf2::schema::event;

fn take_number(input: &mut &[u8]) -> u64 {
    let mut bytes = [0; 8];
    match usize::from(*input.split_off_first().unwrap()) {
        0xff => return u64::MAX,
        length => bytes[..length].copy_from_slice(input.split_off(..length).unwrap()),
    }
    u64::from_le_bytes(bytes)
}

fn take_full(input: &mut &[u8]) -> u64 {
    u64::from_le_bytes(input.split_off(..8).unwrap().try_into().unwrap())
}

/// The time, code and numbers of each event. Each chunk is read by itself, as after a seek.
fn decode(file: &[u8]) -> Vec<(u64, u8, Vec<u64>)> {
    let (mut events, mut has_ended) = (Vec::new(), false);
    for mut chunk in file.chunks(SMALLEST_CHUNK) {
        assert!(!has_ended && chunk.split_off(..2).unwrap() == [3, 0x42]);
        assert_eq!(take_full(&mut chunk), events.len() as u64 + 1);
        let (last, mut time) = (take_full(&mut chunk), None);
        loop {
            let code = *chunk.split_off_first().unwrap();
            let mut numbers = Vec::new();
            match code {
                frame::END_OF_CHUNK | frame::END_OF_FILE => {
                    has_ended = code == frame::END_OF_FILE;
                    break;
                }
                frame::TIME => {
                    time = Some(take_full(&mut chunk));
                    continue;
                }
                event::ENTER => numbers.push(take_number(&mut chunk)),
                _ => {
                    let length = match *chunk.split_off_first().unwrap() {
                        0xff => take_full(&mut chunk),
                        length => length.into(),
                    };
                    let mut fields = chunk.split_off(..length as usize).unwrap();
                    while !fields.is_empty() {
                        numbers.push(take_number(&mut fields));
                    }
                }
            }
            events.push((time.unwrap(), code, numbers));
        }
        assert!(chunk.iter().all(|&byte| byte == 0) && last == events.len() as u64);
    }
    assert!(has_ended && !file.len().is_multiple_of(SMALLEST_CHUNK));
    events
}

#[test]
fn events_of_any_size_read_back_from_each_chunk_alone() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut file, mut expected, mut now) = (Vec::new(), Vec::new(), seed % 2 * 1000);
        let mut events = Events::new(&mut file, now);
        for _ in 0..30_000 {
            let time = (now + random.u64(..4)).saturating_sub(2);
            now = now.max(time);
            if random.bool() {
                let region = random.u32(..u32::MAX) >> random.u32(..32);
                events.step(time, event::ENTER, region);
                expected.push((now, event::ENTER, vec![region.into()]));
            } else {
                let number = |_| match random.u32(..70) {
                    64.. => u64::MAX,
                    shift => random.u64(..) >> shift >> 1,
                };
                let numbers: Vec<_> = (0..expected.len() % 70).map(number).collect();
                events.add(time, event::METRIC, Each(numbers.iter().copied()));
                expected.push((now, event::METRIC, numbers));
            }
        }
        let (count, bytes) = events.finish().unwrap();
        assert!(file.len() > 4 * SMALLEST_CHUNK && (count, bytes) == (30_000, file.len() as u64));
        assert!(decode(&file) == expected, "seed {seed}");
    }
}

#[test]
fn a_file_may_end_at_any_byte_near_the_end_of_a_chunk() {
    for zeros in SMALLEST_CHUNK - 80..SMALLEST_CHUNK - 55 {
        let mut file = Vec::new();
        let mut events = Events::new(&mut file, 0);
        events.step(1, event::ENTER, 0);
        events.add(2, event::METRIC, Each(std::iter::repeat_n(0u8, zeros)));
        events.add(3, event::METRIC, ());
        events.finish().unwrap();
        assert_eq!(decode(&file).len(), 3);
    }
}

#[test]
fn a_full_disk_and_a_record_larger_than_a_chunk_are_errors() {
    let mut disk = [0; 100];
    let mut events = Events::new(&mut disk[..], 0);
    (0..50_000).for_each(|time| events.step(time, event::ENTER, 1));
    assert!(events.finish().is_err());

    let mut chunks = Chunks::new(Vec::new(), SMALLEST_CHUNK);
    chunks.add(&vec![1; SMALLEST_CHUNK]);
    assert!(chunks.finish().is_err());
}

#[test]
fn a_text_ends_at_its_one_zero_and_between_characters() {
    let mut out = Vec::new();
    format!("a\0b{}", "é".repeat(LONGEST_TEXT)).as_str().put(&mut out);
    let text = std::ffi::CStr::from_bytes_with_nul(&out).unwrap().to_str().unwrap();
    assert!(text.starts_with("a?bé") && text.len() == LONGEST_TEXT - 1);
}

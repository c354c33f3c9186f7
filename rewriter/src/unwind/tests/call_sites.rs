//! An exception at any byte of a clone meets the same handlers as at the old byte.

use gimli::{EndianSlice, LittleEndian, Reader as _, UnwindSection};

use super::*;
use crate::unwind::encoding::{put_sleb, put_uleb};

const TYPES: u64 = 0x70_0000;

/// An LSDA with random encodings, for a function of `len` bytes.
pub(super) fn random_lsda(rng: &mut Rng, len: u32) -> Vec<u8> {
    // Three lists of exception specifications, at offsets 0, 1 and 4.
    let specifications = [0, 5, 1, 0, 2, 0];
    let (mut actions, mut starts) = (Vec::new(), Vec::new());
    for _ in 0..rng.u32(1..50) {
        let (start, next) = (actions.len() as i64, rng.choice(starts.clone()));
        put_sleb(&mut actions, rng.choice([0, 1, 2, 3, 4, -1, -2, -5]).unwrap());
        let link = actions.len() as i64;
        put_sleb(&mut actions, next.filter(|_| rng.bool()).map_or(0, |next| next - link));
        starts.push(start);
    }

    let mut out = vec![rng.choice([0xff, 0xff, 0x1b, 0x03, 0x00]).unwrap()];
    let (base_encoding, mut pad_base) = (out[0], OLD_CODE);
    if base_encoding != 0xff {
        pad_base -= 7;
        put_encoded(&mut out, OLD_LSDAS, base_encoding, pad_base);
    }
    let (mut sites, site_encoding) = (Vec::new(), rng.choice([0x01, 0x03, 0x0b]).unwrap());
    let mut start = rng.u32(0..3);
    while start < len {
        let site_len = rng.u32(1..=20).min(len - start);
        let pad = if rng.bool() { OLD_CODE + rng.u64(1..=len.into()) - pad_base } else { 0 };
        for field in [start.into(), site_len.into(), pad] {
            put_encoded(&mut sites, 0, site_encoding, field);
        }
        let action = rng.choice(starts.clone()).filter(|_| rng.bool());
        put_uleb(&mut sites, action.map_or(0, |action| action as u64 + 1));
        start += site_len + rng.u32(0..3) / 2 * 9;
    }
    let mut body = vec![site_encoding];
    put_uleb(&mut body, sites.len() as u64);
    body.extend(sites.iter().chain(&actions));

    let type_encoding = rng.choice([0x9b, 0x9c, 0x1b, 0x03, 0x00]).unwrap();
    out.push(type_encoding);
    put_uleb(&mut out, (body.len() + 5 * encoding::size_of(type_encoding).unwrap()) as u64);
    out.extend(body);
    for index in (1..=5).rev() {
        let catches_all = index == 3;
        let address = if catches_all { 0 } else { TYPES + 8 * index };
        put_encoded(&mut out, OLD_LSDAS, type_encoding, address);
    }
    out.extend(specifications);
    out
}

/// Reads LSDAs the way a personality routine does, sharing no code with the parser under test.
struct Personality<'a> {
    old: &'a [u8],
    new: &'a [u8],
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

impl Personality<'_> {
    fn bytes_at(&self, address: u64) -> Bytes<'_> {
        let bytes = match address.checked_sub(NEW.except_table.0) {
            Some(offset) => &self.new[offset as usize..],
            None => &self.old[(address - OLD_LSDAS) as usize..],
        };
        Bytes::new(bytes, LittleEndian)
    }

    fn read(&self, at: &mut u64, encoding: u8) -> u64 {
        let mut bytes = self.bytes_at(*at);
        let before = bytes.len();
        let mut value = match encoding & 0x0f {
            0x01 => bytes.read_uleb128().unwrap(),
            0x09 => bytes.read_sleb128().unwrap() as u64,
            0x03 => bytes.read_u32().unwrap().into(),
            0x0b => bytes.read_i32().unwrap() as u64,
            _ => bytes.read_u64().unwrap(),
        };
        if value != 0 && encoding & 0x10 != 0 {
            value = value.wrapping_add(*at);
        }
        if value != 0 && encoding & 0x80 != 0 {
            // A slot outside the tables stands for its content by its complement.
            value = if value < TYPES { self.bytes_at(value).read_u64().unwrap() } else { !value };
        }
        *at += (before - bytes.len()) as u64;
        value
    }

    fn byte(&self, at: &mut u64) -> u8 {
        *at += 1;
        self.bytes_at(*at - 1)[0]
    }

    /// The landing pad and what it catches; `None` where an exception ends the program.
    fn look_up(&self, mut at: u64, function: u64, pc: u64) -> Option<(Option<u64>, Vec<String>)> {
        let at = &mut at;
        let pad_base = match self.byte(at) {
            0xff => function,
            encoding => self.read(at, encoding),
        };
        let type_encoding = self.byte(at);
        let types = self.read(at, 0x01) + *at;
        let type_size = if matches!(type_encoding & 0x0f, 0x03 | 0x0b) { 4 } else { 8 };
        let type_at = |index: u64| self.read(&mut (types - index * type_size), type_encoding);
        let site_encoding = self.byte(at);
        let actions = self.read(at, 0x01) + *at;
        while *at < actions {
            let [start, len, pad] = [(); 3].map(|()| self.read(at, site_encoding));
            let action = self.read(at, 0x01);
            if !(start..start + len).contains(&(pc - function)) {
                continue;
            }
            let mut handlers = Vec::new();
            let mut next = (pad != 0 && action != 0).then(|| actions + action - 1);
            while let Some(mut record) = next {
                handlers.push(match self.read(&mut record, 0x09) as i64 {
                    0 => "cleanup".to_owned(),
                    filter @ 1.. => format!("catch {filter} {:x}", type_at(filter as u64)),
                    filter => {
                        let mut list = types + (-filter - 1) as u64;
                        let indices = std::iter::repeat_with(|| self.read(&mut list, 0x01));
                        let allowed: Vec<_> =
                            indices.take_while(|&i| i != 0).map(type_at).collect();
                        format!("allow {filter} {allowed:x?}")
                    }
                });
                let link = record;
                let distance = self.read(&mut record, 0x09);
                next = (distance != 0).then(|| link.wrapping_add(distance));
            }
            return Some(((pad != 0).then(|| pad_base + pad), handlers));
        }
        None
    }
}

#[test]
fn every_byte_of_a_clone_has_the_handlers_of_its_original() {
    let mut handlers_seen = 0;
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let len = rng.u32(1..400);
        let lsda = random_lsda(rng, len);
        let old = OldTables::new(rng, len, lsda, |out, _| out.extend([0x2e, 16]));
        let piece = random_clone(rng, len);
        // Pads lie before, at or after the start of the piece.
        let first_pad = piece.offset - rng.choice([0, 3, 900]).unwrap();
        let new_pad = |old: u64| first_pad + 3 * (old - OLD_CODE) as u32;
        let new = old.rewrite(std::slice::from_ref(&piece), |_, pad| Some(new_pad(pad.0))).unwrap();

        let section = gimli::EhFrame::new(&new.eh_frame, LittleEndian);
        let bases = gimli::BaseAddresses::default().set_eh_frame(NEW.eh_frame.0);
        let fde_at = |pc| section.fde_for_address(&bases, pc, gimli::EhFrame::cie_from_offset);
        let start = NEW.code.0 + u64::from(piece.offset);
        let fde = fde_at(start).unwrap();
        assert_eq!(fde_at(OLD_CODE).unwrap().lsda(), Some(gimli::Pointer::Direct(OLD_LSDAS)));

        let personality = Personality { old: &old.lsda, new: &new.except_table };
        let mut context = gimli::UnwindContext::new();
        for offset in 0..piece.len {
            let ((address, pushed), pc) = (meaning_of(&piece, offset), start + u64::from(offset));
            let expected = personality
                .look_up(OLD_LSDAS, OLD_CODE, address)
                .map(|(pad, list)| (pad.map(|pad| NEW.code.0 + u64::from(new_pad(pad))), list));
            let found = personality.look_up(fde.lsda().unwrap().pointer(), start, pc);
            assert_eq!(found, expected, "seed {seed}, offset {offset}");
            if let Some((Some(_), handlers)) = found {
                handlers_seen += handlers.len();
                let row = fde.unwind_info_for_address(&section, &bases, &mut context, pc).unwrap();
                assert_eq!(row.saved_args_size(), 16 + u64::from(pushed), "seed {seed}");
            }
        }
    }
    assert!(handlers_seen > 10_000, "{handlers_seen}");
}

#[test]
fn a_landing_pad_without_a_copy_is_an_error() {
    let rng = &mut Rng::with_seed(1);
    let old = OldTables::new(rng, 16, vec![0xff, 0xff, 0x01, 4, 0, 5, 9, 0], |_, _| {});
    let result = old.rewrite(&[random_clone(rng, 16)], |_, _| None);
    assert_eq!(result.err(), Some(UnwindError::LostPad(OldAddress(OLD_CODE + 9))));
}

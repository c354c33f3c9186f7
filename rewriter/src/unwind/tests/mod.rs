//! Random tables and random clones of them, compared byte by byte through a second reader.

mod call_sites;
mod damage;
mod rules;

use fastrand::Rng;

use super::encoding::{Memory, Reader};
use super::*;
use crate::address::{NewAddress, OldAddress};

const OLD_CODE: u64 = 0x1000;
const OLD_FRAMES: u64 = 0x40_0000;
const OLD_LSDAS: u64 = 0x50_0000;
const NEW: UnwindAddresses = UnwindAddresses {
    code: NewAddress(0x100_0000),
    eh_frame_hdr: NewAddress(0x200_0000),
    eh_frame: NewAddress(0x210_0000),
    except_table: NewAddress(0x220_0000),
};
static CODE: [u8; 1] = [0xc3];

/// The tables of an input with one function, at `OLD_CODE`.
#[derive(Clone, Default)]
struct OldTables {
    eh_frame: Vec<u8>,
    lsda: Vec<u8>,
}

struct NewTables {
    eh_frame_hdr: Vec<u8>,
    eh_frame: Vec<u8>,
    except_table: Vec<u8>,
}

/// Appends `value` in a `DW_EH_PE_*` encoding to bytes that start at `base`.
fn put_encoded(out: &mut Vec<u8>, base: u64, encoding: u8, mut value: u64) {
    if encoding & 0x70 == 0x10 && value != 0 {
        value = value.wrapping_sub(base + out.len() as u64);
    }
    match encoding & 0x0f {
        0x01 => encoding::put_uleb(out, value),
        0x09 => encoding::put_sleb(out, value as i64),
        _ => out.extend(&value.to_le_bytes()[..encoding::size_of(encoding).unwrap()]),
    }
}

const PERSONALITY: u64 = 0x60_0000;

impl OldTables {
    /// One CIE and one FDE, whose pointers have random encodings.
    fn new(rng: &mut Rng, len: u32, lsda: Vec<u8>, program: impl FnOnce(&mut Vec<u8>, u8)) -> Self {
        let mut pick = || rng.choice([0x00, 0x03, 0x04, 0x0b, 0x0c, 0x1b, 0x1c]).unwrap();
        let (addresses, lsdas, personality) = (pick(), pick(), pick() | 0x80);
        let size = |encoding| encoding::size_of(encoding).unwrap() as u8;
        let mut out = vec![0; 8];
        out.extend(b"\x01zPLRS\0\x01\x78\x10");
        out.extend([size(personality) + 3, personality]);
        put_encoded(&mut out, OLD_FRAMES, personality, PERSONALITY);
        out.extend([lsdas, addresses, 0x0c, 7, 8, 0x90, 1]);
        let fde = out.len();
        out[0] = fde as u8 - 4;
        out.extend([0, 0, 0, 0, fde as u8 + 4, 0, 0, 0]);
        put_encoded(&mut out, OLD_FRAMES, addresses, OLD_CODE);
        put_encoded(&mut out, OLD_FRAMES, addresses & 0x0f, len.into());
        out.push(size(lsdas));
        put_encoded(&mut out, OLD_FRAMES, lsdas, if lsda.is_empty() { 0 } else { OLD_LSDAS });
        program(&mut out, addresses);
        let fde_len = (out.len() - fde - 4) as u32;
        out[fde..][..4].copy_from_slice(&fde_len.to_le_bytes());
        OldTables { eh_frame: out, lsda }
    }

    fn frames(&self) -> Result<Frames<'_>, UnwindError> {
        let segments =
            vec![(OLD_CODE, &CODE[..]), (OLD_FRAMES, &self.eh_frame), (OLD_LSDAS, &self.lsda)];
        let section = Reader { bytes: &self.eh_frame, address: OLD_FRAMES };
        Frames::parse(Memory { segments }, None, Some(section))
    }

    fn rewrite(
        &self,
        pieces: &[Piece],
        landing_pad: impl Fn(usize, OldAddress) -> Option<u32> + Sync,
    ) -> Result<NewTables, UnwindError> {
        let hop = OldAddress(OLD_CODE - 5)..OldAddress(OLD_CODE);
        let tables = UnwindTables::build(&self.frames()?, pieces, &[hop], landing_pad)?;
        let mut new = NewTables {
            eh_frame_hdr: vec![0xee; tables.eh_frame_hdr_size()],
            eh_frame: vec![0xee; tables.eh_frame_size()],
            except_table: vec![0xee; tables.except_table_size()],
        };
        tables.write(NEW, &mut new.eh_frame_hdr, &mut new.eh_frame, &mut new.except_table)?;
        Ok(new)
    }
}

/// A body with insertions, followed by stubs in any order.
fn random_clone(rng: &mut Rng, old_len: u32) -> Piece {
    let origin = Some(OldAddress(OLD_CODE));
    let mut piece = Piece { offset: 0x4000, origin, ..Piece::default() };
    let mut add = |old, len, kind| {
        piece.spans.push(Span { at: piece.len, old, kind });
        piece.len += len;
    };
    let mut old = 0;
    while old < old_len {
        if rng.bool() {
            add(old, rng.u32(0..14), SpanKind::Inserted { pushed: 0 });
        }
        let run = rng.u32(1..=old_len - old).min(rng.u32(1..=old_len));
        add(old, run, SpanKind::Copied);
        old += run;
    }
    for _ in 0..rng.u32(0..6) {
        let site = rng.u32(0..old_len);
        for pushed in [0, rng.choice([8, 136, 200]).unwrap(), 0] {
            add(site, rng.u32(1..8), SpanKind::Inserted { pushed });
        }
    }
    piece
}

/// The old address and the bytes pushed at an offset in the piece.
fn meaning_of(piece: &Piece, offset: u32) -> (u64, u16) {
    let span = piece.spans.iter().rfind(|span| span.at <= offset).unwrap();
    let old = OLD_CODE + u64::from(span.old);
    match span.kind {
        SpanKind::Copied => (old + u64::from(offset - span.at), 0),
        SpanKind::Inserted { pushed } => (old, pushed),
    }
}

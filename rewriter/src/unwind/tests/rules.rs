//! The rules at each byte of a clone are those of the old byte that it stands for, as gimli reads both.

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, LittleEndian};
use gimli::{Operation, RegisterRule, UnwindContext, UnwindExpression, UnwindSection};

use super::*;
use crate::unwind::encoding::{put_sleb, put_uleb};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Appends a valid program that uses every instruction, for a function of `len` bytes.
pub(super) fn put_random_program(rng: &mut Rng, out: &mut Vec<u8>, addresses: u8, len: u32) {
    let (mut position, mut is_expression, mut remembered) = (0, false, Vec::new());
    for _ in 0..rng.u32(0..60) {
        let register = rng.choice([3, 6, 12, 15, 16, 23, 70]).unwrap();
        let (base, small) = (rng.u8(6..8), rng.u8(0..0x80));
        let step = rng.u32(0..=(len - 1 - position) / 3);
        let [a, b, c, d] = step.to_le_bytes();
        match rng.u32(0..22) {
            0..6 => {
                position += step;
                match step {
                    _ if rng.u32(0..20) == 0 => {
                        out.push(0x01);
                        put_encoded(out, OLD_FRAMES, addresses, OLD_CODE + u64::from(position));
                    }
                    0..0x40 => out.push(0x40 | a),
                    0x40..0x100 => out.extend([0x02, a]),
                    0x100..0x1_0000 => out.extend([0x03, a, b]),
                    _ => out.extend([0x04, a, b, c, d]),
                }
            }
            6 if register < 0x40 => out.extend([0x80 | register, small]),
            7 if register < 0x40 => out.push(0xc0 | register),
            8 => out.extend([rng.choice([0x05, 0x11, 0x14, 0x15]).unwrap(), register, small]),
            9 => out.extend([rng.choice([0x06, 0x07, 0x08]).unwrap(), register]),
            10 => out.extend([0x09, register, 2]),
            11 => out.extend([rng.choice([0x10, 0x16]).unwrap(), register, 2, 0x70 + base, small]),
            12 => {
                out.extend([0x0f, 5, 0x70 + base, small, 0x06, 0x23, 8]);
                is_expression = true;
            }
            13 => {
                out.extend([0x12, base]);
                put_sleb(out, rng.i64(-40..4));
                is_expression = false;
            }
            14 => {
                out.extend([0x0c, base, small]);
                is_expression = false;
            }
            15 if !is_expression => out.extend([0x0d, base]),
            16 | 17 if !is_expression => {
                out.push(0x0e);
                put_uleb(out, rng.u64(8..70_000));
            }
            18 if remembered.len() < 2 => {
                out.push(0x0a);
                remembered.push(is_expression);
            }
            19 if !remembered.is_empty() => {
                out.push(0x0b);
                is_expression = remembered.pop().unwrap();
            }
            _ => out.push(0x00),
        }
    }
}

struct SecondReader<'a> {
    section: EhFrame<Bytes<'a>>,
    bases: BaseAddresses,
    context: UnwindContext<usize>,
}

impl<'a> SecondReader<'a> {
    fn new(bytes: &'a [u8], address: u64) -> Self {
        let bases = BaseAddresses::default().set_eh_frame(address);
        let bases = bases.set_eh_frame_hdr(NEW.eh_frame_hdr.0);
        Self { section: EhFrame::new(bytes, LittleEndian), bases, context: UnwindContext::new() }
    }

    fn fde(&self, address: u64) -> gimli::FrameDescriptionEntry<Bytes<'a>> {
        self.section.fde_for_address(&self.bases, address, EhFrame::cie_from_offset).unwrap()
    }

    /// The rules as text, as they would be with the stack pointer `pushed` bytes lower.
    fn rules_at(&mut self, address: u64, pushed: u16) -> Vec<String> {
        self.rules_left_at(address, pushed, false)
    }

    /// The same, perhaps without the registers that are said to lie below the stack pointer.
    fn rules_left_at(&mut self, address: u64, pushed: u16, is_red_zone_lost: bool) -> Vec<String> {
        let (fde, section) = (self.fde(address), &self.section);
        let row = fde.unwind_info_for_address(section, &self.bases, &mut self.context, address);
        let row = row.unwrap();
        let sum = |register: gimli::Register, offset: i64| {
            format!("r{}+{}", register.0, offset + if register.0 == 7 { pushed.into() } else { 0 })
        };
        let expression = |expression: &UnwindExpression<usize>| {
            let mut steps = expression.get(section).unwrap().operations(fde.cie().encoding());
            let text = std::iter::from_fn(|| steps.next().unwrap()).map(|step| match step {
                Operation::RegisterOffset { register, offset, .. } => sum(register, offset),
                other => format!("{other:?}"),
            });
            text.collect::<Vec<_>>().join(" ")
        };
        let mut rules = vec![match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => sum(*register, *offset),
            CfaRule::Expression(cfa) => expression(cfa),
        }];
        let is_lost =
            |register: gimli::Register, rule: &RegisterRule<usize>| match (row.cfa(), rule) {
                (
                    CfaRule::RegisterAndOffset { register: base, offset },
                    RegisterRule::Offset(slot),
                ) => is_red_zone_lost && base.0 == 7 && offset + slot < 0 && register.0 != 16,
                _ => false,
            };
        let left = row.registers().filter(|(register, rule)| !is_lost(*register, rule));
        rules.extend(left.map(|(register, rule)| match rule {
            RegisterRule::Expression(at) => format!("{register:?} at {}", expression(at)),
            RegisterRule::ValExpression(is) => format!("{register:?} is {}", expression(is)),
            other => format!("{register:?} {other:?}"),
        }));
        rules.sort();
        rules
    }
}

/// Whether the byte stands for an instruction whose stub pushes into the red zone.
fn is_red_zone_lost(piece: &Piece, offset: u32) -> bool {
    let span = piece.spans.iter().rfind(|span| span.at <= offset).unwrap();
    let pushes =
        |stub: &Span| (stub.old, stub.kind) == (span.old, SpanKind::Inserted { pushed: 8 });
    (span.kind != SpanKind::Copied || span.at == offset) && piece.spans.iter().any(pushes)
}

#[test]
fn every_byte_of_a_clone_has_the_rules_of_its_original() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let len = if seed % 40 == 0 { 300_000 } else { rng.u32(1..400) };
        let old = OldTables::new(&mut rng.fork(), len, Vec::new(), |out, addresses| {
            put_random_program(rng, out, addresses, len);
        });
        let piece = random_clone(rng, len);
        let new = old.rewrite(std::slice::from_ref(&piece), |_, _| None).unwrap();

        let mut before = SecondReader::new(&old.eh_frame, OLD_FRAMES);
        let mut after = SecondReader::new(&new.eh_frame, NEW.eh_frame.0);
        let start = NEW.code.0 + u64::from(piece.offset);
        for offset in (0..piece.len).rev().step_by(1 + len as usize / 400) {
            let (address, pushed) = meaning_of(&piece, offset);
            let in_clone = after.rules_at(start + u64::from(offset), 0);
            let expected = before.rules_left_at(address, pushed, is_red_zone_lost(&piece, offset));
            assert_eq!(in_clone, expected, "seed {seed}, offset {offset}");
            assert_eq!(after.rules_at(address, 0), before.rules_at(address, 0), "seed {seed}");
        }
        let fde = after.fde(start);
        assert_eq!((fde.initial_address(), fde.len()), (start, piece.len.into()));
        assert_eq!(fde.personality(), Some(gimli::Pointer::Indirect(PERSONALITY)));
        assert!(fde.is_signal_trampoline());
    }
}

#[test]
fn the_search_table_finds_old_code_hops_and_routines() {
    let old = OldTables::new(&mut Rng::with_seed(1), 16, Vec::new(), |_, _| {});
    let span = |at, pushed| Span { at, old: 0, kind: SpanKind::Inserted { pushed } };
    let spans = vec![span(0, 0), span(1, 24), span(7, 0)];
    let routines: Vec<Piece> = (0..2500)
        .map(|index| Piece { offset: index * 8, len: 8, origin: None, spans: spans.clone() })
        .collect();
    let new = old.rewrite(&routines, |_, _| None).unwrap();

    let mut reader = SecondReader::new(&new.eh_frame, NEW.eh_frame.0);
    let header = EhFrameHdr::new(&new.eh_frame_hdr, LittleEndian).parse(&reader.bases, 8).unwrap();
    assert_eq!(header.eh_frame_ptr(), gimli::Pointer::Direct(NEW.eh_frame.0));
    let table = header.table().unwrap();
    let new_starts = routines.iter().map(|routine| NEW.code.0 + u64::from(routine.offset));
    for start in new_starts.chain([OLD_CODE - 5, OLD_CODE]) {
        let found = table.fde_for_address(
            &reader.section,
            &reader.bases,
            start + 4,
            EhFrame::cie_from_offset,
        );
        assert_eq!(found.unwrap().initial_address(), start);
    }
    for (offset, cfa) in [(0, "r7+8"), (1, "r7+32"), (6, "r7+32"), (7, "r7+8")] {
        assert_eq!(reader.rules_at(NEW.code.0 + offset, 0), ["Register(16) Offset(-8)", cfa]);
    }
}

fn with_program(program: &[u8]) -> OldTables {
    OldTables::new(&mut Rng::with_seed(1), 16, Vec::new(), |out, _| out.extend(program))
}

#[test]
fn a_cold_part_does_not_start_like_a_function() {
    let first = |program: &[u8]| {
        let fde = with_program(program).frames().unwrap().fdes()[0];
        (fde.starts_like_function, fde.is_outermost)
    };
    assert_eq!(first(&[0x41, 0x0e, 16]), (true, false));
    assert_eq!(first(&[0x0e, 16, 0x83, 2, 0x41, 0x0e, 8]), (false, false));
    assert_eq!(first(&[0x07, 16]), (false, true));
}

#[test]
fn a_register_alone_ends_an_expression_with_the_earlier_offset() {
    let old = with_program(&[0x0e, 48, 0x41, 0x0f, 3, 0x77, 8, 0x06, 0x41, 0x0d, 7]);
    let frames = old.frames().unwrap();
    let unwinding = frames.unwinding(&frames.fdes()[0]).unwrap();
    let rows = &unwinding.rows;
    let [during, after] = [1, 2].map(|offset| rows.rows[rows.index_at(OLD_CODE + offset)].cfa);
    assert!(during.expression.is_some() && after.expression.is_none());
    assert_eq!((after.register, after.offset), (7, 48));
}

#[test]
fn rules_that_would_not_hold_in_a_clone_are_refused() {
    for (program, why) in [
        (&[0x0f, 2, 0x80, 0][..], Unremappable::Expression),
        (&[0x0f, 5, 0x77, 0, 0x2f, 0, 0], Unremappable::Expression),
        (&[0x0b], Unremappable::BadRules),
        (&[0x3f], Unremappable::BadRules),
        (&[0x0a; 2000], Unremappable::BadRules),
    ] {
        let old = with_program(program);
        let frames = old.frames().unwrap();
        assert_eq!(frames.unwinding(&frames.fdes()[0]).err(), Some(why), "{program:x?}");
    }
}

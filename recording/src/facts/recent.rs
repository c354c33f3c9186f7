//! The latest facts of a block of events. A program's loops repeat them, but for the numbers of their
//! requests, so most take two or three bytes.

use super::{CODE_BITS, RequestId, Stored};
use crate::events;

/// A place is one byte.
const PLACES: usize = 256;
/// In a shape's head: the fact has a request.
const HAS_REQUEST: u32 = 1 << 31;

/// A fact without the number of its request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Shape {
    head_and_small: u64,
    large: u64,
    extra: u64,
}

/// The packer and the replay each keep one, which starts afresh with every block.
#[derive(Debug)]
pub(crate) struct Recent {
    shapes: [Shape; PLACES],
    /// That of the latest fact that had one.
    request: RequestId,
}

impl Default for Recent {
    fn default() -> Self {
        Self { shapes: [Shape::default(); _], request: 0 }
    }
}

/// Those that have nothing but a request keep it in `small`, and so need only one slot. A
/// correlation counts up as a request does.
#[inline(always)]
fn request_of(fact: &mut Stored) -> &mut RequestId {
    if matches!(fact.head % (1 << CODE_BITS), 2..=4 | 14..=16) {
        &mut fact.small
    } else {
        &mut fact.request
    }
}

impl Shape {
    #[inline(always)]
    fn of(mut fact: Stored) -> (Self, RequestId) {
        let request = std::mem::take(request_of(&mut fact));
        let head = fact.head | if request == 0 { 0 } else { HAS_REQUEST };
        let head_and_small = u64::from(head) | u64::from(fact.small) << 32;
        (Self { head_and_small, large: fact.large, extra: fact.extra }, request)
    }

    #[inline(always)]
    fn place(&self) -> u8 {
        let mixed = self.head_and_small ^ self.large.rotate_left(11) ^ self.extra.rotate_left(23);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
    }
}

impl Recent {
    /// Writes the fact's event at the start of `room`, and gives the length.
    #[inline(always)]
    pub(crate) fn put(&mut self, fact: Stored, room: &mut [u8; Stored::ROOM]) -> usize {
        let (shape, request) = Shape::of(fact);
        let (place, step) = (shape.place(), request.wrapping_sub(self.request).cast_signed());
        if self.shapes[usize::from(place)] != shape || request != 0 && i8::try_from(step).is_err() {
            return self.put_new(fact, room);
        }
        room[..3].copy_from_slice(&[events::RECENT_FACT, place, step as u8]);
        if request == 0 {
            return 2;
        }
        self.request = request;
        3
    }

    #[inline(never)]
    fn put_new(&mut self, fact: Stored, room: &mut [u8; Stored::ROOM]) -> usize {
        self.add(fact);
        fact.put(room)
    }

    /// Notes one that is written in full.
    #[inline(always)]
    fn add(&mut self, fact: Stored) {
        let (shape, request) = Shape::of(fact);
        self.shapes[usize::from(shape.place())] = shape;
        if request != 0 {
            self.request = request;
        }
    }

    /// Takes what follows the first byte of a fact's event, which is `code`.
    #[inline]
    pub(crate) fn take(&mut self, code: u8, input: &mut &[u8]) -> Option<Stored> {
        if code == events::FACT {
            return Stored::take(input).inspect(|&fact| self.add(fact));
        }
        let Shape { head_and_small, large, extra } =
            self.shapes[usize::from(*input.split_off_first()?)];
        let (head, small) = (head_and_small as u32, (head_and_small >> 32) as u32);
        let mut fact = Stored { head: head & !HAS_REQUEST, small, large, request: 0, extra };
        if head & HAS_REQUEST != 0 {
            let step = input.split_off_first()?.cast_signed();
            self.request = self.request.wrapping_add_signed(step.into());
            *request_of(&mut fact) = self.request;
        }
        Some(fact)
    }
}

//! The payload of a block of events.
//!
//! First the calls that are open at its start, if the block is self-contained. Then the events, up
//! to [`STOP`]. Then the calls that it left open: how many older ones remain, and the new ones. Last
//! what is [`Carried`].
//!
//! The events are well nested, so an exit needs no site. Each counts its time from the one before,
//! in a *step* of one byte (`0ddddddd`) or two (`10dddddd dddddddd`); [`ADVANCE`] covers more.
//!
//! | First byte | Event | Then |
//! |---|---|---|
//! | `00`..`bf` | a return; the byte begins its step | |
//! | `c0`..`df` | a call of the site last seen with these five low bits | step |
//! | `e0`..`ef` | a call of the site with these four high bits | 16 low bits, step |
//! | `f0`..`ff` | the constants below; all but `ADVANCE` take no time | LEB128 numbers |

use crate::probe::{KIND_BITS, Kind, SiteId, Slot};
use crate::wire::Field;

/// Steps are shorter than this.
pub const STEP_LIMIT: u64 = 1 << 14;
/// The number of recent sites that a call can name in its first byte.
pub const RECENT_SITES: usize = 32;
/// [`CALL_NEAR`] names sites below this.
pub const NEAR_SITES: SiteId = 1 << 20;

pub const CALL_RECENT: u8 = 0xc0;
pub const CALL_NEAR: u8 = 0xe0;
/// Ticks.
pub const ADVANCE: u8 = 0xf0;
/// Site.
pub const CALL: u8 = 0xf1;
/// Site.
pub const CONTINUE: u8 = 0xf2;
pub const UNWOUND: u8 = 0xf3;
pub const CUT: u8 = 0xf4;
pub const UNFINISHED: u8 = 0xf5;
/// Key, type, bits.
pub const VALUE: u8 = 0xf6;
/// Site.
pub const MARK: u8 = 0xf7;
/// Site.
pub const STRAY_END: u8 = 0xf8;
pub const MUTED: u8 = 0xf9;
/// The fields of a [`crate::facts::Fact`].
pub const FACT: u8 = 0xfa;
/// The place of a recent fact, and the step to its request, in a byte each; see `facts/recent.rs`.
pub const RECENT_FACT: u8 = 0xfb;
pub const STOP: u8 = 0xff;

/// How a call, loop or region comes to be open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// It begins.
    Called,
    /// It goes on after an [`Exit::Cut`], under another parent.
    Continued,
    /// It began before the events that are replayed, at the time given. What it did until
    /// [`crate::Observer::begin`] or the end of the [`crate::Observer::gap`] is not replayed.
    Earlier,
}

/// How a call, loop or region comes to be closed. All but a `Cut` count as one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It ended.
    Returned,
    /// An exception, a `longjmp` or a switch of stacks left it, at or before this time.
    Unwound,
    /// It overlaps the end of one that began before it, and is [`Entry::Continued`] at once.
    Cut,
    /// It was still open when the thread or its recording ended.
    Unfinished,
    /// Its site was muted while it was open, so it ended at or after this time.
    Muted,
}

/// An annotation, or the reading of a component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number without a sign.
    Unsigned(u64),
    /// A number with a sign.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// An address.
    Pointer(u64),
    /// The bytes of a string.
    Text(&'a [u8]),
}

/// A call, loop or region that has not ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Open {
    pub start: u64,
    /// Loops and regions have the frame of their parent.
    pub frame: u32,
    /// The tag of the slot that ends it.
    pub closing_tag: u32,
}

impl Open {
    pub fn site(&self) -> SiteId {
        self.closing_tag >> KIND_BITS
    }

    pub fn is_function(&self) -> bool {
        Kind::of(self.closing_tag) == Some(Kind::Leave)
    }

    pub fn is_region(&self) -> bool {
        Kind::of(self.closing_tag) == Some(Kind::RegionEnd)
    }
}

/// What a packer takes from one block to the next, besides the open calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Carried {
    pub paused: bool,
    /// The start of a fact whose last slot is yet to come.
    pub fact_prefix: Option<Slot>,
}

impl Field for Carried {
    fn put(&self, out: &mut Vec<u8>) {
        self.paused.put(out);
        if let Some(Slot { time, frame, tag }) = self.fact_prefix {
            (time, (frame, tag)).put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let paused = bool::take(input)?;
        let fact_prefix = Field::take(input).map(|(time, (frame, tag))| Slot { time, frame, tag });
        Some(Self { paused, fact_prefix })
    }
}

/// Appends open calls, outermost first, each as its difference from its parent.
pub fn put_open(calls: &[Open], out: &mut Vec<u8>) {
    (calls.len() as u64).put(out);
    let mut parent = Open::default();
    for call in calls {
        call.start.wrapping_sub(parent.start).put(out);
        parent.frame.wrapping_sub(call.frame).put(out);
        call.closing_tag.put(out);
        parent = *call;
    }
}

/// Takes what [`put_open`] wrote, and adds it to `calls`.
pub fn take_open(input: &mut &[u8], calls: &mut Vec<Open>) -> Option<()> {
    let mut parent = Open::default();
    for _ in 0..u64::take(input)? {
        parent = Open {
            start: parent.start.wrapping_add(u64::take(input)?),
            frame: parent.frame.wrapping_sub(u32::take(input)?),
            closing_tag: u32::take(input)?,
        };
        calls.push(parent);
    }
    Some(())
}

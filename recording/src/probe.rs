//! What a probe in a rewritten file and the runtime agree on.
//!
//! A probe tests its site's gate byte inline. If the gate is open, it calls [`Control::probe`] with
//! the process-wide tag in `ecx`. The callee keeps everything but `rcx` and the flags, and finds the
//! stack pointer of the site at its own `rsp + 16`.

/// A function, loop, region or key. Numbers in a site table start at 0; the runtime adds the
/// module's first number, so that those in a recording are unique in the process.
pub type SiteId = u32;

/// The low bits of a tag hold the [`Kind`], the others the site.
pub const KIND_BITS: u32 = 4;
/// The number of sites that a process can have. The highest bit of a tag is the runtime's own.
pub const MAX_SITES: u32 = 1 << (31 - KIND_BITS);

/// The bit of a gate that lets [`Kind::Enter`] and [`Kind::LoopEnter`] through.
pub const GATE_ENTRIES: u8 = 1;
/// The bit of a gate that lets every other kind through.
pub const GATE_EXITS: u8 = 2;
/// A gate that lets everything through.
pub const GATE_OPEN: u8 = GATE_ENTRIES | GATE_EXITS;

/// The start of a module's zeroed segment, which the runtime fills in before it opens any gate.
#[repr(C)]
#[derive(Debug)]
pub struct Control {
    /// The address of the runtime's probe.
    pub probe: u64,
    /// The module's first site, shifted left by [`KIND_BITS`].
    pub first_tag: u32,
}

/// The offset of [`Control::probe`].
pub const CONTROL_PROBE: u64 = std::mem::offset_of!(Control, probe) as u64;
/// The offset of [`Control::first_tag`].
pub const CONTROL_FIRST_TAG: u64 = std::mem::offset_of!(Control, first_tag) as u64;
/// The offset from the [`Control`] to the gate of site 0. The others follow, a byte each.
pub const CONTROL_GATES: u64 = 64;

/// What a slot says.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A function begins. The frame points at its return address.
    Enter = 1,
    /// A function returns or makes a tail call. The frame is that of its `Enter`.
    Leave = 2,
    /// A function goes on at a landing pad or after a `setjmp`: its callees are gone. Its loops
    /// stay open, so a `LoopLeave` follows for each loop that the place lies outside of.
    Resume = 3,
    /// A loop begins. The frame is at or below the function's stack pointer.
    LoopEnter = 4,
    /// A loop ends. It is ignored if the loop is not open.
    LoopLeave = 5,
    /// A named region begins. It may outlive the function that began it. The frame is at or below
    /// the caller's stack pointer.
    RegionBegin = 6,
    /// The innermost open region with this site ends.
    RegionEnd = 7,
    /// A value of the innermost open call or region; see [`Slot::value`].
    Value = 8,
    /// A named instant.
    Mark = 9,
    /// The thread's functions and loops are left out from here on; those that are open still end.
    Pause = 10,
    /// Ends a `Pause`.
    Unpause = 11,
    /// The thread ends, and whatever is open with it.
    End = 12,
    /// A function jumps into the middle of other code. The frame is at or below its stack pointer.
    Depart = 13,
    /// See [`crate::facts`]. No field of the slot is a site, a frame or a time.
    Fact = 14,
    /// More of the next `Fact` that has the same bits in place of a site.
    FactPrefix = 15,
}

impl Kind {
    /// The tag of an event of this kind at `site`.
    pub const fn tag(self, site: SiteId) -> u32 {
        site << KIND_BITS | self as u32
    }

    /// The kind in `tag`; `None` for a slot that was never committed.
    pub const fn of(tag: u32) -> Option<Self> {
        Some(match tag & ((1 << KIND_BITS) - 1) {
            1 => Self::Enter,
            2 => Self::Leave,
            3 => Self::Resume,
            4 => Self::LoopEnter,
            5 => Self::LoopLeave,
            6 => Self::RegionBegin,
            7 => Self::RegionEnd,
            8 => Self::Value,
            9 => Self::Mark,
            10 => Self::Pause,
            11 => Self::Unpause,
            12 => Self::End,
            13 => Self::Depart,
            14 => Self::Fact,
            15 => Self::FactPrefix,
            _ => return None,
        })
    }

    /// Whether the slot's time is one.
    pub const fn has_time(self) -> bool {
        !matches!(self, Self::Value | Self::Fact | Self::FactPrefix)
    }
}

/// How to read the 64 bits of a [`Kind::Value`].
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// A `u64`.
    Unsigned = 0,
    /// An `i64`.
    Signed = 1,
    /// An `f64`.
    Float = 2,
    /// An address.
    Pointer = 3,
    /// Eight bytes of a text, which goes on in the next slot unless one of them is zero.
    Text = 4,
}

/// One raw event, as a probe writes it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// Ticks of the process's clock.
    pub time: u64,
    /// The stack pointer, as [`frame_of`] shortens it.
    pub frame: u32,
    /// Site and kind. It is written last: zero means reserved but not committed.
    pub tag: u32,
}

/// Shortens a stack pointer to 32 bits, which wrap every 32 GiB.
pub const fn frame_of(stack_pointer: u64) -> u32 {
    (stack_pointer >> 3) as u32
}

impl Slot {
    /// An event at `site`.
    pub const fn new(kind: Kind, site: SiteId, time: u64, frame: u32) -> Self {
        Self { time, frame, tag: kind.tag(site) }
    }

    /// Whether it holds a fact, or the start of one.
    pub(crate) fn is_fact(&self) -> bool {
        matches!(Kind::of(self.tag), Some(Kind::Fact | Kind::FactPrefix))
    }

    /// A value named by the site `key`. It has no time of its own.
    pub const fn value(key: SiteId, value_type: ValueType, bits: u64) -> Self {
        Self::new(Kind::Value, key, bits, value_type as u32)
    }

    /// The slots of a text value, which holds no zero byte.
    pub fn text(key: SiteId, text: &[u8]) -> impl Iterator<Item = Self> {
        let (whole, rest) = text.as_chunks::<8>();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        let pieces = whole.iter().copied().chain([last]);
        pieces.map(move |piece| Self::value(key, ValueType::Text, u64::from_le_bytes(piece)))
    }

    /// The site in the tag.
    pub const fn site(&self) -> SiteId {
        self.tag >> KIND_BITS
    }
}

//! How new code corresponds to old code: the input of both the unwind tables and the debug info.

use crate::address::OldAddress;

/// A contiguous range of new code that stems from one range of old code.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    /// Where it starts, from the start of the new code.
    pub offset: u32,
    /// Its size in bytes.
    pub len: u32,
    /// The start of the old range, which lies inside one FDE or none. `None` for a routine of our
    /// own, which is entered like a function.
    pub origin: Option<OldAddress>,
    /// In ascending order, from offset 0. Each ends where the next starts.
    pub spans: Vec<Span>,
}

/// A run of bytes in a [`Piece`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// Where it starts, from the start of the piece.
    pub at: u32,
    /// The old instruction that it starts with or stands for, from the piece's origin.
    pub old: u32,
    /// How its later bytes correspond to old ones.
    pub kind: SpanKind,
}

/// How the bytes of a [`Span`] correspond to old ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    /// Instructions that kept their lengths: new and old offsets advance together.
    Copied,
    /// A probe, or an instruction whose length changed. At every byte the machine is in the state
    /// that it had before the old instruction.
    Inserted {
        /// How many bytes lower the stack pointer is than in that state.
        pushed: u16,
    },
}

/// A [`Span`] that is not empty, with its ends worked out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub at: u32,
    pub len: u32,
    /// The old bytes that it stands for: as many as `len` if it was copied, and otherwise one.
    pub old_start: u64,
    pub old_end: u64,
    pub pushed: u16,
}

impl Extent {
    /// The offset in the piece at which the old address takes effect.
    pub fn position_of(&self, old: u64) -> u32 {
        if old >= self.old_end {
            self.at + self.len
        } else {
            self.at + old.saturating_sub(self.old_start) as u32
        }
    }
}

impl Piece {
    /// The spans that hold bytes.
    pub(crate) fn extents(&self) -> impl Iterator<Item = Extent> + '_ {
        let origin = self.origin.map_or(0, |origin| origin.0);
        self.spans.iter().enumerate().filter_map(move |(index, span)| {
            let end = self.spans.get(index + 1).map_or(self.len, |next| next.at);
            let len = end.checked_sub(span.at).filter(|&len| len > 0)?;
            let old_start = origin + u64::from(span.old);
            let (old_len, pushed) = match span.kind {
                SpanKind::Copied => (len, 0),
                SpanKind::Inserted { pushed } => (1, pushed),
            };
            let old_end = old_start + u64::from(old_len);
            Some(Extent { at: span.at, len, old_start, old_end, pushed })
        })
    }
}

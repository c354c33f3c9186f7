//! The 32-bit fields of a clone that depend on where things are placed.

/// What a field's value is made from. The field itself holds the addend until then.
///
/// All but [`Base::TableShift`] give a distance from the end of the field. If an immediate follows
/// the field, its size is already taken off the addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// The addend is the low half of an old address.
    Old,
    /// The addend is a `FunctionId`: its clone if it has one, and otherwise its old entry.
    Function,
    /// The addend is an offset into the zeroed segment.
    Control,
    /// The addend is an offset into the counters of coverage.
    Counters,
    Thunk,
    /// The addend is an offset into this piece of the same function.
    Piece(u16),
    /// The start of this table of the function.
    Table(u16),
    /// The addend is a displacement, to be moved from the old table to this new one.
    TableShift(u16),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fixup {
    /// From the start of the piece.
    pub at: u32,
    pub base: Base,
}

/// The field at the start of `bytes`.
pub(super) fn field(bytes: &mut [u8]) -> &mut [u8; 4] {
    bytes.first_chunk_mut().expect("the assembler writes a field with each fixup")
}

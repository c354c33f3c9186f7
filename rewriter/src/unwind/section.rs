//! Bytes of a new unwind section whose pointers are filled in once the layout is known.

use crate::address::NewAddress;

/// Where the layout put the new code and its tables.
#[derive(Clone, Copy, Debug)]
pub struct UnwindAddresses {
    /// What the offsets of pieces count from.
    pub code: NewAddress,
    /// Aligned to 4.
    pub eh_frame_hdr: NewAddress,
    /// Aligned to 8.
    pub eh_frame: NewAddress,
    /// Aligned to 4.
    pub except_table: NewAddress,
}

/// What a pointer leads to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    /// Something that stays where it was; zero is the null pointer.
    Old(u64),
    /// An offset from the start of the new code.
    Code(i64),
    /// An offset in the fragment of the exception table that goes with this one.
    Lsda(u32),
}

impl Target {
    pub fn address(self, code: u64, lsdas: u64) -> u64 {
        match self {
            Target::Old(address) => address,
            Target::Code(offset) => code.wrapping_add_signed(offset),
            Target::Lsda(offset) => lsdas + u64::from(offset),
        }
    }
}

/// An address that a 32-bit offset does not reach.
#[derive(Debug)]
pub(super) struct OutOfReach(pub u64);

pub(super) fn offset_between(from: u64, to: u64) -> Result<[u8; 4], OutOfReach> {
    i32::try_from(to.wrapping_sub(from) as i64).map(i32::to_le_bytes).map_err(|_| OutOfReach(to))
}

/// A part of a section that one thread makes.
#[derive(Debug, Default)]
pub(super) struct Fragment {
    pub bytes: Vec<u8>,
    pointers: Vec<(u32, Target)>,
}

impl Fragment {
    /// Appends room for a pointer in the encoding `RELATIVE_32`.
    pub fn put_pointer(&mut self, target: Target) {
        if !matches!(target, Target::Old(0)) {
            self.pointers.push((self.bytes.len() as u32, target));
        }
        self.bytes.extend([0; 4]);
    }

    /// Pads with zeros, which in a call frame program do nothing.
    pub fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    /// Copies the bytes to `out`, which lies at `address`, and fills in the pointers.
    pub fn write(
        &self,
        out: &mut [u8],
        address: u64,
        resolve: impl Fn(Target) -> u64,
    ) -> Result<(), OutOfReach> {
        out[..self.bytes.len()].copy_from_slice(&self.bytes);
        for &(at, target) in &self.pointers {
            let offset = offset_between(address + u64::from(at), resolve(target))?;
            out[at as usize..][..4].copy_from_slice(&offset);
        }
        Ok(())
    }
}

//! Parses a language-specific data area, in the format that C, C++, Rust and Ada share.
//!
//! ```text
//! header       base of landing pads; encoding and end of the type table; encoding of call sites
//! call sites   start, length, landing pad, 1 + offset of the first action
//! actions      filter, distance to the next action
//! types        indexed backwards from the end by positive filters
//! exception specifications, lists of type indices, found by negative filters
//! ```
//!
//! Only the call sites have a stated size. That of the rest follows from what they lead to.

use super::encoding::{OMIT, Pointer, Reader, size_of};
use super::frames::{Fde, Frames};
use crate::address::OldAddress;

/// The most bytes that the actions, the types or the specifications of one function may take.
const MAX_TABLE_SIZE: u64 = 1 << 20;

/// A range of code that exceptions may pass through. Elsewhere they end the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// Its first byte.
    pub start: OldAddress,
    /// The byte after its last.
    pub end: OldAddress,
    /// Where an exception resumes, if this frame has anything to catch or clean up.
    pub landing_pad: Option<OldAddress>,
    pub(super) action: u64,
}

#[derive(Debug, Default)]
pub(super) struct Lsda<'a> {
    /// In ascending order, disjoint, and inside the FDE.
    pub call_sites: Vec<CallSite>,
    pub actions: &'a [u8],
    /// Starting with index 1; `None` if there is no type table.
    pub types: Option<Vec<Pointer>>,
    pub specifications: &'a [u8],
}

impl<'a> Lsda<'a> {
    /// `None` if it is malformed.
    pub fn parse(frames: &Frames<'a>, fde: &Fde) -> Option<Self> {
        let mut reader = frames.memory.at(fde.lsda)?;
        let pad_base = match reader.u8()? {
            OMIT => None,
            encoding => Some(reader.direct_pointer(encoding)?),
        };
        let type_encoding = reader.u8()?;
        let mut types_end = None;
        if type_encoding != OMIT {
            let distance = reader.uleb()?;
            types_end = Some(reader.address.checked_add(distance)?);
        }
        let site_encoding = reader.u8().filter(|&encoding| encoding < 0x10)?;
        let mut sites = reader.block()?;

        // When clang splits a function, the parts share one table of actions, and the call sites
        // of each part are said to run up to it, over the headers of the later parts.
        let next = pad_base.and_then(|_| frames.lsda_after(fde.lsda));
        let own_len = next.and_then(|next| next.checked_sub(sites.address));
        let own = own_len.filter(|&len| len < sites.bytes.len() as u64);
        if let Some(len) = own {
            sites = sites.take(len)?;
        }
        let pad_base = pad_base.unwrap_or(fde.start.0);
        let call_sites = parse_call_sites(sites, site_encoding, fde, pad_base, own.is_some())?;

        let mut lsda = Lsda { call_sites, ..Lsda::default() };
        let filters = lsda.find_actions(reader)?;
        if let Some(types_end) = types_end {
            lsda.find_types(frames, &filters, types_end, type_encoding)?;
        }
        Some(lsda)
    }

    /// Follows every chain of actions, and returns their filters.
    fn find_actions(&mut self, table: Reader<'a>) -> Option<Vec<i64>> {
        let (mut filters, mut seen, mut end) = (Vec::new(), Vec::<bool>::new(), 0);
        for site in &self.call_sites {
            let mut next = site.action.checked_sub(1);
            while let Some(offset) = next {
                if offset >= MAX_TABLE_SIZE {
                    return None;
                }
                seen.resize(seen.len().max(offset as usize + 1), false);
                if std::mem::replace(&mut seen[offset as usize], true) {
                    break;
                }
                let mut reader = table;
                reader.take(offset)?;
                filters.push(reader.sleb()?);
                let link = reader.address.wrapping_sub(table.address);
                next = match reader.sleb()? {
                    0 => None,
                    distance => Some(link.checked_add_signed(distance)?),
                };
                end = end.max(table.bytes.len() - reader.bytes.len());
            }
        }
        self.actions = &table.bytes[..end];
        Some(filters)
    }

    fn find_types(
        &mut self,
        frames: &Frames<'a>,
        filters: &[i64],
        types_end: u64,
        encoding: u8,
    ) -> Option<()> {
        let mut count = filters.iter().fold(0, |most, &filter| most.max(filter)) as u64;
        if let Some(&last) = filters.iter().min().filter(|&&filter| filter < 0) {
            // The lists follow each other, so the last one's end is the end of all.
            let table = frames.memory.at(types_end)?;
            let last_start = Some(!last as u64).filter(|&start| start < MAX_TABLE_SIZE)?;
            let mut reader = table;
            loop {
                let offset = (table.bytes.len() - reader.bytes.len()) as u64;
                match reader.uleb()? {
                    0 if offset >= last_start => break,
                    index => count = count.max(index),
                }
            }
            self.specifications = &table.bytes[..table.bytes.len() - reader.bytes.len()];
        }
        let size = size_of(encoding)? as u64;
        count.checked_mul(size).filter(|&len| len <= MAX_TABLE_SIZE)?;
        let entry =
            |index| frames.memory.at(types_end.checked_sub(index * size)?)?.pointer(encoding);
        self.types = Some((1..=count).map(entry).collect::<Option<_>>()?);
        Some(())
    }
}

/// Reads the entries as a personality routine does: in order, and the first match wins.
fn parse_call_sites(
    mut table: Reader,
    encoding: u8,
    fde: &Fde,
    pad_base: u64,
    may_end_in_padding: bool,
) -> Option<Vec<CallSite>> {
    let mut sites = Vec::new();
    let mut covered = fde.start.0;
    while !table.is_empty() && covered < fde.end.0 {
        if may_end_in_padding && table.bytes.len() < 4 {
            break;
        }
        let start = fde.start.0.wrapping_add(table.number(encoding)?);
        let end = start.checked_add(table.number(encoding)?)?.min(fde.end.0);
        let (pad, action) = (table.number(encoding)?, table.uleb()?);
        let start = start.max(covered);
        if start < end {
            sites.push(CallSite {
                start: OldAddress(start),
                end: OldAddress(end),
                landing_pad: (pad != 0).then(|| OldAddress(pad_base.wrapping_add(pad))),
                action: if pad == 0 { 0 } else { action },
            });
        }
        covered = start.max(end);
    }
    Some(sites)
}

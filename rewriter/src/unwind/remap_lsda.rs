//! Writes the LSDA of a piece: new call sites before a copy of the old actions and types.

use super::encoding::{OMIT, RELATIVE_32, ULEB128, put_uleb};
use super::lsda::Lsda;
use super::piece::Piece;
use super::section::{Fragment, Target};
use crate::address::OldAddress;

/// A call site of the piece. Its pad counts from the start of the new code.
struct NewSite {
    start: u32,
    end: u32,
    landing_pad: Option<u32>,
    action: u64,
}

/// Appends the LSDA, padded to a multiple of 4 bytes. The error is a landing pad that has no copy.
pub(super) fn put_lsda(
    out: &mut Fragment,
    lsda: &Lsda,
    piece: &Piece,
    landing_pad: impl Fn(OldAddress) -> Option<u32>,
) -> Result<(), OldAddress> {
    let sites = remap_call_sites(lsda, piece, landing_pad)?;

    // A pad's offset must be positive, as zero stands for none.
    let lowest_pad = sites.iter().filter_map(|site| site.landing_pad).min();
    let mut pad_base = i64::from(piece.offset);
    if let Some(lowest) = lowest_pad.filter(|&lowest| lowest <= piece.offset) {
        pad_base = i64::from(lowest) - 1;
        out.bytes.push(RELATIVE_32);
        out.put_pointer(Target::Code(pad_base));
    } else {
        out.bytes.push(OMIT);
    }

    let mut table = Vec::with_capacity(sites.len() * 6);
    for site in &sites {
        put_uleb(&mut table, site.start.into());
        put_uleb(&mut table, (site.end - site.start).into());
        put_uleb(&mut table, site.landing_pad.map_or(0, |pad| (i64::from(pad) - pad_base) as u64));
        put_uleb(&mut table, site.action);
    }
    let mut body = Vec::with_capacity(table.len() + lsda.actions.len() + 4);
    body.push(ULEB128);
    put_uleb(&mut body, table.len() as u64);
    body.extend_from_slice(&table);
    body.extend_from_slice(lsda.actions);

    let Some(types) = &lsda.types else {
        out.bytes.push(OMIT);
        out.bytes.extend_from_slice(&body);
        out.align();
        return Ok(());
    };
    out.bytes.push(types.first().map_or(RELATIVE_32, |pointer| pointer.encoding()));
    // Leading zero digits in the distance align the types without changing it.
    put_uleb(&mut out.bytes, (body.len() + 4 * types.len()) as u64);
    while !(out.bytes.len() + body.len()).is_multiple_of(4) {
        let last = out.bytes.len() - 1;
        out.bytes[last] |= 0x80;
        out.bytes.push(0);
    }
    out.bytes.extend_from_slice(&body);
    for pointer in types.iter().rev() {
        out.put_pointer(Target::Old(pointer.address));
    }
    out.bytes.extend_from_slice(lsda.specifications);
    out.align();
    Ok(())
}

fn remap_call_sites(
    lsda: &Lsda,
    piece: &Piece,
    landing_pad: impl Fn(OldAddress) -> Option<u32>,
) -> Result<Vec<NewSite>, OldAddress> {
    let mut sites: Vec<NewSite> = Vec::with_capacity(lsda.call_sites.len() + 2);
    for extent in piece.extents() {
        let first = lsda.call_sites.partition_point(|site| site.end.0 <= extent.old_start);
        for old in lsda.call_sites[first..].iter().take_while(|old| old.start.0 < extent.old_end) {
            let site = NewSite {
                start: extent.position_of(old.start.0),
                end: extent.position_of(old.end.0),
                landing_pad: old.landing_pad.map(|pad| landing_pad(pad).ok_or(pad)).transpose()?,
                action: old.action,
            };
            match sites.last_mut() {
                Some(last)
                    if (last.end, last.landing_pad, last.action)
                        == (site.start, site.landing_pad, site.action) =>
                {
                    last.end = site.end;
                }
                _ => sites.push(site),
            }
        }
    }
    Ok(sites)
}

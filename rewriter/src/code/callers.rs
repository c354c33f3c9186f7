//! Finds every call of the functions that have no room for any patch.
//!
//! Such a function's address must stay what it is, since programs compare addresses. So its callers
//! can be redirected only if all of them name it in a 32-bit call or jump.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::address::OldAddress;
use crate::survey::{Flow, FunctionId, Survey, decoder};

/// For each of `functions` whose uses are all known, the fields to change in the old code. The
/// clones need none changed, and the old body of a function that `is_patched` is not run.
pub(super) fn find(
    survey: &Survey,
    functions: &[FunctionId],
    is_patched: &[bool],
) -> FxHashMap<FunctionId, Vec<OldAddress>> {
    let mut fields: FxHashMap<_, Vec<_>> = (functions.iter())
        .filter(|&&id| !survey.computes_addresses && !survey.function(id).is_address_taken)
        .map(|&id| (id, Vec::new()))
        .collect();
    if fields.is_empty() {
        return fields;
    }
    let uses: Vec<(FunctionId, Option<OldAddress>)> = (survey.parts.all.par_iter())
        .zip(&survey.owners)
        .filter(|(_, owner)| !owner.is_some_and(|owner| is_patched[owner.index()]))
        .flat_map_iter(|(part, &owner)| {
            let bytes = survey.input.bytes_at(part.range.start, part.size()).unwrap_or_default();
            let wanted = &fields;
            let instructions = decoder(bytes, part.range.start).into_iter();
            instructions.take_while(|found| !found.is_invalid()).filter_map(move |branch| {
                let flow = Flow::of(&branch);
                let callee = survey.at(OldAddress(branch.near_branch64()))?;
                let is_use = flow == Flow::Call || (flow.is_direct_jump() && owner != Some(callee));
                let is_long = branch.is_call_near() || branch.is_jmp_near() || branch.is_jcc_near();
                let field = is_long.then(|| OldAddress(branch.next_ip() - 4));
                (is_use && wanted.contains_key(&callee)).then_some((callee, field))
            })
        })
        .collect();
    for (callee, field) in uses {
        match (field, fields.get_mut(&callee)) {
            (Some(field), Some(known)) => known.push(field),
            _ => _ = fields.remove(&callee),
        }
    }
    fields
}

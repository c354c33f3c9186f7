//! Names for the regions of `-l`.

use rayon::prelude::*;
use rocprof_sys_rewriter::FunctionId;
use rocprof_sys_symbols::Place;

use crate::catalog::{Catalog, Entry};
use crate::label::base_name;

pub struct NamedLoop {
    pub address: u64,
    pub label: String,
    pub place: Option<Place>,
}

/// A loop, and the addresses whose lines are looked up for it.
struct Sampled {
    header: u64,
    addresses: Vec<u64>,
}

/// The outermost loops of each of `functions`, in the rewriter's order.
pub fn name_loops(catalog: &Catalog, functions: &[FunctionId]) -> Vec<Vec<NamedLoop>> {
    let sampled: Vec<_> = functions.par_iter().map(|&id| sample(&catalog.entry(id))).collect();
    let addresses: Vec<_> =
        sampled.iter().flatten().flat_map(|it| &it.addresses).copied().collect();
    let mut places = catalog.sources.places(&addresses).into_iter();

    let name_all = |(&id, loops): (&FunctionId, Vec<Sampled>)| {
        let function = catalog.entry(id);
        let name = |(sampled, number): (Sampled, u32)| {
            let candidates = places.by_ref().take(sampled.addresses.len()).flatten();
            let place = statement_among(candidates, function.place());
            let label = match &place {
                Some(at) => {
                    format!("{} [loop {}:{}]", function.name(), base_name(&at.file), at.line)
                }
                None => format!("{} [loop#{number}]", function.name()),
            };
            NamedLoop { address: sampled.header, label, place }
        };
        loops.into_iter().zip(1..).map(name).collect()
    };
    functions.iter().zip(sampled).map(name_all).collect()
}

/// Compilers move the test of a loop to its end, so the first instruction is seldom on the line of
/// the `for`. The branch that ends one of its blocks is.
fn sample(function: &Entry) -> Vec<Sampled> {
    let shape = function.shape();
    let mut blocks = shape.blocks.clone();
    blocks.sort_unstable();
    let sample_loop = |one: &rocprof_sys_rewriter::Loop| {
        let block_ends = one.ranges.iter().flat_map(|range| {
            let later = &blocks[blocks.partition_point(|&block| block <= range.start)..];
            later.iter().copied().take_while(|&block| block < range.end).chain([range.end])
        });
        Sampled { header: one.header.0, addresses: block_ends.map(|end| end.0 - 1).collect() }
    };
    shape.loops.iter().map(sample_loop).collect()
}

/// The first line of the function's own; lines above it or in other files were inlined.
fn statement_among(places: impl Iterator<Item = Place>, function: Option<&Place>) -> Option<Place> {
    places.filter(|place| place.line != 0).min_by_key(|place| {
        let is_own = function.is_some_and(|it| it.file == place.file && it.line <= place.line);
        (!is_own, place.line)
    })
}

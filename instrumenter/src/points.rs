//! Numbers the entries or blocks that coverage counts, and describes them in the table of points.

use std::collections::HashMap;

use rayon::prelude::*;
use rocprof_sys_recording::coverage::{self, Point, Table};
use rocprof_sys_rewriter::error::Problem;
use rocprof_sys_rewriter::{Counters, FunctionId, Target, rehearse};
use rocprof_sys_symbols::Place;

use crate::catalog::Catalog;
use crate::command_line::Coverage;
use crate::failure::Result;
use crate::selection::Verdict;

/// Their counters take 1 GiB, and must lie within 2 GiB of the code.
const MAX_POINTS: usize = 1 << 27;

#[derive(Default)]
pub struct Points {
    pub count: u32,
    pub table: Vec<u8>,
}

impl Points {
    /// Gives counters to those of the targets that want them.
    pub fn number(
        catalog: &Catalog,
        verdicts: &[Verdict],
        coverage: Option<Coverage>,
        targets: &mut [Target],
    ) -> Result<Self> {
        let Some(coverage) = coverage else { return Ok(Self::default()) };
        let counters_from = |first| match coverage {
            Coverage::Function => Counters::Entry { number: first },
            Coverage::BasicBlock => Counters::Blocks { first },
        };
        // A function that turns out not to be rewritable must not be reported as never run.
        let outcomes = rehearse(catalog.survey, targets)?.outcomes;
        let counted: Vec<&mut Target> = (targets.iter_mut().zip(outcomes))
            .filter(|(it, outcome)| outcome.is_ok() && verdicts[it.function.index()].wants_counters)
            .map(|(target, _)| target)
            .collect();
        let addresses: Vec<Vec<u64>> =
            counted.par_iter().map(|it| addresses_of(catalog, it.function, coverage)).collect();
        let all = addresses.concat();
        if all.len() > MAX_POINTS {
            let limit =
                format!("a file holds at most {MAX_POINTS} counters; select fewer functions");
            return Err(catalog.input.error(Problem::Unsupported(limit)).into());
        }

        let places = catalog.sources.places(&all);
        let mut table = Table::default();
        let mut files = Files { binary: catalog.file_name, ..Files::default() };
        for (target, addresses) in counted.into_iter().zip(addresses) {
            let first = table.points.0.len();
            target.counters = Some(counters_from(first as u32));
            let entry = catalog.entry(target.function);
            let name = entry.symbol_for_label().map_or_else(|| entry.label(), String::from);
            let (file, point_count) = (files.index_of(entry.place()), addresses.len() as u32);
            table.functions.push(coverage::Function { name, file, point_count });
            table.points.0.extend(addresses.iter().zip(&places[first..]).map(
                |(&address, place)| {
                    let line = place.as_ref().map_or(0, |place| place.line);
                    Point { address, file: files.index_of(place.as_ref()), line }
                },
            ));
        }
        table.files = files.names;
        Ok(Self { count: all.len() as u32, table: table.encode() })
    }
}

fn addresses_of(catalog: &Catalog, function: FunctionId, coverage: Coverage) -> Vec<u64> {
    match coverage {
        Coverage::Function => vec![catalog.survey.function(function).address.0],
        Coverage::BasicBlock => catalog.survey.blocks(function).iter().map(|it| it.0).collect(),
    }
}

/// The source files, numbered in the order in which they first come up.
#[derive(Default)]
struct Files<'a> {
    /// What stands for the source of code that has no line table.
    binary: &'a str,
    names: Vec<String>,
    indices: HashMap<&'a str, u32>,
    last: Option<(&'a str, u32)>,
}

impl<'a> Files<'a> {
    fn index_of(&mut self, place: Option<&'a Place>) -> u32 {
        let name = place.map_or(self.binary, |place| &place.file);
        let known = self.last.filter(|(last, _)| *last == name).map(|(_, index)| index);
        let index = known.unwrap_or_else(|| {
            *self.indices.entry(name).or_insert_with(|| {
                self.names.push(name.to_owned());
                self.names.len() as u32 - 1
            })
        });
        self.last = Some((name, index));
        index
    }
}

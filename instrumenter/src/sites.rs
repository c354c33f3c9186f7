//! Numbers the regions of the chosen functions, and describes them in the site table.

use std::borrow::Cow;

use rayon::prelude::*;
use rocprof_sys_recording::probe::MAX_SITES;
use rocprof_sys_recording::site_table::{self, LITERAL, LOOP, PINNED, Preamble, Row};
use rocprof_sys_rewriter::error::Problem;
use rocprof_sys_rewriter::{FunctionId, Target};
use rocprof_sys_symbols::Place;

use crate::catalog::Catalog;
use crate::command_line::Options;
use crate::failure::Result;
use crate::loop_names::name_loops;
use crate::points::Points;
use crate::selection::Verdict;

pub struct Sites {
    pub targets: Vec<Target>,
    /// How many loops each target has regions for.
    pub loop_counts: Vec<usize>,
    pub count: u32,
    pub table: Vec<u8>,
    pub points: Points,
}

impl Sites {
    pub fn none(preamble: &Preamble) -> Self {
        let table = site_table::encode(preamble, &[]).expect("a preamble is far below 4 GiB");
        Self {
            targets: Vec::new(),
            loop_counts: Vec::new(),
            count: 0,
            table,
            points: Points::default(),
        }
    }

    pub fn number(
        catalog: &Catalog,
        verdicts: &[Verdict],
        options: &Options,
        preamble: &Preamble,
    ) -> Result<Self> {
        let chosen = (0..).map(FunctionId).zip(verdicts).filter(|(_, it)| it.is_instrumented());
        let (functions, chosen): (Vec<_>, Vec<_>) = chosen.unzip();
        let names: Vec<_> = functions.par_iter().map(|&id| stored_name(catalog, id)).collect();
        let loops = if options.loops { name_loops(catalog, &functions) } else { Vec::new() };

        let (mut targets, mut loop_counts, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (&function, verdict)) in functions.iter().zip(chosen).enumerate() {
            let site = verdict.wants_region.then_some(rows.len() as u32);
            let loops = loops.get(index).filter(|_| site.is_some()).map_or(&[][..], Vec::as_slice);
            if site.is_some() {
                let entry = catalog.entry(function);
                let (name, literal) = &names[index];
                let pinned = if verdict.findings.is_named { PINNED } else { 0 };
                rows.push(row(entry.function.address.0, name, entry.place(), literal | pinned));
                let flags = LOOP | LITERAL | pinned;
                rows.extend(
                    loops.iter().map(|it| row(it.address, &it.label, it.place.as_ref(), flags)),
                );
            }
            let first_loop_site = site.filter(|_| !loops.is_empty()).map(|site| site + 1);
            targets.push(Target { function, site, first_loop_site, counters: None });
            loop_counts.push(loops.len());
        }

        let points = Points::number(catalog, verdicts, options.coverage, &mut targets)?;
        let table = site_table::encode(preamble, &rows).filter(|_| rows.len() < MAX_SITES as usize);
        let table = table.ok_or_else(|| {
            let limit = format!("a file holds at most {MAX_SITES} regions and 4 GiB of names");
            catalog.input.error(Problem::Unsupported(format!("{limit}; select fewer functions")))
        })?;
        Ok(Self { targets, loop_counts, count: rows.len() as u32, table, points })
    }
}

/// The name for the table, and the flag that says whether the report is to leave it as it is.
fn stored_name<'c>(catalog: &'c Catalog, id: FunctionId) -> (Cow<'c, str>, u32) {
    let entry = catalog.entry(id);
    entry.symbol_for_label().map_or_else(|| (entry.label().into(), LITERAL), |it| (it.into(), 0))
}

fn row<'a>(address: u64, name: &'a str, place: Option<&'a Place>, flags: u32) -> Row<'a> {
    let (file, line) = place.map_or(("", 0), |place| (&place.file, place.line));
    Row { address, name: name.as_bytes(), file: file.as_bytes(), line, flags }
}

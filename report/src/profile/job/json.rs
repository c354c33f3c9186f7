//! The job profile as JSON, with a line for each rank and each function.

use std::io::{self, Write};

use serde_json::to_writer;

use super::digest::{Digest, FIGURES, FUNCTION_FIGURES, Quantity};
use super::spread::Spread;
use super::summary::Summary;
use crate::job::Job;
use crate::profile::unit::Unit;

const VERSION: u32 = 1;

pub fn begin(job: &Job, unit: &Unit, out: &mut impl Write) -> io::Result<()> {
    let (size, unit) = (job.size, unit.name);
    write!(
        out,
        "{{\"version\": {VERSION}, \"size\": {size}, \"time_unit\": \"{unit}\",\n\"ranks\": ["
    )
}

pub fn rank(
    digest: &Digest,
    host: &str,
    is_first: bool,
    unit: &Unit,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "{}\n{{\"rank\":{},\"host\":", comma(is_first), digest.rank)?;
    to_writer(&mut *out, host)?;
    for ((key, _, quantity), value) in FIGURES.into_iter().zip(digest.figures) {
        write!(out, ",\"{key}\":")?;
        number(value, quantity, unit, out)?;
    }
    for (key, row) in [("sent_to", &digest.sent), ("one_sided_to", &digest.one_sided)] {
        write!(out, ",\"{key}\":[")?;
        for (index, (peer, volume)) in row.iter().enumerate() {
            out.write_all(comma(index == 0).as_bytes())?;
            to_writer(&mut *out, &(peer, volume.count, volume.bytes))?;
        }
        out.write_all(b"]")?;
    }
    out.write_all(b"}")
}

pub fn end(summary: &Summary, unit: &Unit, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"],\n\"over_ranks\": {")?;
    for (index, ((key, _, quantity), figure)) in FIGURES.iter().zip(&summary.figures).enumerate() {
        write!(out, "{}\n\"{key}\":", comma(index == 0))?;
        spread(summary, figure, *quantity, unit, out)?;
    }
    out.write_all(b"},\n\"functions\": [")?;
    for (index, (label, function)) in summary.functions().enumerate() {
        write!(out, "{}\n{{\"name\":", comma(index == 0))?;
        to_writer(&mut *out, &label.name)?;
        out.write_all(b",\"category\":")?;
        to_writer(&mut *out, &label.category)?;
        if label.line > 0 {
            write!(out, ",\"line\":{},\"file\":", label.line)?;
            to_writer(&mut *out, &label.file)?;
        }
        if !label.muted.is_empty() {
            out.write_all(b",\"muted\":true")?;
        }
        write!(out, ",\"ranks\":{}", function.ranks)?;
        for ((key, _, quantity), figure) in FUNCTION_FIGURES.iter().zip(&function.figures) {
            write!(out, ",\"{key}\":")?;
            spread(summary, figure, *quantity, unit, out)?;
        }
        out.write_all(b"}")?;
    }
    out.write_all(b"],\n\"command\": ")?;
    to_writer(&mut *out, &summary.command)?;
    out.write_all(b",\n\"notes\": ")?;
    to_writer(&mut *out, &summary.all_notes())?;
    out.write_all(b"}\n")
}

fn comma(is_first: bool) -> &'static str {
    if is_first { "" } else { "," }
}

fn spread(
    summary: &Summary,
    spread: &Spread,
    quantity: Quantity,
    unit: &Unit,
    out: &mut impl Write,
) -> io::Result<()> {
    let [min_rank, max_rank] = [spread.min.1, spread.max.1].map(|place| summary.rank_at(place));
    for (key, value) in
        [("{\"min\":", spread.min.0), (",\"mean\":", spread.mean()), (",\"max\":", spread.max.0)]
    {
        out.write_all(key.as_bytes())?;
        number(value, quantity, unit, out)?;
    }
    write!(out, ",\"min_rank\":{min_rank},\"max_rank\":{max_rank}}}")
}

fn number(value: f64, quantity: Quantity, unit: &Unit, out: &mut impl Write) -> io::Result<()> {
    Ok(match quantity {
        Quantity::Count if value.fract() == 0.0 => to_writer(out, &(value as u64)),
        Quantity::Time => to_writer(out, &(value / unit.size as f64)),
        Quantity::Count | Quantity::Percent => to_writer(out, &value),
    }?)
}

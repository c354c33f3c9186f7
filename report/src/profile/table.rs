//! The profile as a text table.

use std::borrow::Cow;
use std::io::{self, Write};
use std::iter::repeat_n;

use super::Profile;
use super::number::{Notation, put_units};
use super::rows::Row;
use crate::muted;
use crate::wording::printable;

const HEADINGS: [&str; 12] = [
    "LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV",
    "% SELF",
];
const LABEL: usize = 0;
const COUNT: usize = 1;
const DEPTH: usize = 2;
const METRIC: usize = 3;
const UNITS: usize = 4;
/// The figures in the profile's unit, and after them the percentage.
const FIGURES: std::ops::Range<usize> = 5..11;
const COLUMNS_UP_TO_THE_SUM: usize = 6;
const NARROWEST_COLUMN: usize = 6;
/// However small `MAX_WIDTH` is, a label keeps this much of its name.
const SHORTEST_NAME: usize = 8;

/// The figures of a row from [`FIGURES`] on, each with its notation.
fn figures(profile: &Profile, row: &Row) -> [(f64, Notation); 7] {
    let (f, notation) = (profile.unit.figures(&row.stats), profile.unit.notation);
    let percent = if f.sum == 0.0 { 0.0 } else { 100.0 * f.own / f.sum };
    let mut figures = [f.sum, f.mean, f.min, f.max, f.variance, f.variance.sqrt(), percent]
        .map(|figure| (figure, notation));
    figures[FIGURES.len()].1 = Notation::new(1, false);
    figures
}

fn widths(profile: &Profile) -> [usize; HEADINGS.len()] {
    let mut widths = [NARROWEST_COLUMN; _];
    widths[FIGURES].fill(profile.unit.width.max(NARROWEST_COLUMN));
    let mut widen = |column: usize, width: usize| widths[column] = widths[column].max(width);
    let digits = |number: u64| number.max(1).ilog10() as usize + 1;
    widen(METRIC, profile.subject.name.len());
    widen(UNITS, profile.unit.name.len());
    // Only a figure outside the range of those before it can be wider than they are.
    let (mut ranges, mut cell) = ([(f64::MAX, f64::MIN); 7], Vec::new());
    for row in &profile.rows {
        cell.clear();
        widen(LABEL, label(profile, row, &mut cell));
        widen(COUNT, digits(row.stats.count));
        widen(DEPTH, digits(row.depth.into()));
        for (index, (figure, notation)) in figures(profile, row).into_iter().enumerate() {
            let (least, most) = ranges[index];
            if !(least..=most).contains(&figure) {
                ranges[index] = (least.min(figure), most.max(figure));
                widen(FIGURES.start + index, notation.width(figure));
            }
        }
    }
    widths
}

fn write_rows(profile: &Profile, widths: &[usize], out: &mut impl Write) -> io::Result<()> {
    // What follows the label in every row, and where each cell lies in that.
    let (mut blank, mut places) = (b" |".to_vec(), [const { 0..0 }; HEADINGS.len()]);
    for (column, &width) in widths.iter().enumerate().skip(COUNT) {
        let text = match column {
            METRIC => profile.subject.name,
            UNITS => profile.unit.name,
            _ => "",
        };
        places[column] = blank.len() + 1..blank.len() + 1 + width;
        write!(blank, " {text:width$} |")?;
    }
    blank.push(b'\n');

    let mut line = b"| ".to_vec();
    for row in &profile.rows {
        line.truncate("| ".len());
        let padding = widths[LABEL] - label(profile, row, &mut line);
        let end_of_label = line.len() + padding;
        line.resize(end_of_label, b' ');
        line.extend_from_slice(&blank);
        let cells = &mut line[end_of_label..];
        put_units(row.stats.count, 0, &mut cells[places[COUNT].clone()]);
        put_units(row.depth.into(), 0, &mut cells[places[DEPTH].clone()]);
        let places = &places[FIGURES.start..widths.len()];
        for ((figure, notation), place) in figures(profile, row).into_iter().zip(places) {
            notation.put(figure, &mut cells[..place.end]);
        }
        out.write_all(&line)?;
    }
    Ok(())
}

pub fn write(profile: &Profile, out: &mut impl Write) -> io::Result<()> {
    let columns =
        if profile.subject.has_only_sums { COLUMNS_UP_TO_THE_SUM } else { HEADINGS.len() };
    let widths = &widths(profile)[..columns];
    let inner = widths.iter().map(|width| width + 3).sum::<usize>() - 1;
    let rule = format!("|{}|", "-".repeat(inner));
    let title = profile.subject.description.to_uppercase();
    writeln!(out, "{rule}\n|{}|\n{rule}", centred(&title, inner))?;
    let headings = HEADINGS.iter().zip(widths).map(|(heading, width)| centred(heading, width + 2));
    writeln!(out, "|{}|", headings.collect::<Vec<_>>().join("|"))?;
    writeln!(
        out,
        "|{}|",
        widths.iter().map(|width| "-".repeat(width + 2)).collect::<Vec<_>>().join("|")
    )?;
    write_rows(profile, widths, out)?;
    writeln!(out, "{rule}")?;

    for note in profile.all_notes() {
        writeln!(out, "{}", printable(note))?;
    }
    let Some(run) = profile.owner.run else { return Ok(()) };
    for label in profile.labels.muted() {
        writeln!(out, "    {}: {}", printable(&label.name), muted::when(run, label))?;
    }
    Ok(())
}

fn centred(text: &str, width: usize) -> String {
    let padding = width.saturating_sub(text.len());
    let spaces = |count| repeat_n(' ', count);
    spaces(padding / 2).chain(text.chars()).chain(spaces(padding - padding / 2)).collect()
}

/// Appends a row's label, and returns its number of characters. One that is too wide loses
/// indentation and the end of its name, but never its marks.
fn label(profile: &Profile, row: &Row, line: &mut Vec<u8>) -> usize {
    let (label, widest) = (profile.label(row), profile.owner.settings.max_width);
    let mut marks = Cow::from(&label.text[label.name.len()..]);
    for (count, mark) in row.stats.marks() {
        if count > 0 {
            marks = format!("{marks} [{count} {mark}]").into();
        }
    }
    let start = line.len();
    profile.decoration(row, (widest / 4).max(1), line);
    let around = line.len() - start + marks.len();
    let room = (widest as usize).saturating_sub(around).max(SHORTEST_NAME);
    let name = printable(&label.text[..label.name.len()]);
    let is_ascii = name.is_ascii();
    let characters = if is_ascii { name.len() } else { name.chars().count() };
    if characters > room {
        let kept = room - "...".len();
        let end = if is_ascii { kept } else { name.chars().take(kept).map(char::len_utf8).sum() };
        line.extend_from_slice(&name.as_bytes()[..end]);
        line.extend_from_slice(b"...");
    } else {
        line.extend_from_slice(name.as_bytes());
    }
    line.extend_from_slice(marks.as_bytes());
    around + characters.min(room)
}

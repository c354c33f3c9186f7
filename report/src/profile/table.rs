//! The profile as a text table.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::iter::repeat_n;

use super::Profile;
use super::number::{Notation, append_units};
use super::rows::Row;
use crate::muted;
use crate::wording::printable;

const HEADINGS: [&str; 12] = [
    "LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV",
    "% SELF",
];
const LEFT_ALIGNED: [usize; 3] = [0, 3, 4];
const FIGURES: std::ops::Range<usize> = 5..11;
const COLUMNS_UP_TO_THE_SUM: usize = 6;
const NARROWEST_COLUMN: usize = 6;
/// However small `MAX_WIDTH` is, a label keeps this much of its name.
const SHORTEST_NAME: usize = 8;

/// The text of all cells, row after row, for the widths are known only after the last.
struct Cells {
    text: String,
    /// The end of each cell in `text`, and its number of characters.
    ends: Vec<(usize, usize)>,
    widths: [usize; HEADINGS.len()],
}

impl Cells {
    fn add(&mut self, fill: impl FnOnce(&mut String)) {
        let (start, column) = (self.text.len(), self.ends.len() % HEADINGS.len());
        fill(&mut self.text);
        let cell = &self.text[start..];
        let width = if column == 0 { cell.chars().count() } else { cell.len() };
        self.widths[column] = self.widths[column].max(width);
        self.ends.push((self.text.len(), width));
    }

    fn add_row(&mut self, profile: &Profile, row: &Row) {
        let f = profile.unit.figures(&row.stats);
        self.add(|cell| label(profile, row, cell));
        self.add(|cell| append_units(row.stats.count, 0, cell));
        self.add(|cell| append_units(row.depth.into(), 0, cell));
        self.add(|cell| cell.push_str(profile.subject.name));
        self.add(|cell| cell.push_str(profile.unit.name));
        for figure in [f.sum, f.mean, f.min, f.max, f.variance, f.variance.sqrt()] {
            self.add(|cell| profile.unit.notation.append(figure, cell));
        }
        let percent = if f.sum == 0.0 { 0.0 } else { 100.0 * f.own / f.sum };
        self.add(|cell| Notation::new(1, false).append(percent, cell));
    }
}

pub fn write(profile: &Profile, out: &mut impl Write) -> io::Result<()> {
    let mut widths = [NARROWEST_COLUMN; _];
    widths[FIGURES].fill(profile.unit.width.max(NARROWEST_COLUMN));
    let mut cells = Cells { text: String::new(), ends: Vec::new(), widths };
    profile.rows.iter().for_each(|row| cells.add_row(profile, row));

    let columns =
        if profile.subject.has_only_sums { COLUMNS_UP_TO_THE_SUM } else { HEADINGS.len() };
    let widths = &cells.widths[..columns];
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

    let (mut line, mut start) = (Vec::new(), 0);
    for row in cells.ends.chunks(HEADINGS.len()) {
        line.clear();
        line.resize(inner + 2, b' ');
        let mut at = 0;
        for (column, &(end, width)) in row[..columns].iter().enumerate() {
            let (cell, padding) = (&cells.text.as_bytes()[start..end], widths[column] - width);
            line.resize(line.len() + cell.len() - width, b' ');
            line[at] = b'|';
            let left = if LEFT_ALIGNED.contains(&column) { 0 } else { padding };
            line[at + 2 + left..][..cell.len()].copy_from_slice(cell);
            (at, start) = (at + cell.len() + padding + 3, end);
        }
        start = row[row.len() - 1].0;
        line[at] = b'|';
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out, "{rule}")?;

    for note in profile.all_notes() {
        writeln!(out, "{}", printable(note))?;
    }
    for label in profile.labels.muted() {
        writeln!(out, "    {}: {}", printable(&label.name), muted::when(profile.run, label))?;
    }
    Ok(())
}

fn centred(text: &str, width: usize) -> String {
    let padding = width.saturating_sub(text.len());
    let spaces = |count| repeat_n(' ', count);
    spaces(padding / 2).chain(text.chars()).chain(spaces(padding - padding / 2)).collect()
}

/// A label that is too wide loses indentation and the end of its name, but never its marks.
fn label(profile: &Profile, row: &Row, cell: &mut String) {
    let (label, widest) = (profile.label(row), profile.run.settings.max_width);
    let mut marks = label.text[label.name.len()..].to_owned();
    for (count, mark) in [(row.stats.unwound, "unwound"), (row.stats.unfinished, "unfinished")] {
        if count > 0 {
            write!(marks, " [{count} {mark}]").ok();
        }
    }
    let start = cell.len();
    profile.decoration(row, (widest / 4).max(1), cell);
    let room =
        (widest as usize).saturating_sub(cell.len() - start + marks.len()).max(SHORTEST_NAME);
    let name = printable(&label.name);
    if name.len() > room && name.chars().count() > room {
        cell.extend(name.chars().take(room - 3).chain("...".chars()));
    } else {
        cell.push_str(&name);
    }
    cell.push_str(&marks);
}

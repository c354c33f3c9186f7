//! The job profile as text. The tables of a fixed size come first.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::digest::{FIGURES, FUNCTION_FIGURES, MESSAGES_SENT, MPI_PERCENT, Quantity};
use super::matrix::Matrix;
use super::spread::Spread;
use super::summary::Summary;
use crate::labels::Label;
use crate::profile::number::Notation;
use crate::profile::unit::Unit;
use crate::tree::Volume;
use crate::wording::{counted, printable, ranges, size};

/// However small `MAX_WIDTH` is, this much of a name stays.
const SHORTEST_NAME: usize = 8;
/// The table of the ranks has the first so many of their figures.
const FIGURES_OF_A_RANK: usize = 7;

type Cells = Vec<String>;

/// The job in a few words.
pub fn headline(summary: &Summary) -> String {
    let (ranks, share) =
        (counted(summary.ranks.len() as u64, "rank"), summary.figures[MPI_PERCENT]);
    if share.sum == 0.0 {
        return ranks;
    }
    format!("{ranks}, {:.1}% to {:.1}% of their time in MPI", share.min.0, share.max.0)
}

pub fn write(summary: &Summary, unit: &Unit, out: &mut impl Write) -> io::Result<()> {
    let hosts: BTreeSet<_> = summary.ranks.iter().map(|rank| rank.host).collect();
    let ranks = counted(summary.ranks.len() as u64, "rank");
    writeln!(out, "Job profile of {}", printable(&summary.command))?;
    writeln!(
        out,
        "{ranks} on {}. Times are in {}.",
        counted(hosts.len() as u64, "host"),
        unit.name
    )?;
    for note in summary.all_notes() {
        writeln!(out, "{}", printable(&note))?;
    }
    let text = Text { summary, unit };
    text.over_ranks(out)?;
    if summary.figures[MESSAGES_SENT].sum > 0.0 {
        messages(&summary.matrix, out)?;
    }
    text.functions(out)?;
    text.each_rank(out)
}

struct Text<'a> {
    summary: &'a Summary<'a>,
    unit: &'a Unit,
}

impl Text<'_> {
    fn over_ranks(&self, out: &mut impl Write) -> io::Result<()> {
        let figures = FIGURES.iter().zip(&self.summary.figures).filter(|(_, it)| it.sum > 0.0);
        let rows = figures.map(|(&(_, words, quantity), spread)| {
            let [min, mean, max, max_rank] = self.spread(spread, quantity);
            let min_rank = self.summary.rank_at(spread.min.1).to_string();
            vec![min, min_rank, mean, max, max_rank, words.into()]
        });
        let headings = ["min", "at rank", "mean", "max", "at rank", ""].map(String::from);
        table("OVER THE RANKS", headings.into(), rows, out)
    }

    fn functions(&self, out: &mut impl Write) -> io::Result<()> {
        // Self time comes first, for it gives the order.
        let mut headings = Vec::new();
        for (_, word, _) in FUNCTION_FIGURES.iter().rev() {
            headings.extend([format!("{word} min"), "mean".into(), "max".into(), "at rank".into()]);
        }
        headings.extend(["ranks", "function"].map(String::from));
        let rows = self.summary.functions().map(|(label, function)| {
            let figures = FUNCTION_FIGURES.iter().zip(&function.figures).rev();
            let cells = figures.flat_map(|(&(.., quantity), spread)| self.spread(spread, quantity));
            cells.chain([function.ranks.to_string(), self.name(label)]).collect()
        });
        table("FUNCTIONS, BY MEAN SELF TIME", headings, rows, out)
    }

    fn each_rank(&self, out: &mut impl Write) -> io::Result<()> {
        let shown = &FIGURES[..FIGURES_OF_A_RANK];
        let headings = ["rank"].into_iter().chain(shown.iter().map(|it| it.1)).chain(["host"]);
        let rows = self.summary.ranks.iter().map(|rank| {
            let figures =
                shown.iter().zip(rank.figures).map(|(it, value)| self.number(value, it.2));
            let host = printable(rank.host).into();
            [rank.number.to_string()].into_iter().chain(figures).chain([host]).collect()
        });
        table("EACH RANK", headings.map(String::from).collect(), rows, out)
    }

    /// The least, the mean, the most, and the rank that has the most.
    fn spread(&self, spread: &Spread, quantity: Quantity) -> [String; 4] {
        let mean = match quantity {
            Quantity::Count => Notation::new(1, false).text(spread.mean()),
            _ => self.number(spread.mean(), quantity),
        };
        let [min, max] = [spread.min.0, spread.max.0].map(|value| self.number(value, quantity));
        [min, mean, max, self.summary.rank_at(spread.max.1).to_string()]
    }

    fn number(&self, value: f64, quantity: Quantity) -> String {
        match quantity {
            Quantity::Time => {
                let text = self.unit.notation.text(value / self.unit.size as f64);
                " ".repeat(self.unit.width.saturating_sub(text.len())) + &text
            }
            Quantity::Percent => Notation::new(1, false).text(value),
            Quantity::Count => (value as u64).to_string(),
        }
    }

    /// One that is too wide loses its end, but never its mark.
    fn name(&self, label: &Label) -> String {
        let (name, mark) = (printable(&label.name), &label.text[label.name.len()..]);
        let mark = if label.is_of_a_device { " [device]" } else { mark };
        let widest = self.summary.job.settings.max_width as usize;
        let room = widest.saturating_sub(mark.len()).max(SHORTEST_NAME);
        if name.chars().nth(room).is_none() {
            return name.into_owned() + mark;
        }
        name.chars().take(room - "...".len()).collect::<String>() + "..." + mark
    }
}

fn messages(matrix: &Matrix, out: &mut impl Write) -> io::Result<()> {
    let blocks: Cells =
        (0..matrix.grid.len()).map(|block| ranges(matrix.ranks_of(block))).collect();
    let mut grid = |title: &str, show: fn(&Volume) -> String| {
        let cell = |volume: &Volume| if volume.count == 0 { ".".into() } else { show(volume) };
        let line =
            |first: &str, cells: Cells| [vec![first.into()], cells, vec![String::new()]].concat();
        let rows = blocks.iter().zip(&matrix.grid);
        let rows = rows.map(|(senders, row)| line(senders, row.iter().map(cell).collect()));
        table(title, line("from\\to", blocks.clone()), rows, out)
    };
    grid("MESSAGES", |volume| volume.count.to_string())?;
    grid("BYTES IN MESSAGES", |volume| size(volume.bytes))?;
    if let Volume { count: count @ 1.., bytes } = matrix.elsewhere {
        let (count, bytes) = (counted(count, "message"), size(bytes));
        writeln!(
            out,
            "To another job, or on a communicator that is not known: {count} with {bytes}."
        )?;
    }
    if matrix.ranks_in_a_block == 1 {
        return Ok(());
    }
    let rows = matrix.heaviest.iter().map(|&(from, to, Volume { count, bytes })| {
        let cells = [from.into(), to.into(), count, bytes].map(|number| number.to_string());
        cells.into_iter().chain([String::new()]).collect()
    });
    let title = format!("THE HEAVIEST OF {}", counted(matrix.pairs, "pair").to_uppercase());
    table(&title, ["from", "to", "messages", "bytes", ""].map(String::from).into(), rows, out)
}

/// Every column is flush right but the last, which may be of any length.
fn table(
    title: &str,
    headings: Cells,
    rows: impl Iterator<Item = Cells>,
    out: &mut impl Write,
) -> io::Result<()> {
    let rows: Vec<Cells> = [headings].into_iter().chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len() - 1).map(widest).collect();
    writeln!(out, "\n{title}")?;
    let mut line = Vec::new();
    for row in &rows {
        line.clear();
        for (cell, width) in row.iter().zip(widths.iter().chain([&0])) {
            line.resize(line.len() + 2 + width.saturating_sub(cell.len()), b' ');
            line.extend_from_slice(cell.as_bytes());
        }
        out.write_all(line.trim_ascii_end())?;
        out.write_all(b"\n")?;
    }
    Ok(())
}

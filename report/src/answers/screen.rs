//! An answer as text.

use std::io::{self, Write};

use super::figures::Figures;
use super::findings::Findings;
use super::table::Table;
use crate::critical::paragraph;
use crate::overview::{Event, Source};
use crate::wording::{counted, duration, printable};

/// JSON has all.
const MOST_NOTES: usize = 8;

pub fn write(
    findings: &Findings,
    source: Source,
    figures: Option<&Figures>,
    table: &Table,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "{}\n{}\n", headline(findings), origin(findings, source))?;
    match table.rows.is_empty() {
        true => writeln!(out, "  No function to show.")?,
        false => table.write_text(out)?,
    }
    let figures = figures.into_iter().flat_map(|figures| &figures.0);
    for (place, (title, text)) in
        figures.filter_map(|it| Some((it.title, it.text.as_ref()?))).enumerate()
    {
        writeln!(out, "{}{title:<14} {}", if place == 0 { "\n" } else { "" }, printable(text))?;
    }
    write_notes(&findings.notes, out)
}

pub fn headline(findings: &Findings) -> String {
    let (title, folder) = (findings.overview.title(), findings.folder.display());
    let time = duration(findings.run_ns());
    let threads = match findings.threads() {
        0 => String::new(),
        threads => format!(" on {}", counted(threads, "thread")),
    };
    printable(&format!("{title}: {time}{threads}, in {folder}")).into_owned()
}

fn origin(findings: &Findings, source: Source) -> String {
    let has_samples = findings.overview.events().count(Event::Sample) > 0;
    let origin = match source {
        Source::Calls if has_samples => "Real time of recorded calls (see also --source samples)",
        Source::Calls => "Real time of recorded calls",
        Source::Samples if findings.overview.samples_real_time() => "Real time, from samples",
        Source::Samples => "CPU time, from samples",
        Source::Devices => return "Time on the devices".into(),
    };
    format!("{origin}{}", if findings.threads() > 1 { ", summed over all threads" } else { "" })
}

pub fn write_notes(notes: &[String], out: &mut impl Write) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out)?;
    }
    for note in notes.iter().take(MOST_NOTES) {
        paragraph(out, &format!("Note: {}", printable(note)))?;
    }
    match notes.len().saturating_sub(MOST_NOTES) {
        0 => Ok(()),
        more => writeln!(out, "--format json has {}.", counted(more as u64, "more note")),
    }
}

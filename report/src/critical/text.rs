//! `critical-trace.txt`: what to make faster, what not to, and who waited for it.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use super::path::{CriticalPath, Function, WaitPlace};
use crate::wording::{counted, duration, printable};

const MOST_FUNCTIONS: usize = 30;
const MOST_OFF_THE_PATH: usize = 10;
const MOST_STRANDS: usize = 12;
const MOST_PLACES: usize = 5;
const MOST_CAUSES: usize = 3;
/// A function that is off the path, or a cause of a wait, is shown from one part in so many.
const LEAST_PART: u64 = 100;
const WIDTH: usize = 100;

pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn write(path: &CriticalPath, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Critical path of {}: {}\n", printable(&path.title), duration(path.length_ns))?;
    paragraph(out, "The run cannot end sooner unless something on this path gets shorter.")?;
    for note in &path.notes {
        writeln!(out)?;
        paragraph(out, &format!("Note: {}", printable(note)))?;
    }
    functions(path, out)?;
    strands(path, out)?;
    waits(path, out)
}

pub fn paragraph(out: &mut impl Write, text: &str) -> io::Result<()> {
    let mut column = 0;
    for word in text.split(' ') {
        let is_full = column + word.len() >= WIDTH;
        let space = if column == 0 {
            ""
        } else if is_full {
            "\n"
        } else {
            " "
        };
        column = if is_full { 0 } else { column + space.len() } + word.len();
        write!(out, "{space}{word}")?;
    }
    writeln!(out)
}

fn functions(path: &CriticalPath, out: &mut impl Write) -> io::Result<()> {
    let on_path = path.functions.iter().filter(|function| function.on_path_ns > 0).count();
    let (shown, others) = path.functions.split_at(on_path.min(MOST_FUNCTIONS));
    writeln!(out, "\nON THE PATH: self time there, and in total on all threads and devices\n")?;
    table(path, shown.iter(), out)?;
    if on_path > shown.len() {
        let ns = others.iter().map(|function| function.on_path_ns).sum();
        let (share, more) = (share(ns, path.length_ns), (on_path - shown.len()) as u64);
        writeln!(out, "{:>10} {share:>7} {:>10}  {}", duration(ns), "", counted(more, "other"))?;
    }
    let is_large = |it: &&Function| !it.is_wrapped && it.total_ns > path.length_ns / LEAST_PART;
    let mut large = Vec::from_iter(others.iter().filter(is_large));
    large.sort_by_key(|function| Reverse(function.total_ns));
    if !large.is_empty() {
        writeln!(out, "\nOFF THE PATH: making these faster gains little or nothing\n")?;
        table(path, large.into_iter().take(MOST_OFF_THE_PATH), out)?;
    }
    Ok(())
}

fn table<'a>(
    path: &CriticalPath,
    functions: impl Iterator<Item = &'a Function>,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "{:>10} {:>7} {:>10}  function", "on path", "share", "total")?;
    for it in functions {
        let [on_path, total] = [it.on_path_ns, it.total_ns].map(duration);
        let mut name = format!("{}{}", it.name, if it.is_muted { " [muted]" } else { "" });
        if let Some(file) =
            Path::new(&it.file).file_name().filter(|_| it.line > 0 && !it.is_wrapped)
        {
            name += &format!("  ({}:{})", file.display(), it.line);
        }
        let share = share(it.on_path_ns, path.length_ns);
        writeln!(out, "{on_path:>10} {share:>7} {total:>10}  {}", printable(&name))?;
    }
    Ok(())
}

fn strands(path: &CriticalPath, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\nWHERE IT RUNS: it changes place {}\n", counted(path.switches, "time"))?;
    let mut row = |ns, name: &str| {
        writeln!(out, "{:>10} {:>7}  {}", duration(ns), share(ns, path.length_ns), printable(name))
    };
    let (shown, others) = path.strands.split_at(path.strands.len().min(MOST_STRANDS));
    shown.iter().try_for_each(|strand| row(strand.on_path_ns, &strand.name))?;
    match others.len() as u64 {
        0 => Ok(()),
        more => row(others.iter().map(|it| it.on_path_ns).sum(), &counted(more, "other")),
    }
}

fn waits(path: &CriticalPath, out: &mut impl Write) -> io::Result<()> {
    if path.waits.is_empty() {
        return writeln!(out, "\nWAITS: none that the path ended, and none on it");
    }
    writeln!(
        out,
        "\nWAITS for the path or on it: the time of all that waited, and what ran meanwhile"
    )?;
    for waits in &path.waits {
        let (time, count) = (duration(waits.waited_ns), counted(waits.count, "wait"));
        writeln!(out, "\n{}: {time} in {count}", waits.kind.names().1)?;
        waits.places.iter().take(MOST_PLACES).try_for_each(|it| place(it, out))?;
        let shown: u64 = waits.places.iter().take(MOST_PLACES).map(|it| it.waited_ns).sum();
        if shown < waits.waited_ns {
            writeln!(out, "{:>10}  elsewhere", duration(waits.waited_ns - shown))?;
        }
    }
    Ok(())
}

fn place(it: &WaitPlace, out: &mut impl Write) -> io::Result<()> {
    let calls =
        Vec::from_iter([&it.call, &it.caller].into_iter().flatten().map(|it| printable(it)));
    let calls = if calls.is_empty() { "no recorded call".into() } else { calls.join(" in ") };
    writeln!(out, "{:>10}  {calls}, {}", duration(it.waited_ns), counted(it.count, "time"))?;
    let causes = it.causes.iter().filter(|(_, ns)| *ns > it.path_ns / LEAST_PART).take(MOST_CAUSES);
    for (position, (name, ns)) in causes.enumerate() {
        let lead = if position == 0 { "caused by" } else { "" };
        writeln!(out, "{:14}{lead:9} {:>6} {}", "", share(*ns, it.path_ns), printable(name))?;
    }
    Ok(())
}

//! A report as a text table.

use std::io::{self, Write};

use rocprof_sys_symbols::printable;

use super::record::Record;

const WIDEST_NAME: usize = 80;
const NUMBER_HEADINGS: [&str; 6] =
    ["StartAddress", "AddressRange", "#Instructions", "Ratio", "Linkage", "Visibility"];
const NUMBER_WIDTHS: [usize; 6] = [14, 14, 14, 6, 7, 10];
const NAME_HEADINGS: [&str; 3] = ["Module", "Function", "FunctionSignature"];

pub fn write(file: &mut dyn Write, records: &[&Record]) -> io::Result<()> {
    let headings = (NUMBER_HEADINGS.map(String::from), NAME_HEADINGS.map(String::from));
    let rows: Vec<_> = [headings].into_iter().chain(records.iter().map(|it| cells(it))).collect();
    let [module_width, name_width] = [0, 1].map(|column| {
        rows.iter().map(|(_, names)| names[column].chars().count()).max().unwrap_or(0)
    });
    for (numbers, [module, name, label]) in &rows {
        for (cell, width) in numbers.iter().zip(NUMBER_WIDTHS) {
            write!(file, "{cell:>width$} ")?;
        }
        writeln!(file, " {module:module_width$}  {name:name_width$}  {label}")?;
    }
    Ok(())
}

fn cells(record: &Record) -> ([String; 6], [String; 3]) {
    let numbers = [
        format!("{:#x}", record.address),
        record.size.to_string(),
        record.instruction_count.to_string(),
        format!("{:.2}", record.size as f64 / record.instruction_count.max(1) as f64),
        record.linkage.name().to_owned(),
        record.visibility.name().to_owned(),
    ];
    (numbers, [&record.module, &record.name, &record.label].map(|name| shortened(name)))
}

fn shortened(name: &str) -> String {
    let name = printable(name);
    match name.chars().nth(WIDEST_NAME) {
        Some(_) => name.chars().take(WIDEST_NAME - 3).chain("...".chars()).collect(),
        None => name.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::shortened;

    #[test]
    fn names_are_cut_between_characters_and_stay_on_one_line() {
        assert_eq!(shortened(&"é".repeat(80)), "é".repeat(80));
        assert_eq!(shortened(&"é".repeat(81)), "é".repeat(77) + "...");
        assert_eq!(shortened("a\nb\x1b[2J"), r"a\nb\u{1b}[2J");
    }
}

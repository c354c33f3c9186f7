//! Rows of functions, as text, CSV or JSON. `docs/report.md` describes the last two.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::labels::Label;
use crate::wording::{counted, duration, grouped, printable, say};

const VERSION: u32 = 1;
/// Each row ends with these, from its label.
const LABEL_KEYS: [&str; 5] = ["name", "category", "file", "line", "muted"];
/// In a text, longer names are cut.
const LONGEST_NAME: usize = 160;

/// How a text shows a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Count,
    Nanoseconds,
    Percent,
}

pub struct Column {
    pub key: &'static str,
    /// Its title in a text, if that has it.
    pub title: Option<&'static str>,
    pub unit: Unit,
    /// Whether a text shows the sign of a gain.
    pub is_change: bool,
}

impl Column {
    pub fn shown(key: &'static str, title: &'static str, unit: Unit) -> Self {
        Self { key, title: Some(title), unit, is_change: false }
    }

    pub fn hidden(key: &'static str) -> Self {
        Self { key, title: None, unit: Unit::Count, is_change: false }
    }

    fn text(&self, value: &Value) -> String {
        let Some(number) = value.as_f64() else { return "-".into() };
        let sign = match number {
            ..0.0 => "-",
            _ if self.is_change && number > 0.0 => "+",
            _ => "",
        };
        let whole = value.as_i64().map_or(number.abs() as u64, i64::unsigned_abs);
        match self.unit {
            Unit::Count => format!("{sign}{}", grouped(whole)),
            Unit::Nanoseconds => format!("{sign}{}", duration(whole)),
            Unit::Percent => format!("{sign}{:.1}%", number.abs()),
        }
    }
}

pub struct Row<'a> {
    /// One for each column.
    pub values: Vec<Value>,
    pub label: &'a Label,
    /// What ends its line in a text.
    pub text: String,
}

pub struct Table<'a> {
    /// The key of its rows in JSON.
    pub key: &'static str,
    pub columns: Vec<Column>,
    /// The title over the ends of the lines.
    pub subject: &'static str,
    pub rows: Vec<Row<'a>>,
    /// How many more rows there would be without a limit.
    pub left_out: usize,
}

/// To three decimals; null if there is no whole.
pub fn percent(part: f64, whole: f64) -> Value {
    json!((whole > 0.0).then(|| (part / whole * 1e5).round() / 1e3))
}

impl Table<'_> {
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let mut lines = vec![String::new(); self.rows.len() + 1];
        for (place, column) in self.columns.iter().enumerate() {
            let Some(title) = column.title else { continue };
            let cells = self.rows.iter().map(|row| column.text(&row.values[place]));
            let cells = Vec::from_iter([title.to_owned()].into_iter().chain(cells));
            let width = cells.iter().map(String::len).max().unwrap_or(0) + 2;
            lines
                .iter_mut()
                .zip(cells)
                .for_each(|(line, cell)| *line += &format!("{cell:>width$}"));
        }
        let ends = [self.subject].into_iter().chain(self.rows.iter().map(|row| row.text.as_str()));
        for (line, end) in lines.iter().zip(ends) {
            match end.char_indices().nth(LONGEST_NAME) {
                Some((cut, _)) => writeln!(out, "{line}  {}...", printable(&end[..cut]))?,
                None => writeln!(out, "{line}  {}", printable(end))?,
            }
        }
        match self.left_out {
            0 => Ok(()),
            more => writeln!(out, "  and {} (--top 0 shows all)", counted(more as u64, "more row")),
        }
    }

    fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|column| column.key).chain(LABEL_KEYS)
    }

    /// The notes have no place in it, and go to stderr.
    pub fn write_csv(&self, notes: &[String], out: &mut impl Write) -> io::Result<()> {
        say(notes);
        writeln!(out, "version,{}", Vec::from_iter(self.keys()).join(","))?;
        for row in &self.rows {
            let cells = Vec::from_iter(row.all_values().map(csv_cell));
            writeln!(out, "{VERSION},{}", cells.join(","))?;
        }
        Ok(())
    }

    pub fn write_json(
        &self,
        fields: Vec<(&str, Value)>,
        notes: &[String],
        out: &mut impl Write,
    ) -> io::Result<()> {
        write!(out, "{{\"version\":{VERSION}")?;
        let last = [("notes", json!(notes)), ("rows_left_out", json!(self.left_out))];
        for (key, value) in fields.into_iter().chain(last) {
            write!(out, ",\n\"{key}\":{}", json_text(&value))?;
        }
        write!(out, ",\n\"{}\":[", self.key)?;
        for (place, row) in self.rows.iter().enumerate() {
            let object = Value::from_iter(self.keys().zip(row.all_values()));
            write!(out, "{}\n{}", if place == 0 { "" } else { "," }, json_text(&object))?;
        }
        writeln!(out, "]}}")
    }
}

impl Row<'_> {
    fn all_values(&self) -> impl Iterator<Item = Value> {
        let Label { name, category, file, line, muted, .. } = self.label;
        let file = Some(file).filter(|file| !file.is_empty());
        let line = Some(line).filter(|&&line| line > 0);
        let own =
            [json!(name), json!(category), json!(file), json!(line), json!(!muted.is_empty())];
        self.values.iter().cloned().chain(own)
    }
}

fn csv_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => {
            // A spreadsheet would take it for a formula, even in quotes.
            let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
            let mark = if is_formula { "'" } else { "" };
            format!("\"{mark}{}\"", printable(&text).replace('"', "\"\""))
        }
        value => value.to_string(),
    }
}

/// JSON lets the control characters from 0x7f on stand as they are, and a terminal obeys them.
fn json_text(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        match character.is_control() {
            true => text += &format!("\\u{:04x}", u32::from(character)),
            false => text.push(character),
        }
    }
    text
}

//! A table as ruled text, Markdown or CSV.

/// No column is squeezed below this.
const NARROWEST: usize = 12;

pub(super) enum Style {
    Ruled { widest_column: usize, widest_line: usize },
    Markdown,
    Csv { separator: String },
}

pub(super) struct Table {
    pub headers: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn render(&self, style: &Style) -> String {
        match style {
            Style::Ruled { widest_column, widest_line } => self.ruled(*widest_column, *widest_line),
            Style::Markdown => {
                let line = |cells: &Vec<String>| {
                    let cells: Vec<_> = cells
                        .iter()
                        .map(|cell| cell.replace('|', "\\|").replace('\n', " "))
                        .collect();
                    format!("| {} |\n", cells.join(" | "))
                };
                let rows: String = self.rows.iter().map(line).collect();
                format!("{}{}|\n{rows}", line(&self.headers), "|---".repeat(self.headers.len()))
            }
            Style::Csv { separator } => {
                let quoted = |cell: &String| match cell.contains(separator.as_str())
                    || cell.contains(['"', '\n', '\r'])
                {
                    true => format!("\"{}\"", cell.replace('"', "\"\"")),
                    false => cell.clone(),
                };
                self.lines()
                    .map(|cells| {
                        cells.iter().map(quoted).collect::<Vec<_>>().join(separator) + "\n"
                    })
                    .collect()
            }
        }
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        [&self.headers].into_iter().chain(&self.rows)
    }

    fn ruled(&self, widest_column: usize, widest_line: usize) -> String {
        let natural = |column: usize| {
            self.lines().map(|cells| cells[column].chars().count()).max().unwrap_or(0)
        };
        let mut widths: Vec<_> =
            (0..self.headers.len()).map(|column| natural(column).min(widest_column)).collect();
        // The first column has the names, which people copy and search for.
        while widths.iter().map(|width| width + 3).sum::<usize>() >= widest_line
            && let Some(widest) = widths[1..].iter_mut().max().filter(|width| **width > NARROWEST)
        {
            *widest -= 1;
        }
        let rule =
            widths.iter().map(|width| format!("|{}", "-".repeat(width + 2))).collect::<String>()
                + "|\n";
        let row = |cells: &Vec<String>| {
            let cells: Vec<_> =
                cells.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
            let line = |index: usize| {
                let padded = cells.iter().zip(&widths).map(|(lines, &width)| {
                    format!("| {:width$} ", lines.get(index).map_or("", String::as_str))
                });
                padded.collect::<String>() + "|\n"
            };
            (0..cells.iter().map(Vec::len).max().unwrap_or(1)).map(line).collect::<String>()
        };
        let rows: String = self.rows.iter().map(row).collect();
        format!("{rule}{}{rule}{rows}{rule}", row(&self.headers))
    }
}

/// Breaks at blanks where it can. Gives at least one line.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let letters: Vec<_> = text.chars().collect();
    let (mut lines, mut rest) = (Vec::new(), &letters[..]);
    while rest.len() > width {
        let blank = rest[..=width].iter().rposition(|&letter| letter == ' ');
        lines.push(rest[..blank.unwrap_or(width)].iter().collect());
        rest = &rest[blank.map_or(width, |blank| blank + 1)..];
    }
    lines.push(rest.iter().collect());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Table {
        let cells = |texts: [&str; 2]| texts.map(str::to_owned).to_vec();
        Table {
            headers: cells(["NAME", "TEXT"]),
            rows: vec![cells(["a|b", "one, \"two\" and three"])],
        }
    }

    #[test]
    fn a_ruled_table_wraps_to_the_line() {
        let expected = "\
|------|----------------|
| NAME | TEXT           |
|------|----------------|
| a|b  | one, \"two\" and |
|      | three          |
|------|----------------|
";
        assert_eq!(sample().render(&Style::Ruled { widest_column: 99, widest_line: 25 }), expected);
    }

    #[test]
    fn cells_stay_cells() {
        let csv = sample().render(&Style::Csv { separator: ",".into() });
        assert_eq!(csv, "NAME,TEXT\na|b,\"one, \"\"two\"\" and three\"\n");
        let markdown = sample().render(&Style::Markdown);
        assert_eq!(markdown, "| NAME | TEXT |\n|---|---|\n| a\\|b | one, \"two\" and three |\n");
    }
}

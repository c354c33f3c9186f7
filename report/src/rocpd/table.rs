//! Appends rows to one table, many with each statement. Every value is bound, never spelled in SQL.

use std::rc::Rc;

use rusqlite::types::Assign;
use rusqlite::{Connection, Result, Statement, ToSql};

/// With more, the time for a row falls no further.
const ROWS_AT_ONCE: usize = 64;

#[derive(Clone)]
pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Fixed(&'static str),
    Text(Rc<str>),
}

impl Cell {
    /// For an address or a hash, all of whose bits count.
    pub fn bits(number: u64) -> Self {
        Self::Integer(number.cast_signed())
    }
}

impl From<u64> for Cell {
    /// SQLite's integers have a sign. Only a damaged recording has a time or an id that needs it.
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<u32> for Cell {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

impl From<&'static str> for Cell {
    fn from(text: &'static str) -> Self {
        Self::Fixed(text)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl ToSql for Cell {
    fn to_sql(&self, place: Assign<'_>) -> Result<()> {
        match self {
            Self::Null => rusqlite::types::Null.to_sql(place),
            Self::Integer(number) => number.to_sql(place),
            Self::Real(number) => number.to_sql(place),
            Self::Fixed(text) => text.to_sql(place),
            Self::Text(text) => (**text).to_sql(place),
        }
    }
}

/// Its rows get the ids 1, 2, 3 and so on, unless `id` is one of the columns.
pub struct Table<'a> {
    connection: &'a Connection,
    /// The statement up to its rows, and one of those.
    head: String,
    row: String,
    width: usize,
    full_batch: Option<Statement<'a>>,
    waiting: Vec<Cell>,
    count: u64,
    /// After an error, rows are dropped.
    result: Result<()>,
}

impl<'a> Table<'a> {
    /// Each row gives the `columns`, and has the `constants` besides.
    pub fn new(
        connection: &'a Connection,
        name: &str,
        columns: &str,
        constants: &[(&str, u64)],
    ) -> Self {
        let names = columns.split(' ').chain(constants.iter().map(|(name, _)| *name));
        let names = Vec::from_iter(names.map(|name| format!("\"{name}\""))).join(",");
        let width = columns.split(' ').count();
        let values = constants.iter().map(|(_, value)| value.to_string());
        let values = Vec::from_iter(std::iter::repeat_n("?".into(), width).chain(values));
        Self {
            connection,
            // Without `OR FAIL`, SQLite prepares to undo each statement.
            head: format!("INSERT OR FAIL INTO {name} ({names}) VALUES "),
            row: format!("({})", values.join(",")),
            width,
            full_batch: None,
            waiting: Vec::new(),
            count: 0,
            result: Ok(()),
        }
    }

    /// Gives the row's number.
    #[inline]
    pub fn add<const WIDTH: usize>(&mut self, row: [Cell; WIDTH]) -> u64 {
        debug_assert_eq!(WIDTH, self.width);
        self.add_cells(row)
    }

    /// The same, for a row that is put together from parts.
    #[inline]
    pub fn add_cells(&mut self, row: impl IntoIterator<Item = Cell>) -> u64 {
        self.waiting.extend(row);
        if self.waiting.len() == ROWS_AT_ONCE * self.width {
            self.flush();
        }
        self.count += 1;
        self.count
    }

    pub fn has_failed(&self) -> bool {
        self.result.is_err()
    }

    pub fn finish(mut self) -> Result<()> {
        self.full_batch = None;
        self.flush();
        self.result
    }

    fn flush(&mut self) {
        if self.result.is_ok() && !self.waiting.is_empty() {
            self.result = self.insert();
        }
        self.waiting.clear();
    }

    fn insert(&mut self) -> Result<()> {
        let statement = match &mut self.full_batch {
            Some(statement) => statement,
            none => {
                let rows = vec![&*self.row; self.waiting.len() / self.width].join(",");
                none.insert(self.connection.prepare(&(self.head.clone() + &rows))?)
            }
        };
        for (cell, place) in self.waiting.iter().zip(1usize..) {
            statement.raw_bind_parameter(place, cell)?;
        }
        statement.raw_execute().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_rows_of_any_text_arrives_in_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for count in [0, 1, ROWS_AT_ONCE - 1, ROWS_AT_ONCE, 3 * ROWS_AT_ONCE + 1] {
            let connection = Connection::open_in_memory().unwrap();
            connection
                .execute_batch("CREATE TABLE t (id INTEGER PRIMARY KEY, \"end\" TEXT, k)")
                .unwrap();
            let mut table = Table::new(&connection, "t", "end", &[("k", 7)]);
            let mut add = |_| {
                let letters =
                    (0..random.usize(..9)).map(|_| random.choice(['\'', '"', '?', ')', '1', 'é']));
                let text: String = letters.flatten().collect();
                (table.add([text.clone().into()]) as i64, text, 7)
            };
            let expected: Vec<(i64, String, i64)> = (0..count).map(&mut add).collect();
            table.finish().unwrap();
            let mut query = connection.prepare("SELECT * FROM t").unwrap();
            let rows = query.query_map([], |row| row.try_into()).unwrap();
            assert_eq!(rows.collect::<Result<Vec<(i64, String, i64)>>>().unwrap(), expected);
        }
    }
}

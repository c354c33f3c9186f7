//! A Perfetto trace, as Perfetto's own trace processor sees it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Cell;
use crate::protobuf::{Field, byte_fields, fields};
use crate::trace_processor::TraceProcessor;

/// A loaded trace that answers SQL.
pub struct Trace {
    /// Where it was read from.
    pub file: PathBuf,
    /// Absent after a failure, which leaves the processor in an unknown state.
    processor: RefCell<Option<TraceProcessor>>,
}

impl Trace {
    /// Loads a trace, and asserts that it is whole: the processor counted no error or loss, every
    /// packet is complete, and every slice has its begin and its end.
    #[track_caller]
    pub fn open(file: impl AsRef<Path>) -> Self {
        let file = file.as_ref().to_owned();
        let name = file.display().to_string();
        let bytes = std::fs::read(&file).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(!bytes.is_empty(), "{name} is empty");
        // The processor passes over a cut packet, or an end with no begin, in silence.
        let (begins, ends) = count_begins_and_ends(&bytes);
        assert!(begins == ends, "{name}: {begins} slices begin and {ends} end");

        let mut processor = TraceProcessor::borrow();
        processor.load(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        let trace = Self { file, processor: RefCell::new(Some(processor)) };
        let complaints = trace.query(
            "select name, value from stats where value > 0 and (severity != 'info' or name glob '*error*'
                 or name glob '*skipped*' or name glob '*dropped*' or name glob '*misplaced*')
             union all select 'unfinished slice ' || ifnull(name, ''), count(*) from slice where dur < 0 group by name",
        );
        assert!(complaints.is_empty(), "{name}: the trace processor found {complaints:?}");
        trace
    }

    /// The rows of a query.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<Vec<Cell>> {
        let mut processor = self.processor.take().expect("no earlier query has failed");
        let rows =
            processor.query(sql).unwrap_or_else(|error| panic!("{}: {error}", self.file.display()));
        self.processor.replace(Some(processor));
        rows
    }

    /// The result of a query that gives one integer.
    #[track_caller]
    pub fn integer(&self, sql: &str) -> i64 {
        let cells = self.query(sql).concat();
        assert!(cells.len() == 1, "`{sql}` gave {cells:?}");
        cells[0].integer()
    }

    /// The first column of a query, which must hold strings.
    #[track_caller]
    pub fn texts(&self, sql: &str) -> Vec<String> {
        self.query(sql).iter().map(|row| row[0].text().to_owned()).collect()
    }

    /// How many slices have this name.
    #[track_caller]
    pub fn slices(&self, name: &str) -> u64 {
        self.integer(&format!(
            "select count(*) from slice where name = '{}'",
            name.replace('\'', "''")
        )) as u64
    }

    /// How many slices there are of each name.
    pub fn slices_by_name(&self) -> BTreeMap<String, u64> {
        let rows = self.query("select name, count(*) from slice group by name");
        rows.iter().map(|row| (row[0].text().to_owned(), row[1].integer() as u64)).collect()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if let Some(processor) = self.processor.take() {
            processor.give_back();
        }
    }
}

fn count_begins_and_ends(trace: &[u8]) -> (usize, usize) {
    const PACKET: u64 = 1;
    const TRACK_EVENT: u64 = 11;
    const TYPE: u64 = 9;
    const SLICE_BEGIN: u64 = 1;
    const SLICE_END: u64 = 2;
    let events = byte_fields(trace, PACKET).flat_map(|packet| byte_fields(packet, TRACK_EVENT));
    events.flat_map(fields).fold((0, 0), |(begins, ends), field| match field {
        (TYPE, Field::Number(SLICE_BEGIN)) => (begins + 1, ends),
        (TYPE, Field::Number(SLICE_END)) => (begins, ends + 1),
        _ => (begins, ends),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scratch;
    use crate::protobuf::encode;
    use Field::{Bytes, Number};

    /// One begin (`1`) or end (`2`) a nanosecond, all named `work`.
    fn trace_of(event_types: &[u64]) -> Vec<u8> {
        let track = encode(&[(60, Bytes(&encode(&[(1, Number(7)), (2, Bytes(b"track"))])))]);
        let events = event_types.iter().zip(1..).map(|(&kind, time)| {
            let event = encode(&[(9, Number(kind)), (11, Number(7)), (23, Bytes(b"work"))]);
            encode(&[(8, Number(time)), (10, Number(1)), (11, Bytes(&event))])
        });
        std::iter::once(track)
            .chain(events)
            .flat_map(|packet| encode(&[(1, Bytes(&packet))]))
            .collect()
    }

    #[test]
    fn a_reused_processor_forgets_the_last_trace() {
        let scratch = Scratch::new();
        for slices in [3, 1, 2] {
            let trace = Trace::open(scratch.write("trace", trace_of(&[1, 2].repeat(slices))));
            assert_eq!(trace.slices("work"), slices as u64);
            let row = [Cell::Null, Cell::Integer(-1), Cell::Real(0.5), Cell::Text("a".into())];
            assert_eq!(trace.query("select null, -1, 0.5, 'a'"), [row]);
        }
    }

    #[test]
    fn broken_traces_are_refused() {
        let scratch = Scratch::new();
        let whole = trace_of(&[1, 2]);
        for broken in [
            trace_of(&[1]),
            trace_of(&[1, 2, 2]),
            trace_of(&[2, 1]),
            whole[..whole.len() - 1].to_vec(),
        ] {
            let file = scratch.write("trace", broken);
            assert!(std::panic::catch_unwind(|| Trace::open(&file)).is_err());
        }
    }
}

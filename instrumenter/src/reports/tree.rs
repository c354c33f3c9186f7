//! A report as JSON or XML, which have the same nesting. One function's tree is built at a time.

use std::io::{self, Write};

use rocprof_sys_symbols::printable;
use serde_json::{Map, Value, json};

use super::List;
use super::record::{Details, Record};
use crate::disassembly::CATEGORIES;

pub fn write_json(file: &mut dyn Write, list: List, records: &[&Record]) -> io::Result<()> {
    let list = list.name();
    write!(file, r#"{{"rocprofsys": {{"{list}_module_functions": {{"module_functions": ["#)?;
    for (index, function) in functions(records).enumerate() {
        write!(file, "{}\n{function}", if index == 0 { "" } else { "," })?;
    }
    writeln!(file, "\n]}}}}}}")
}

pub fn write_xml(file: &mut dyn Write, list: List, records: &[&Record]) -> io::Result<()> {
    let list = list.name();
    writeln!(file, r#"<?xml version="1.0" encoding="utf-8"?>"#)?;
    writeln!(file, "<timemory_xml><rocprofsys><{list}_module_functions><module_functions>")?;
    for (index, function) in functions(records).enumerate() {
        write_element(file, &format!("value{index}"), &function)?;
        writeln!(file)?;
    }
    writeln!(file, "</module_functions></{list}_module_functions></rocprofsys></timemory_xml>")
}

fn write_element(file: &mut dyn Write, name: &str, value: &Value) -> io::Result<()> {
    write!(file, "<{name}>")?;
    match value {
        Value::Object(fields) => {
            fields.iter().try_for_each(|(name, value)| write_element(file, name, value))?
        }
        Value::Array(items) => (items.iter().zip(0..))
            .try_for_each(|(item, index)| write_element(file, &format!("value{index}"), item))?,
        Value::String(text) => {
            let text = printable(text).replace('&', "&amp;").replace('<', "&lt;");
            file.write_all(text.replace('>', "&gt;").as_bytes())?
        }
        other => write!(file, "{other}")?,
    }
    write!(file, "</{name}>")
}

fn functions(records: &[&Record]) -> impl Iterator<Item = Value> {
    records.iter().filter_map(|record| Some(function(record, record.details.as_ref()?)))
}

fn function(record: &Record, details: &Details) -> Value {
    let place = details.place.as_ref();
    let (line, column) = place.map_or((0, 0), |place| (place.line, place.column));
    let heuristics = details.heuristics.iter().map(|&(name, holds)| (name.into(), holds.into()));
    let breakdown =
        CATEGORIES.into_iter().zip(details.breakdown).map(|(name, n)| (name.into(), n.into()));
    let mut function = json!({
        "start_address": format!("{:#x}", record.address),
        "address_range": record.size,
        "num_instructions": record.instruction_count,
        "module": record.module,
        "function": record.name,
        "signature": {
            "loop": false,
            "info_beg": place.is_some(),
            "info_end": false,
            "row": {"first": line, "second": 0},
            "col": {"first": column, "second": 0},
            "return": details.signature.return_type,
            "name": record.name,
            "params": details.signature.parameters,
            "file": place.map_or("", |place| &place.file),
            "signature": record.label,
        },
        "linkage": record.linkage.name(),
        "visibility": record.visibility.name(),
        "num_basic_blocks": details.block_count,
        "num_outer_loops": details.loop_count,
        "explanation": details.explanation,
        "heuristics": Map::from_iter(heuristics),
        "instruction_breakdown": Map::from_iter(breakdown),
    });
    if let Some(instructions) = &details.instructions {
        function["instructions"] = json!(instructions);
    }
    function
}

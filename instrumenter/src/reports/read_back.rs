//! `--load-instr`: the functions in a JSON or XML report.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::failure::{Failure, Result};

const LARGEST_REPORT_MIB: u64 = 256;
/// The XML parser recurses; a report nests 8 deep.
const DEEPEST_XML: usize = 64;

pub fn function_names(path: &Path) -> Result<Vec<String>> {
    read(path).map_err(|cause| {
        Failure::File(format!(
            "--load-instr '{}' {cause}; name a report that --simulate wrote, such as \
             instrumented.json",
            path.display()
        ))
    })
}

fn read(path: &Path) -> std::result::Result<Vec<String>, String> {
    let unreadable = |cause| format!("cannot be read: {cause}");
    let file = fs::metadata(path).map_err(unreadable)?;
    if !file.is_file() || file.len() > LARGEST_REPORT_MIB << 20 {
        return Err(format!("is not a regular file of at most {LARGEST_REPORT_MIB} MiB"));
    }
    let text = fs::read_to_string(path).map_err(unreadable)?;
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let names = if text.starts_with('<') { in_xml(text)? } else { in_json(text)? };
    if names.is_empty() { Err("lists no function".into()) } else { Ok(names) }
}

fn in_json(text: &str) -> std::result::Result<Vec<String>, String> {
    let root: Value =
        serde_json::from_str(text).map_err(|cause| format!("is not JSON: {cause}"))?;
    let lists = root["rocprofsys"].as_object().into_iter().flat_map(|lists| lists.values());
    let functions = lists.filter_map(|list| list["module_functions"].as_array()).flatten();
    Ok(functions.filter_map(|function| function["function"].as_str()).map(String::from).collect())
}

fn in_xml(text: &str) -> std::result::Result<Vec<String>, String> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).filter(|tag| !tag.starts_with(['?', '!'])) {
        let is_empty = tag.split_once('>').is_some_and(|(tag, _)| tag.ends_with('/'));
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!is_empty)
        };
        if depth > DEEPEST_XML {
            return Err(format!("nests more than {DEEPEST_XML} deep"));
        }
    }
    let document =
        roxmltree::Document::parse(text).map_err(|cause| format!("is not XML: {cause}"))?;
    let functions = document.descendants().filter(|node| node.has_tag_name("function"));
    Ok(functions.filter_map(|node| node.text()).map(String::from).collect())
}

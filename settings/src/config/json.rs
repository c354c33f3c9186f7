//! The JSON format: `{"rocprofiler-systems": {"settings": {"NAME": {"value": ...}}}}`.
//!
//! The levels around the names may be left out or have `metadata` among them, and so may `value`.

use serde_json::{Map, Value};

use super::Entry;

/// The keys that lead to the settings, outermost first.
pub(super) const LEVELS: &[&str] =
    &["rocprofiler-systems", "rocprof-sys", "rocprofsys", "omnitrace", "metadata", "settings"];

/// What upstream writes among the settings.
pub(super) const NOT_SETTINGS: &[&str] = &["cereal_class_version", "command_line", "environment"];

pub(super) fn entries(content: &str, file: &str) -> Result<Vec<Entry>, String> {
    let root: Map<String, Value> =
        serde_json::from_str(content).map_err(|cause| format!("it is not valid JSON: {cause}"))?;
    let settings = LEVELS
        .iter()
        .fold(&root, |outer, &level| outer.get(level).and_then(Value::as_object).unwrap_or(outer));
    let entry = |(name, value): (&String, &Value)| {
        let text = text_of(value.get("value").unwrap_or(value));
        let text = text.ok_or_else(|| format!("{name} has no \"value\""))?;
        Ok(Entry::new(name, &text, file))
    };
    settings.iter().filter(|(name, _)| !NOT_SETTINGS.contains(&name.as_str())).map(entry).collect()
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        // Tools that know only doubles write 3 as 3.0.
        Value::Number(number) if number.is_f64() => {
            number.as_f64().map(|number| number.to_string())
        }
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(items) => {
            Some(items.iter().map(text_of).collect::<Option<Vec<_>>>()?.join(","))
        }
        Value::Object(_) => None,
    }
}

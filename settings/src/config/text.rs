//! The text format: `NAME = value`, comments and variables.

use crate::Environment;

/// Variables can double a value's length on every line.
const LONGEST_VALUE: usize = 64 << 10;

/// The `$NAME` and `$env:NAME` of config files. The first definition of each wins.
pub(super) struct Variables<'a> {
    environment: &'a Environment,
    defined: Vec<(String, String)>,
}

impl<'a> Variables<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, defined: Vec::new() }
    }

    fn get(&self, name: &str) -> Result<&str, String> {
        let defined = self.defined.iter().find(|(other, _)| other == name);
        let defined = defined.map(|(_, value)| value.as_str());
        match name.strip_prefix("env:") {
            Some(name) => Ok(self.environment.get(name).or(defined).unwrap_or_default()),
            None => defined.ok_or_else(|| {
                format!("${name} is not defined; for an environment variable, write $env:{name}")
            }),
        }
    }

    fn substitute(&self, text: &str) -> Result<String, String> {
        let mut pieces = text.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match reference(piece) {
                Some((name, rest)) => result.extend([self.get(name)?, rest]),
                None => result.extend(["$", piece]),
            }
            if result.len() > LONGEST_VALUE {
                return Err(format!("the value is longer than {} KiB", LONGEST_VALUE >> 10));
            }
        }
        Ok(result)
    }
}

/// The name of the variable in the text after a `$`, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let start = if text.starts_with("env:") { "env:".len() } else { 0 };
    let length =
        text[start..].bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count();
    let is_placeholder = text.starts_with("env{") || text.starts_with("cfg{");
    (length > 0 && !is_placeholder).then(|| text.split_at(start + length))
}

/// The name and the value that a line sets, if it sets one.
pub(super) fn parse_line(
    line: &str,
    variables: &mut Variables,
) -> Result<Option<(String, String)>, String> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // People paste these lines from their job scripts.
    let line = line.strip_prefix("export ").map_or(line, str::trim_start);
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let (key, rest) =
        line.split_at(line.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(line.len()));
    let rest = match rest.trim_start().strip_prefix('=') {
        Some(after) if !key.is_empty() => after,
        None if !without_comment(rest).is_empty() => rest,
        _ => return Err(format!("expected NAME = value, not '{}'", line.escape_debug())),
    };
    let value = variables.substitute(unquoted(rest)?)?;
    let Some(name) = key.strip_prefix('$') else {
        return Ok(Some((key.trim_end_matches(':').to_owned(), value)));
    };
    let name = name.trim_start_matches('{').trim_end_matches('}');
    variables.defined.push((name.to_owned(), value.clone()));
    // We never change the program's environment, but a setting that is exported is meant to count.
    let setting = name.strip_prefix("env:").filter(|name| name.starts_with(crate::PREFIX));
    Ok(setting.map(|name| (name.to_owned(), value)))
}

/// The value without its comment, and without quotes that enclose all of it.
fn unquoted(text: &str) -> Result<&str, String> {
    let trimmed = text.trim_start();
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let Some((open, close)) = quotes.into_iter().find(|&(open, _)| trimmed.starts_with(open))
    else {
        return Ok(without_comment(text));
    };
    match trimmed[open.len_utf8()..].split_once(close) {
        Some((inside, after)) if without_comment(after).is_empty() => Ok(inside),
        Some(_) => Ok(without_comment(text)),
        None => Err(format!("the quote {open} is not closed")),
    }
}

/// A comment starts at a `#` after a blank.
fn without_comment(text: &str) -> &str {
    let mut signs = text.match_indices('#').map(|(at, _)| at);
    let start = signs.find(|&at| text[..at].ends_with(char::is_whitespace));
    text[..start.unwrap_or(text.len())].trim()
}

//! Config files: from a path to the names and values in it.

mod json;
mod text;
mod xml;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::definition::bare_name;
use crate::{Message, Process, Settings, expand};

const LARGEST_FILE: u64 = 4 << 20;
const DEEPEST_INCLUDE: usize = 8;
const MOST_FILES: usize = 100;

/// A name and its value, not yet looked up.
#[derive(Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub value: String,
    /// Where it stands, for messages.
    pub origin: String,
    /// JSON and XML files are mostly written by tools, and hold settings of other versions.
    pub is_typed_by_hand: bool,
}

impl Entry {
    pub fn new(key: &str, value: &str, origin: &str) -> Self {
        let (key, value, origin) = (key.to_owned(), value.to_owned(), origin.to_owned());
        Self { key, value, origin, is_typed_by_hand: false }
    }
}

/// The entries of these files and of those that they include, in order.
pub(crate) fn read(
    paths: &[PathBuf],
    process: &Process,
    messages: &mut Vec<Message>,
) -> Vec<Entry> {
    let mut reader = Reader {
        process,
        messages,
        entries: Vec::new(),
        variables: text::Variables::new(&process.environment),
        open_files: Vec::new(),
        files_read: 0,
    };
    paths.iter().for_each(|path| reader.read(path));
    reader.entries
}

/// The paths in a value of `CONFIG_FILE`.
pub(crate) fn listed(list: &str, process: &Process) -> Vec<PathBuf> {
    let path = |name: &str| match (name.strip_prefix("~/"), process.environment.get("HOME")) {
        (Some(rest), Some(home)) => Path::new(home).join(rest),
        _ => PathBuf::from(name),
    };
    list.split([':', ';']).map(str::trim).filter(|name| !name.is_empty()).map(path).collect()
}

struct Reader<'a> {
    process: &'a Process,
    messages: &'a mut Vec<Message>,
    entries: Vec<Entry>,
    variables: text::Variables<'a>,
    open_files: Vec<PathBuf>,
    files_read: usize,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path) {
        if let Err(cause) = self.try_read(path) {
            self.messages.push(Message::Error(format!("config file {}: {cause}", path.display())));
        }
    }

    fn try_read(&mut self, path: &Path) -> Result<(), String> {
        let full_path = self.process.directory.join(path);
        let identity = full_path.canonicalize().unwrap_or_else(|_| full_path.clone());
        // A file that was generated while `CONFIG_FILE` named it names itself.
        if self.open_files.contains(&identity) {
            return Ok(());
        }
        self.files_read += 1;
        if self.open_files.len() > DEEPEST_INCLUDE || self.files_read > MOST_FILES {
            return Err(format!(
                "too many includes; the limits are {DEEPEST_INCLUDE} levels and {MOST_FILES} files"
            ));
        }
        let content = load(&full_path)?;
        let name = path.display().to_string();
        self.open_files.push(identity);
        // No setting starts with a bracket, so that tells the format whatever the name.
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let outcome = match (content.trim_start().bytes().next(), extension.to_str()) {
            (Some(b'{'), _) | (_, Some("json")) => {
                json::entries(&content, &name).map(|entries| self.keep(entries))
            }
            (Some(b'<'), _) | (_, Some("xml")) => {
                xml::entries(&content, &name).map(|entries| self.keep(entries))
            }
            _ => {
                self.read_text(&content, path);
                Ok(())
            }
        };
        self.open_files.pop();
        outcome
    }

    /// A run's `metadata.json` names the config files of that run, whose values it already holds.
    fn keep(&mut self, entries: Vec<Entry>) {
        self.entries
            .extend(entries.into_iter().filter(|entry| bare_name(&entry.key) != "CONFIG_FILE"));
    }

    fn read_text(&mut self, content: &str, path: &Path) {
        for (number, line) in (1..).zip(content.replace("\r\n", "\n").split(['\n', '\r'])) {
            let origin = format!("{}:{number}", path.display());
            match text::parse_line(line, &mut self.variables) {
                Ok(None) => {}
                Ok(Some((key, value))) if bare_name(&key) == "CONFIG_FILE" => {
                    self.include(&value, path)
                }
                Ok(Some((key, value))) => {
                    self.entries.push(Entry { key, value, origin, is_typed_by_hand: true });
                }
                Err(cause) => self.messages.push(Message::Error(format!("{origin}: {cause}"))),
            }
        }
    }

    /// A relative name is looked for beside the file that has it, then in the working directory.
    fn include(&mut self, list: &str, including: &Path) {
        for path in listed(&expand(list, self.process, &Settings::default()), self.process) {
            let beside = including.with_file_name("").join(&path);
            self.read(if self.process.directory.join(&beside).exists() { &beside } else { &path });
        }
    }
}

fn load(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read it: {cause}"))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20));
    }
    if bytes.contains(&0) {
        return Err("it is not text in UTF-8; if it is UTF-16, save it as UTF-8".to_owned());
    }
    // A stray byte in a comment does no harm, and one in a value makes that value an error.
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

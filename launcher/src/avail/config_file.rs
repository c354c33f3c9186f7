//! `-G`: the current settings as a config file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use rocprof_sys_settings::{Definition, Group, Kind, Settings, parse_boolean};
use serde_json::{Value, json};

use super::flags::Options;
use crate::failure::{Failure, say};

type Row = (&'static Definition, String);

/// Their defaults follow other settings or the command, so a file that named those would change the run.
#[rustfmt::skip]
const DEPENDENT: &[&str] = &[
    "MODE", "USE_SAMPLING", "USE_PROCESS_SAMPLING", "SAMPLING_CPUS", "USE_AMD_SMI", "AMD_SMI_METRICS",
    "SAMPLING_GPUS", "USE_OMPT", "USE_KOKKOSP", "TIME_OUTPUT", "USE_PID",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
    Xml,
}

impl Format {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "cfg" | "txt" => Some(Self::Text),
            "json" => Some(Self::Json),
            "xml" => Some(Self::Xml),
            _ => None,
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Text => "cfg",
            Self::Json => "json",
            Self::Xml => "xml",
        }
    }

    fn render(self, rows: &[Row], settings: &Settings) -> String {
        let is_open = |it: &Definition| DEPENDENT.contains(&it.name) && !settings.gives(it.name);
        // These say which files to read, and so cannot stand in one.
        let rows = rows.iter().filter(|(setting, _)| {
            setting.group != Group::Config || setting.name == "STRICT_CONFIG"
        });
        let rows = rows.filter(|(setting, _)| self == Self::Text || !is_open(setting));
        match self {
            Self::Text => {
                let entry = |(setting, value): &Row| {
                    let line = format!("{} = {}", setting.variable(), quoted_if_needed(value));
                    let mark = if is_open(setting) { "# " } else { "" };
                    format!("\n# {}\n{mark}{}\n", setting.description, line.trim_end())
                };
                format!(
                    "# Settings for rocprof-sys. Name this file in ROCPROFSYS_CONFIG_FILE.\n\
                     # One that is commented out follows the command and other settings; remove its # to set it.\n{}",
                    rows.map(entry).collect::<String>()
                )
            }
            Self::Json => {
                let entry = |(setting, value): &Row| {
                    (
                        setting.variable(),
                        json!({"description": setting.description, "value": typed(setting.kind, value)}),
                    )
                };
                format!(
                    "{:#}\n",
                    json!({"rocprofiler-systems": {"settings": rows.map(entry).collect::<Value>()}})
                )
            }
            Self::Xml => {
                let entry = |(setting, value): &Row| {
                    let (name, value) = (
                        setting.variable(),
                        value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
                    );
                    format!("      <{name}><value>{value}</value></{name}>\n")
                };
                format!(
                    "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<timemory_xml>\n  <rocprofiler-systems>\n    <settings>\n\
                     {}    </settings>\n  </rocprofiler-systems>\n</timemory_xml>\n",
                    rows.map(entry).collect::<String>()
                )
            }
        }
    }
}

fn quoted_if_needed(value: &str) -> String {
    match value {
        _ if !value.contains('#') && !value.starts_with(['"', '\'']) => value.to_owned(),
        _ if value.contains('"') => format!("'{value}'"),
        _ => format!("\"{value}\""),
    }
}

fn typed(kind: Kind, text: &str) -> Value {
    let value = match kind {
        Kind::Boolean => parse_boolean(text).ok().map(Value::Bool),
        Kind::Integer | Kind::Number => text.parse().ok().map(Value::Number),
        Kind::List | Kind::Text => None,
    };
    value.unwrap_or_else(|| text.into())
}

/// Writes `name` in the format of its extension, and files beside it in the formats of `-F`.
pub(super) fn generate(
    name: &str,
    rows: &[Row],
    settings: &Settings,
    options: &Options,
) -> Result<(), Failure> {
    let named =
        name.rsplit_once('.').and_then(|(stem, extension)| Some((stem, Format::named(extension)?)));
    let stem = named.map_or(name, |(stem, _)| stem);
    let mut files: Vec<_> =
        named.map(|(_, format)| (PathBuf::from(name), format)).into_iter().collect();
    let mut formats: Vec<_> = options.texts("config-format").filter_map(Format::named).collect();
    if files.is_empty() && formats.is_empty() {
        formats.push(Format::Text);
    }
    for format in formats {
        if files.iter().all(|&(_, other)| other != format) {
            files.push((format!("{stem}.{}", format.extension()).into(), format));
        }
    }
    if let Some((path, _)) = files
        .iter()
        .find(|(path, _)| path.exists() && !options.is_on("force") && !user_agrees(path))
    {
        return Err(Failure::other(format!("{} exists; --force replaces it", path.display())));
    }
    for (path, format) in &files {
        super::replace(path, format.render(rows, settings).as_bytes(), 0o666)?;
        say(format_args!("wrote {}", path.display()));
    }
    Ok(())
}

fn user_agrees(path: &Path) -> bool {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        say(format_args!("{} exists. Replace it? [y/N]", path.display()));
        std::io::stdin().read_line(&mut answer).ok();
    }
    parse_boolean(answer.trim()) == Ok(true)
}

#[cfg(test)]
mod tests {
    use rocprof_sys_settings::{Process, TABLE, resolve};

    use super::*;

    #[test]
    fn every_format_reads_back_as_it_was_written_and_without_a_message() {
        let value = |setting: &Definition| match setting.name {
            "OUTPUT_PATH" => "a #1 <b> & \"c\"/%rank%".to_owned(),
            "TRACE_DELAY" => "0.25".to_owned(),
            "TRACE" => "false".to_owned(),
            _ => setting.default.to_owned(),
        };
        let rows: Vec<Row> = TABLE.iter().map(|setting| (setting, value(setting))).collect();
        let (folder, mut given) = (tempfile::tempdir().unwrap(), Settings::default());
        rows.iter().for_each(|(setting, value)| given.set(setting, value).unwrap());
        for format in [Format::Text, Format::Json, Format::Xml] {
            std::fs::write(folder.path().join("config"), format.render(&rows, &given)).unwrap();
            let environment = [("ROCPROFSYS_CONFIG_FILE", "config")].into_iter().collect();
            let resolved = resolve(
                &Process { environment, directory: folder.path().into(), ..Process::default() },
                &[],
            );
            assert_eq!(resolved.messages, []);
            for (setting, value) in
                rows.iter().filter(|(setting, _)| setting.group != Group::Config)
            {
                assert_eq!(
                    resolved.as_given.given_text(setting),
                    Some(value.as_str()),
                    "{}",
                    setting.name
                );
            }
        }
    }
}

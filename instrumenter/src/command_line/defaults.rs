//! The variables that `-M`, `-C` and `--env` embed in the rewritten file.

use std::path::PathBuf;

use rocprof_sys_settings::{Definition, Message, PREFIX, Process, embedded_defaults, resolve};

use super::Mode;
use super::given::{Given, PREFIXES};
use crate::console::Console;
use crate::failure::{Failure, Result};

/// Settings are checked now, where a mistake costs no run. Other variables are the program's own.
pub fn to_embed(
    given: &Given,
    process: &Process,
    mode: Mode,
    console: &Console,
) -> Result<Vec<(String, String)>> {
    let mut settings = match mode {
        Mode::Trace => Vec::new(),
        Mode::Sampling => vec![format!("{PREFIX}MODE=sampling")],
        Mode::Coverage => vec![format!("{PREFIX}MODE=coverage")],
    };
    let mut variables: Vec<(String, String)> = Vec::new();
    for assignment in given.values::<String>("env") {
        let is_setting =
            |name: &str| PREFIXES.iter().any(|prefix| name.to_uppercase().starts_with(prefix));
        match assignment.split_once('=').map(|(name, value)| (name.trim(), value)) {
            None | Some(("", _)) => {
                return Err(Failure::Usage(format!("--env {assignment}: expected NAME=VALUE")));
            }
            Some((name, _)) if is_setting(name) => settings.push(assignment),
            Some((name, value)) => {
                if let Some(setting) = Definition::named(&name.to_uppercase()) {
                    let setting = setting.variable();
                    console.note(format_args!(
                        "{name} is left to the program; the setting is {setting}"
                    ));
                }
                variables.retain(|(earlier, _)| earlier != name);
                variables.push((name.into(), value.into()));
            }
        }
    }

    let files: Vec<PathBuf> = given.values("config");
    let resolved = embedded_defaults(process, &files, &settings).map_err(Failure::Usage)?;
    for Message::Warning(text) | Message::Error(text) in resolved.messages {
        console.warn(text)?;
    }
    Ok([resolved.settings.stored(), variables].concat())
}

/// Fails if the program would start with a bad setting. It prints the warnings itself.
pub fn check_for_run(process: &Process, embedded: &[(String, String)]) -> Result<()> {
    let settings = embedded.iter().filter(|(name, _)| name.starts_with(PREFIX));
    let messages = resolve(process, &Vec::from_iter(settings.cloned())).messages;
    let error = messages.into_iter().find_map(|message| match message {
        Message::Error(text) => Some(text),
        Message::Warning(_) => None,
    });
    error.map_or(Ok(()), |text| Err(Failure::Usage(text)))
}

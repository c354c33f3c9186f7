//! `--install-user-api` and `--install-extras`: the files that `cargo install` cannot install.
//!
//! `scripts/package` gets them in the same way. None names its prefix, so the tree can be moved.

mod shell;
mod user_api;

use std::path::{Path, PathBuf};

use clap::Command;

use super::replace;
use crate::failure::{Failure, say};
use crate::installation;
use crate::run::flags::Tool;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MODULE_FILE: &str = include_str!("../../../../packaging/files/modulefile.tcl");

/// Returns the flags that build a program against the user API.
pub(super) fn user_api(prefix: &str) -> Result<String, Failure> {
    user_api::install(&absolute(prefix)?)
}

pub(super) fn extras(prefix: &str, other_commands: Vec<Command>) -> Result<(), Failure> {
    let prefix = absolute(prefix)?;
    user_api::install(&prefix)?;
    let share = prefix.join("share");
    let own_commands = [
        super::flags::definition(),
        crate::causal::flags::definition(),
        crate::run::flags::definition(Tool::Run),
        crate::run::flags::definition(Tool::Sample),
    ];
    for command in own_commands.into_iter().chain(other_commands) {
        shell::install_man_pages(&command, &share)?;
        shell::install_completions(&command, &share)?;
        shell::install_former_name(&command, &share)?;
    }
    let module_file = MODULE_FILE.replace("@COMMANDS@", &commands_folder_in_tcl(&prefix)?);
    write_template(&share.join("modulefiles/rocprof-sys").join(VERSION), &module_file)?;
    say(format_args!("wrote to include, lib and share in {}", prefix.display()));
    Ok(())
}

fn absolute(prefix: &str) -> Result<PathBuf, Failure> {
    std::path::absolute(prefix)
        .map_err(|cause| Failure::other(format!("cannot use '{prefix}' as a folder: {cause}")))
}

fn write_template(path: &Path, template: &str) -> Result<(), Failure> {
    replace(path, template.replace("@VERSION@", VERSION).as_bytes(), 0o666)
}

fn commands_folder_in_tcl(prefix: &Path) -> Result<String, Failure> {
    let mut folder = installation::this_command()?;
    folder.pop();
    if prefix.join("bin").canonicalize().is_ok_and(|bin| bin == folder) {
        return Ok("$root/bin".into());
    }
    let mut word = String::new();
    for letter in folder.to_string_lossy().chars() {
        word.extend(" \t\"$;[\\]{}".contains(letter).then_some('\\'));
        word.push(letter);
    }
    Ok(word)
}

//! `rocprof-sys-run` and `rocprof-sys-sample`: they turn flags into environment variables, and become
//! the user's program.

pub(crate) mod flags;
pub(crate) mod program;
mod short_cuts;
mod variables;

use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;

use rocprof_sys_patterns::{Pattern, compile};
use rocprof_sys_settings::{self as settings, LAUNCHED_PID, LINEAGE, Lineage, PREFIX, Process};

use crate::failure::{Failure, say};
use crate::installation;
use flags::{Request, Tool};
use program::Program;

/// Runs the command. It returns only with `--fork`, `--help` or a failure.
pub fn run(arguments: Vec<OsString>) -> u8 {
    launch(Tool::Run, arguments).unwrap_or_else(Failure::report)
}

/// The same with sampling on, in the command and in every program that it starts.
pub fn sample(arguments: Vec<OsString>) -> u8 {
    launch(Tool::Sample, arguments).unwrap_or_else(Failure::report)
}

fn launch(tool: Tool, arguments: Vec<OsString>) -> Result<u8, Failure> {
    let directory = std::env::current_dir().unwrap_or_default();
    let Request { variables, mut command, launcher, fork } =
        flags::parse(tool, arguments, &directory)?;

    let words = command.iter().map(|word| word.to_string_lossy().into_owned());
    let mut process = Process::current(words.collect());
    variables.iter().for_each(|(name, value)| process.environment.set(name, value));
    // The runtime prints the warnings.
    let resolved = settings::resolve(&process, &[]);
    Failure::on_errors(&resolved.messages)?;
    let is_suppressed = |(name, _): &(String, String)| {
        let setting = name.strip_prefix(PREFIX).and_then(settings::Definition::named);
        setting.is_some_and(|setting| setting.group != settings::Group::Config)
    };
    if resolved.settings.suppress_parsing && variables.iter().any(is_suppressed) {
        return Err(Failure::usage(format!(
            "with {PREFIX}SUPPRESS_PARSING, flags would have no effect"
        )));
    }
    let speaks = resolved.settings.verbose >= 0 && process.job().is_none_or(|job| job.rank == 0);
    for (name, value) in &variables {
        if speaks {
            say(format_args!("{name}={value}"));
        }
        export(name, value.as_ref());
    }

    let this_again = || Ok::<_, Failure>([installation::this_command()?.into(), "--".into()]);
    if let Some(pattern) = &launcher {
        let place = place_of_program(pattern, &command)?;
        command.splice(place..place, this_again()?);
    } else if fork {
        command.splice(0..0, this_again()?);
    } else if resolved.settings.enabled {
        let program = Program::find(&command[0], process.environment.get("PATH"));
        preload(&program, &command[0], speaks && !resolved.settings.use_causal)?;
        let is_recorded = !matches!(program, Program::Script) || resolved.settings.use_sampling;
        let is_rewritten = matches!(program, Program::Dynamic { is_rewritten: true, .. });
        // The settings that a rewritten file embeds may choose another folder.
        if is_recorded
            && !is_rewritten
            && let Some(lineage) = Lineage::of_launch(&resolved.settings, &process).to_text()
        {
            export(LINEAGE, lineage.as_ref());
        }
    }
    if fork { wait_for(&command) } else { Err(cannot_start(&command[0], &execute(&command))) }
}

fn export(name: &str, value: &OsStr) {
    // SAFETY: the command has one thread.
    unsafe { std::env::set_var(name, value) };
}

pub(crate) fn place_of_program(pattern: &str, command: &[OsString]) -> Result<usize, Failure> {
    let regex = compile(&Pattern::from_flag("--launcher", pattern)).map_err(Failure::usage)?;
    command.iter().position(|word| regex.is_match(&word.to_string_lossy())).ok_or_else(|| {
        Failure::usage(format!(
            "--launcher {pattern} matches no word of the command; it must match the program to profile"
        ))
    })
}

/// Loads the runtime into a program that does not bring it along.
fn preload(program: &Program, name: &OsStr, speaks: bool) -> Result<(), Failure> {
    let name = name.display();
    let mut libraries = Vec::new();
    match *program {
        Program::Unloadable(why) => {
            return Err(Failure::other(format!(
                "{name} {why}, so the runtime cannot be loaded into it"
            )));
        }
        Program::Dynamic { is_rewritten, needs_user_library } => {
            if !is_rewritten {
                libraries.push(installation::RUNTIME);
                export(LAUNCHED_PID, std::process::id().to_string().as_ref());
            }
            libraries.extend(needs_user_library.then_some(installation::USER_LIBRARY));
        }
        Program::Script => {
            libraries.push(installation::RUNTIME);
            if speaks && !settings::watches_every_process(|name| std::env::var(name).ok()) {
                say(format_args!(
                    "{name} is a script: of the programs that it starts, those are recorded that \
                     were rewritten or call the user API"
                ));
            }
        }
        Program::Unreadable => libraries.push(installation::RUNTIME),
    }
    for library in &libraries {
        let path = installation::file(library)?;
        let contains = |byte| path.as_os_str().as_bytes().contains(&byte);
        if contains(b':') {
            return Err(Failure::other(format!(
                "LD_PRELOAD cannot hold {}; install rocprof-sys in a folder with no colon in its path",
                path.display()
            )));
        }
        // A blank separates the entries of the one list, but not those of the other.
        match path.parent().filter(|_| contains(b' ')) {
            Some(folder) => {
                append("LD_LIBRARY_PATH", folder.as_ref());
                append("LD_PRELOAD", library.as_ref());
            }
            None => append("LD_PRELOAD", path.as_ref()),
        }
    }
    if !libraries.is_empty() {
        // AddressSanitizer ends a program in which any library comes before its own.
        append("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
    }
    Ok(())
}

/// Adds to a list in the environment, behind what the user has put there.
fn append(name: &str, entry: &OsStr) {
    let mut list = std::env::var_os(name).unwrap_or_default();
    list.push(if list.is_empty() { "" } else { ":" });
    list.push(entry);
    export(name, &list);
}

/// Not `Command::exec`, which resets the action for `SIGPIPE`.
fn execute(command: &[OsString]) -> io::Error {
    let words: Vec<_> =
        command.iter().filter_map(|word| CString::new(word.as_bytes()).ok()).collect();
    let pointers: Vec<_> =
        words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    // SAFETY: the array holds strings, and ends with a null pointer.
    unsafe { libc::execvp(pointers[0], pointers.as_ptr()) };
    io::Error::last_os_error()
}

fn wait_for(command: &[OsString]) -> Result<u8, Failure> {
    let status = std::process::Command::new(&command[0]).args(&command[1..]).status();
    status.map(shell_status).map_err(|cause| cannot_start(&command[0], &cause))
}

/// The status that a shell would give.
pub(crate) fn shell_status(status: std::process::ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub(crate) fn cannot_start(program: &OsStr, cause: &io::Error) -> Failure {
    let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    let is_here = status == 127
        && !program.as_bytes().contains(&b'/')
        && std::path::Path::new(program).is_file();
    let program = program.display();
    let remedy = if is_here { format!("; did you mean ./{program}?") } else { String::new() };
    Failure::Errors(format!("cannot run {program}: {cause}{remedy}"), status)
}

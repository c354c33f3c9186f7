//! Runs the commands of a page on the bundled example.

use regex::Regex;
use rocprof_sys_harness::{OPEN_MPI, Scratch, binary, repository};

use crate::page::{Page, Part};

pub fn run(script: &str) {
    let scratch = folder_with_example();
    let path = format!(
        "{}:{}:{}",
        scratch.path("bin").display(),
        binary("rocprof-sys-run").parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let shell = scratch.tool("bash").env("PATH", path);
    let shell = shell.env("HOME", scratch.root()).env("TMPDIR", scratch.root());
    let run = shell.words("-e -x -c").arg(script).succeed();
    assert!(
        !Regex::new(r"\[rocprof-sys\] (warning|error)").unwrap().is_match(&run.stderr),
        "{run}"
    );
}

/// Panics on a command that is written so that it would be missed.
pub fn of(Page { name, parts }: &Page) -> Vec<&str> {
    let excuse = Regex::new(r"^<!-- not run: \S.* -->$").unwrap();
    let last_cell = Regex::new(r"\| `([^`]+)` \|$").unwrap();
    let indented_command = Regex::new(r"^    +(\w+=\S+ )*(rocprof-sys-|mpirun |\./app)").unwrap();
    let (mut commands, mut previous, mut is_in_table) = (Vec::new(), "", false);
    for part in parts {
        match part {
            Part::Block { language, text } => {
                let is_other_shell = ["", "bash", "shell", "console"].contains(&language.as_str());
                assert!(!is_other_shell, "{name}: mark this block as sh or text:\n{text}");
                if language == "sh" && !excuse.is_match(previous) {
                    commands.push(text.as_str());
                }
                previous = "";
            }
            Part::Line(line) => {
                assert!(
                    !indented_command.is_match(line),
                    "{name}: put this in an sh block: {line}"
                );
                is_in_table &= line.starts_with('|');
                if is_in_table && !line.starts_with("|-") {
                    let cell = last_cell.captures(line).and_then(|found| found.get(1));
                    commands.push(
                        cell.unwrap_or_else(|| panic!("{name}: no command: {line}")).as_str(),
                    );
                }
                is_in_table |= line.ends_with("| Run |");
                previous = line;
            }
        }
    }
    commands
}

pub fn folder_with_example() -> Scratch {
    let scratch = Scratch::new();
    std::fs::copy(repository().join("examples/heat.c"), scratch.path("app.c")).unwrap();
    scratch.compile("cc -O2 -g -pthread", repository().join("examples/heat.c"), "app");
    scratch.instrument("", "app", "app.inst");
    scratch.write("mpirun.txt", format!("#!/bin/sh\nexec mpirun.openmpi {OPEN_MPI} \"$@\"\n"));
    // A file that this process wrote can be busy, while another test's child has not yet run `exec`.
    scratch.tool("install").words("-D -m 755 mpirun.txt bin/mpirun").succeed();
    scratch
}

//! The rules for settings and output names, on processes that the tests make up.

mod claims;
mod config_files;
mod gpus;
mod paths;
mod values;

use std::path::Path;

use rocprof_sys_settings::{LaunchTime, Process, Resolved, resolve};

/// `./bin/app in.dat -v`, started in `folder` on 4 March 2025 at 09:30.
fn process(folder: &Path, variables: &[(&str, &str)]) -> Process {
    Process {
        environment: variables.iter().copied().collect(),
        command: ["./bin/app", "../in.dat", "-v"].map(String::from).into(),
        directory: folder.to_owned(),
        pid: 4711,
        parent: 40,
        group: 30,
        session: 20,
        launch_time: LaunchTime { unix_seconds: 1_741_080_600, utc_offset: 0 },
        proc_folder: folder.join("proc"),
        lineage: None,
    }
}

fn resolved(variables: &[(&str, &str)]) -> Resolved {
    resolve(&process(tempfile::tempdir().unwrap().path(), variables), &[])
}

fn said(resolved: &Resolved) -> Vec<String> {
    resolved.messages.iter().map(ToString::to_string).collect()
}

//! Settings from end to end, `rocprof-sys-run`, `rocprof-sys-avail` and the user API.

mod avail;
mod collection;
mod descendants;
mod folders;
mod run;
mod sample;
mod user_api;

use rocprof_sys_harness::Scratch;

/// A folder with `app` and `app.inst`, built from a program in `testdata/settings/`.
fn rewritten(compiler: &str, source: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(&format!("{compiler} -O1"), format!("settings/{source}"), "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

/// The files whose names match, by their paths in the folder.
fn files(scratch: &Scratch, name: &str) -> Vec<String> {
    let relative = |path: &std::path::PathBuf| {
        path.strip_prefix(scratch.root()).unwrap().display().to_string()
    };
    scratch.find(name).iter().map(relative).collect()
}

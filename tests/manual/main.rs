//! The README and `docs/`: their commands run, and their links lead somewhere. docs/testing.md says
//! how to mark a block that cannot run.

mod commands;
mod links;
mod page;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use page::Page;

fn main() -> ExitCode {
    let mut trials = vec![trial("links".into(), || links::check(&Page::all()))];
    for page in Page::all() {
        let script = commands::of(&page).join("\n");
        if !script.is_empty() {
            trials.push(trial(page.name, move || commands::run(&script)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

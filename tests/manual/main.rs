//! The README and `docs/`: their commands and snippets run, and their links lead somewhere. docs/testing.md says
//! how to mark a block that cannot run.

mod commands;
mod links;
mod page;
mod snippets;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use page::Page;

fn main() -> ExitCode {
    let mut trials = vec![trial("links".into(), || links::check(&Page::all()))];
    for page in Page::all() {
        for (check, text) in snippets::of(&page) {
            trials.push(trial(format!("snippet in {}", page.name), move || check(&text)));
        }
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

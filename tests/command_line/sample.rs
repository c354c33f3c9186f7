//! The programs that these tests instrument, and the questions that they all ask.

use rocprof_sys_harness::{Command, Finished, Scratch, testdata};

/// The functions of `selection.c` and `selection_other.c`, sorted.
pub const ALL: &str = "guarded indirect large local loops main other pauses talks tiny weak";

/// A folder with those two files built as `app`.
pub fn built_with(compiler_and_flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let (compiler, flags) = compiler_and_flags.split_once(' ').unwrap();
    let sources = ["instrument/selection.c", "instrument/selection_other.c"].map(testdata);
    scratch.tool(compiler).args(sources).words(flags).words("-o app").succeed();
    scratch
}

pub fn built() -> Scratch {
    built_with("gcc -O0 -g")
}

/// A folder with `beside.c` installed under `tree/`, whose program is linked with `link_flags`.
pub fn installed(link_flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let library = "gcc -shared -fPIC -Ltree/lib -Wl,-rpath,$ORIGIN";
    for (flags, output) in [
        (format!("{library} -DINNER"), "tree/lib/libinner.so"),
        (format!("{library} -DOUTER -linner"), "tree/lib/libouter.so"),
        (format!("gcc -Ltree/lib -louter {link_flags}"), "tree/bin/app"),
    ] {
        scratch.compile(&flags, "instrument/beside.c", output);
    }
    scratch.write("tree/bin/data.txt", "data\n");
    scratch.write("tree/share/table.txt", "table\n");
    scratch.write("tree/lib/plugin.txt", "plugin\n");
    scratch
}

pub fn instrumenter(scratch: &Scratch, words: &str) -> Command {
    scratch.ours("instrument").words(words)
}

/// The sorted labels of the functions of `app` that `command` would instrument.
pub fn labels(command: Command) -> Vec<String> {
    let listing = command.words("--simulate --print-format txt --print-instrumented pair+ -- app");
    let label =
        |line: &str| line.split_once("] --> [").unwrap().1.rsplit_once("][").unwrap().0.into();
    let mut labels: Vec<String> = listing.succeed().stdout.lines().map(label).collect();
    labels.sort();
    labels
}

pub fn selected(scratch: &Scratch, flags: &str) -> String {
    labels(instrumenter(scratch, flags)).join(" ")
}

#[track_caller]
pub fn assert_says(finished: &Finished, text: &str) {
    assert!(finished.stderr.contains(text), "no {text:?} in:\n{finished}");
}

//! Builds, rewrites and runs one case, and compares the outcome with its header.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Finished, Profile, Scratch};

use crate::addresses::Names;
use crate::header::{Case, Expectation, directive};

/// Both copies of the program are `./app` in a folder of their own, so they see the same name.
pub fn run(case: &Case) {
    let scratch = Scratch::new();
    let names = build(&scratch, case);
    let summary = rewrite(&scratch, case);

    let (original, _) = run_in(&scratch, case, "original");
    assert!(
        original.status == case.status,
        "the original should end with {:?}: {original}",
        case.status
    );
    let (rewritten, printed) = run_in(&scratch, case, "rewritten");
    rewritten.assert_same_behaviour(&original);

    let profiles = scratch.profiles();
    assert!(
        profiles.len() == case.processes,
        "{} profiles, not {}: {rewritten}",
        profiles.len(),
        case.processes
    );
    let mut profile = Profile {
        rows: profiles.into_iter().flat_map(|each| each.rows).collect(),
        ..Profile::default()
    };
    let labelled_calls = profile.calls_by_name();
    names.restore(&mut profile);

    let expectations: Vec<&Expectation> = case.expectations.iter().chain(&printed).collect();
    assert!(!expectations.is_empty(), "the header expects nothing of this build");
    let outcome = Outcome { scratch: &scratch, case, summary, rewritten, profile };
    let problems: Vec<String> =
        expectations.into_iter().filter_map(|expected| outcome.problem(expected)).collect();
    assert!(problems.is_empty(), "{}\n{}", problems.join("\n"), outcome.profile);

    if case.checks_trace {
        assert_traces_agree(&scratch, &labelled_calls);
    }
}

fn build(scratch: &Scratch, case: &Case) -> Names {
    let compiler = format!("{}{}", case.build.replace(" stripped", ""), case.flags);
    let mut link = String::new();
    for library in &case.libraries {
        let file = &library.file;
        let command = format!("{compiler} -fPIC -shared -Wl,-soname,{file} {}", library.flags);
        scratch.compile(&command, &case.source, &format!("original/{file}"));
        link += " -Wl,-rpath,$ORIGIN";
        if library.linked {
            link += &format!(" original/{file}");
        }
    }
    scratch.compile(&format!("{compiler}{link}"), &case.source, "original/app");

    let mut names = Names::default();
    if case.build.contains(" stripped") {
        files(case).for_each(|file| names.strip(scratch, file));
    }
    names
}

fn files(case: &Case) -> impl Iterator<Item = &str> {
    case.libraries.iter().map(|library| library.file.as_str()).chain(["app"])
}

/// Returns all that the instrumenter printed.
fn rewrite(scratch: &Scratch, case: &Case) -> String {
    let mut printed = String::new();
    for file in files(case) {
        let (input, output) = (format!("original/{file}"), format!("rewritten/{file}"));
        if file == "app" && !case.rewrites_executable {
            scratch.tool("cp").args([input, output]).succeed();
        } else {
            let finished = scratch.instrument(&case.instrument, input, &output);
            printed += &(finished.stdout + &finished.stderr);
        }
    }
    printed
}

/// Header lines on the standard error are taken out of it, and returned as expectations.
fn run_in(scratch: &Scratch, case: &Case, folder: &str) -> (Finished, Vec<Expectation>) {
    let command = scratch.command("./app").current_dir(scratch.path(folder));
    let mut finished = command.words(&case.arguments).envs(case.environment.clone()).run();
    let parse = |line| {
        Expectation::parse(line).unwrap_or_else(|problem| panic!("printed `{line}`: {problem}"))
    };
    let printed = finished.stderr.lines().filter_map(directive).map(parse).collect();
    finished.stderr =
        finished.stderr.split_inclusive('\n').filter(|line| directive(line).is_none()).collect();
    (finished, printed)
}

struct Outcome<'a> {
    scratch: &'a Scratch,
    case: &'a Case,
    summary: String,
    rewritten: Finished,
    profile: Profile,
}

impl Outcome<'_> {
    fn problem(&self, expected: &Expectation) -> Option<String> {
        let missing = |what: &str, pattern: &regex::Regex, text: &str| {
            (!pattern.is_match(text)).then(|| format!("{what} does not match `{pattern}`:\n{text}"))
        };
        match expected {
            Expectation::Calls { path_end, count } => {
                let found = self.profile.calls(path_end);
                (found != *count).then(|| format!("{path_end}: {found} calls, not {count}"))
            }
            Expectation::Parents { name, parents } => {
                let found = self.profile.parents(name);
                (found != *parents)
                    .then(|| format!("{name}: the parents are {found:?}, not {parents:?}"))
            }
            Expectation::Skipped { name, .. } if self.profile.calls(name) > 0 => {
                Some(format!("{name} was not skipped"))
            }
            Expectation::Skipped { name, reason } => {
                missing("the explanation", reason, &self.explanation(name))
            }
            Expectation::Disassembly(pattern) => {
                let listing = self
                    .scratch
                    .tool("objdump")
                    .words("-d --no-show-raw-insn original/app")
                    .succeed();
                (!pattern.is_match(&listing.stdout))
                    .then(|| format!("the compiler made nothing like `{pattern}`"))
            }
            Expectation::InstrumentSays(pattern) => {
                missing("the instrumenter's output", pattern, &self.summary)
            }
            Expectation::Stdout(pattern) => missing("stdout", pattern, &self.rewritten.stdout),
            Expectation::Stderr(pattern) => missing("stderr", pattern, &self.rewritten.stderr),
        }
    }

    /// The lines of `--explain` about one function.
    fn explanation(&self, name: &str) -> String {
        let command = self.scratch.ours("instrument").words(&self.case.instrument);
        let explained = command
            .args(["--explain", &format!("^{name}$")])
            .words("-o explained -- original/app")
            .succeed();
        let lines = explained.stdout.lines().chain(explained.stderr.lines());
        lines.filter(|line| line.contains(name)).collect::<Vec<_>>().join("\n")
    }
}

/// Every call in the profiles is one slice in the traces.
fn assert_traces_agree(scratch: &Scratch, calls: &BTreeMap<String, u64>) {
    let mut slices = BTreeMap::<String, u64>::new();
    for (name, count) in scratch.traces().flat_map(|trace| trace.slices_by_name()) {
        *slices.entry(name).or_default() += count;
    }
    let differing: Vec<_> =
        calls.iter().filter(|&(name, count)| slices.get(name) != Some(count)).collect();
    assert!(differing.is_empty(), "the profile has {differing:?}, and the trace {slices:?}");
}

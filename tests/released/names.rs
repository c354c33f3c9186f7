//! Every name in `testdata/released/names.txt` is still there, and every public name is in that list.

use std::collections::BTreeSet;

use regex::Regex;
use rocprof_sys_harness::{Scratch, binary, repository, testdata};

use crate::{export, upgraded};

type Names = BTreeSet<String>;

fn listed(section: &str) -> Names {
    let text = std::fs::read_to_string(testdata("released/names.txt")).unwrap();
    let lines = text.lines().skip_while(|line| *line != format!("[{section}]")).skip(1);
    let words = lines.take_while(|line| !line.is_empty()).flat_map(str::split_whitespace);
    let names = Names::from_iter(words.map(String::from));
    assert!(!names.is_empty(), "names.txt has no [{section}]");
    names
}

fn matches(pattern: &str, text: &str) -> Names {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[track_caller]
fn assert_listed(section: &str, found: &Names) {
    let listed = listed(section);
    let gone = Vec::from_iter(listed.difference(found));
    assert!(gone.is_empty(), "these released {section} are gone: {gone:?}");
    let new = Vec::from_iter(found.difference(&listed));
    assert!(new.is_empty(), "to promise {new:?} for ever, add them to [{section}] in names.txt");
}

#[test]
fn installed_files_and_exported_symbols() {
    let manifest = std::fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    assert_listed("binaries", &matches(r#"\[\[bin\]\]\nname = "(.*)""#, &manifest));
    let scratch = Scratch::new();
    for library in ["runtime", "user"] {
        let nm = scratch.tool("nm").words("--dynamic --defined-only");
        let symbols = nm.arg(binary(&format!("rocprof-sys-{library}"))).succeed().stdout;
        assert_listed(&format!("symbols of {library}"), &matches(r"(?m)(\S+)$", &symbols));
    }
}

#[test]
fn the_headers_declare_each_name_and_constants_keep_their_values() {
    let include = |name| format!("#include <rocprofiler-systems/{name}>\n");
    let mut source = String::from_iter(listed("headers").iter().map(include));
    for constant in listed("constants") {
        source += &format!("_Static_assert({}, \"\");\n", constant.replace('=', " == "));
    }
    for name in listed("types").iter().chain(&listed("symbols of user")) {
        source += &format!("__typeof__({name}) *use_of_{name};\n");
    }
    for name in listed("macros") {
        source += &format!("#ifndef {name}\n#error {name} is gone\n#endif\n");
    }
    let scratch = Scratch::new();
    let compiler = scratch.tool("gcc").words("-fsyntax-only -I").arg(repository().join("include"));
    compiler.arg(scratch.write("names.c", source)).succeed();
}

#[test]
fn flags() {
    let scratch = Scratch::new();
    let as_flag = |name: &String| format!("--{}", name.to_lowercase().replace('_', "-"));
    let mut of_run = listed("flags of run and sample");
    of_run.extend(listed("settings").iter().map(as_flag));
    let others = ["avail", "causal", "critical-trace", "instrument", "report", "report diff"];
    let others = others.map(|words| (words, listed(&format!("flags of {words}"))));
    for (words, flags) in [("run", of_run.clone()), ("sample", of_run)].into_iter().chain(others) {
        let (name, subcommand) = words.split_once(' ').unwrap_or((words, ""));
        let command = || scratch.ours(name).words(subcommand);
        // The parser stops at the first flag that it does not know, so nothing is run.
        let is_unknown = |flag: &str| {
            let refused = command().arg(flag).words("--no-such-flag -- true").run();
            refused.stderr.contains(&format!("unexpected argument '{flag}'"))
        };
        assert!(is_unknown("--gone") && is_unknown("-Z"), "{words}");
        let gone = Vec::from_iter(flags.iter().filter(|flag| is_unknown(flag)));
        assert!(gone.is_empty(), "these released flags of {words} are gone: {gone:?}");

        let help = command().arg("--help").succeed().stdout;
        let shown = matches(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)", &help);
        let new = Vec::from_iter(shown.difference(&flags));
        assert!(new.is_empty(), "to promise {new:?} of {words} for ever, add them to names.txt");
    }
}

#[test]
fn settings_and_the_words_of_their_values() {
    let scratch = Scratch::new();
    for (section, flag, pattern) in [
        ("settings", "--advanced", r"(?m)^ROCPROFSYS_(\w+)"),
        ("components", "--components --string", r"([a-z_]+)"),
        ("categories", "--list-categories", r"(?m)^(\w+),events"),
        ("placeholders", "--list-keys", r"(?m)^(%.*)"),
    ] {
        let table = scratch.ours("avail").words("--brief --csv").words(flag).succeed().stdout;
        assert_listed(section, &matches(pattern, &table));
    }
    let names = listed("other variables").into_iter().chain(["GONE".into()]);
    let avail = scratch.ours("avail").envs(names.map(|name| (format!("ROCPROFSYS_{name}"), "")));
    let unknown = matches(r"unknown setting ROCPROFSYS_(\w+)", &avail.succeed().stderr);
    assert_eq!(unknown, ["GONE".into()].into());
}

#[test]
fn outputs() {
    let scratch = upgraded();
    for run in ["calls", "causal", "coverage", "gpu", "job", "samples"] {
        let more = if run == "job" { "--set USE_OTF2=on --set USE_ROCPD=on" } else { "" };
        export(&scratch, &format!("{run} {more}"));
    }
    let gone = Vec::from_iter(listed("outputs"));
    let gone = Vec::from_iter(gone.iter().filter(|name| !scratch.path("out").join(name).is_file()));
    assert!(gone.is_empty(), "these released outputs are gone: {gone:?}");
}

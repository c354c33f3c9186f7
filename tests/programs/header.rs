//! Parses the `//@` lines of a test program into one case for each way to build it.

use std::path::{Path, PathBuf};

use regex::Regex;
use rocprof_sys_harness::Status;

/// One program, built one way.
pub struct Case {
    pub source: PathBuf,
    /// The compiler and its flags, and the word `stripped` if the symbols are to go.
    pub build: String,
    pub flags: String,
    pub libraries: Vec<Library>,
    pub instrument: String,
    pub rewrites_executable: bool,
    pub environment: Vec<(String, String)>,
    pub arguments: String,
    pub status: Status,
    pub processes: usize,
    pub checks_trace: bool,
    pub expectations: Vec<Expectation>,
}

/// A shared library built from the same source with other flags.
pub struct Library {
    pub file: String,
    pub flags: String,
    /// If not, the program loads it with `dlopen`.
    pub linked: bool,
}

#[derive(Clone)]
pub enum Expectation {
    Calls { path_end: String, count: u64 },
    Parents { name: String, parents: Vec<String> },
    Skipped { name: String, reason: Regex },
    Disassembly(Regex),
    InstrumentSays(Regex),
    Stdout(Regex),
    Stderr(Regex),
}

/// The text after the comment marker, if this is a header line.
pub fn directive(line: &str) -> Option<&str> {
    line.strip_prefix("//@").or_else(|| line.strip_prefix("!@")).map(str::trim)
}

/// No cases for a file without a header: it belongs to another test.
pub fn cases(source: &Path, text: &str) -> Result<Vec<Case>, String> {
    let lines: Vec<&str> = text.lines().filter_map(directive).collect();
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    let builds = builds(source, &lines)?;
    let applies_somewhere =
        |line: &&str| builds.iter().any(|build| for_build(line, build).is_some());
    if let Some(line) = lines.iter().find(|line| !applies_somewhere(line)) {
        return Err(format!("`{line}` applies to no build"));
    }
    let case = |(index, build): (usize, &String)| {
        let mut case = Case::plain(source, build, index == 0);
        for line in lines.iter().filter_map(|line| for_build(line, build)) {
            case.apply(line).map_err(|problem| format!("`{line}`: {problem}"))?;
        }
        Ok(case)
    };
    builds.iter().enumerate().map(case).collect()
}

fn builds(source: &Path, lines: &[&str]) -> Result<Vec<String>, String> {
    let mut asked: Vec<&str> =
        lines.iter().filter_map(|line| line.strip_prefix("build:")).map(str::trim).collect();
    if asked.is_empty() {
        asked.push("default");
    }
    let mut builds = Vec::new();
    for build in asked {
        let patterns = if build == "default" { default_builds(source)? } else { &[build] };
        builds.extend(patterns.iter().flat_map(|pattern| expand_braces(pattern)));
    }
    Ok(builds)
}

fn default_builds(source: &Path) -> Result<&'static [&'static str], String> {
    Ok(match source.extension().and_then(|extension| extension.to_str()) {
        Some("c") => &[
            "gcc -O2 -g",
            "gcc -O0",
            "gcc -O3 -fno-pie -no-pie -fcf-protection stripped",
            "clang -O2 -fno-pie -no-pie",
            "clang -Os stripped",
        ],
        Some("cpp") => &["g++ -O2 -g", "g++ -O0 -fno-pie -no-pie", "clang++ -O2 stripped"],
        Some("f90") => &["gfortran -O2 -g", "gfortran -O0 -fno-pie -no-pie"],
        Some("rs") => &["rustc --edition=2024 -Copt-level=2", "rustc --edition=2024 -Copt-level=0"],
        Some("S") => &["gcc", "gcc -no-pie"],
        _ => return Err("no default builds for this kind of file".into()),
    })
}

/// `{gcc,clang} -O{0,2}` stands for four builds, as in a shell.
fn expand_braces(pattern: &str) -> Vec<String> {
    let group =
        pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match group {
        Some((before, (choices, after))) => choices
            .split(',')
            .flat_map(|choice| expand_braces(&format!("{before}{choice}{after}")))
            .collect(),
        None => vec![pattern.split_whitespace().collect::<Vec<_>>().join(" ")],
    }
}

/// The line without its condition, if that holds: `[gcc !-O0]` asks for one word and against another.
fn for_build<'a>(line: &'a str, build: &str) -> Option<&'a str> {
    let Some((condition, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
    else {
        return Some(line);
    };
    let has = |wanted: &str| build.split(' ').any(|word| word == wanted);
    let holds = |term: &str| term.strip_prefix('!').map_or_else(|| has(term), |word| !has(word));
    condition.split_whitespace().all(holds).then(|| rest.trim())
}

impl Case {
    fn plain(source: &Path, build: &str, checks_trace: bool) -> Self {
        Self {
            source: source.to_owned(),
            build: build.to_owned(),
            flags: String::new(),
            libraries: Vec::new(),
            instrument: "-i 0".into(),
            rewrites_executable: true,
            environment: Vec::new(),
            arguments: String::new(),
            status: Status::Exited(0),
            processes: 1,
            checks_trace,
            expectations: Vec::new(),
        }
    }

    fn apply(&mut self, line: &str) -> Result<(), String> {
        let (key, value) = split(line, ":")?;
        match (key, value) {
            ("build", _) => {}
            ("flags", _) => self.flags += &format!(" {value}"),
            ("library" | "plugin", _) => {
                let (file, flags) = value.split_once(' ').unwrap_or((value, ""));
                self.libraries.push(Library {
                    file: file.into(),
                    flags: flags.into(),
                    linked: key == "library",
                });
            }
            ("instrument", _) => self.instrument = value.into(),
            ("executable", "plain") => self.rewrites_executable = false,
            ("env", _) => self
                .environment
                .push(split(value, "=").map(|(name, text)| (name.into(), text.into()))?),
            ("args", _) => self.arguments = value.into(),
            ("status", _) => {
                self.status = match value.strip_prefix("signal ") {
                    Some(signal) => Status::Killed(number(signal)?),
                    None => Status::Exited(number(value)?),
                }
            }
            ("processes", _) => self.processes = number(value)?,
            ("trace", "off") => {
                self.checks_trace = false;
                self.environment.push(("ROCPROFSYS_TRACE".into(), "0".into()));
            }
            _ => self.expectations.push(Expectation::parse(line)?),
        }
        Ok(())
    }
}

impl Expectation {
    pub fn parse(line: &str) -> Result<Self, String> {
        let (key, value) = split(line, ":")?;
        let pattern =
            |text: &str| Regex::new(&format!("(?m){text}")).map_err(|error| error.to_string());
        Ok(match key {
            "calls" => {
                let (path_end, count) = split(value, " = ")?;
                Self::Calls { path_end: path_end.into(), count: number(count)? }
            }
            "parents" => {
                let (name, list) = split(value, " = ")?;
                let mut parents: Vec<String> = list.split(" | ").map(str::to_owned).collect();
                parents.sort();
                Self::Parents { name: name.into(), parents }
            }
            "skipped" => {
                let (name, reason) = split(value, " = ")?;
                Self::Skipped { name: name.into(), reason: pattern(reason)? }
            }
            "disassembly" => Self::Disassembly(pattern(value)?),
            "instrument-says" => Self::InstrumentSays(pattern(value)?),
            "stdout" => Self::Stdout(pattern(value)?),
            "stderr" => Self::Stderr(pattern(value)?),
            _ => return Err("not a known header line".into()),
        })
    }
}

fn split<'a>(text: &'a str, separator: &str) -> Result<(&'a str, &'a str), String> {
    let (before, after) =
        text.split_once(separator).ok_or_else(|| format!("expected `{separator}`"))?;
    Ok((before.trim(), after.trim()))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.replace('_', "").parse().map_err(|_| format!("`{text}` is not a number"))
}

//! From the flags to the settings of each run.

use std::path::Path;

use rocprof_sys_settings::{self as settings, Group, PREFIX, Process, Settings, Speedups, TABLE};

use super::flags::{Assignment, SPEEDUPS, Series};
use crate::failure::Failure;

const MOST_RUNS: usize = 100_000;

/// They yield to the environment and to config files. Results add up only under a steady name, and
/// the regions of Kokkos and OpenMP are progress points.
const DEFAULTS: &[(&str, &str)] = &[
    ("TIME_OUTPUT", "false"),
    ("USE_PID", "false"),
    ("USE_KOKKOSP", "true"),
    ("USE_OMPT", "true"),
];

pub(super) struct Plan {
    for_all_runs: Vec<Assignment>,
    pub combinations: Vec<Combination>,
    pub speaks: bool,
}

pub(super) struct Combination {
    own: Vec<Assignment>,
    /// All that are given, also in the environment and in config files.
    pub settings: Settings,
}

pub(super) struct Run {
    /// Variables to set, or to remove.
    pub environment: Vec<(String, Option<String>)>,
    pub description: String,
}

impl Plan {
    pub fn new(series: &Series, process: &Process) -> Result<Self, Failure> {
        let mut for_all_runs = series.for_all_runs.clone();
        for_all_runs.push(("MODE", "causal".into()));
        let given = resolve(process, &for_all_runs)?;
        if given.suppress_parsing {
            return Err(Failure::usage(format!(
                "with {PREFIX}SUPPRESS_PARSING, flags would have no effect"
            )));
        }
        let defaults =
            DEFAULTS.iter().filter(|(name, _)| series.has_defaults && !given.gives(name));
        for_all_runs.extend(defaults.map(|&(name, value)| (name, value.to_owned())));

        let mut combinations = vec![Vec::new()];
        for (name, values) in &series.for_each_run {
            let is_split = *name == SPEEDUPS && given.causal_end_to_end;
            let values = if is_split { single_speedups(values) } else { values.clone() };
            let count = combinations.len().saturating_mul(values.len());
            check_count(count.saturating_mul(series.iterations as usize))?;
            let with = |value: &String| {
                let last = [(*name, value.clone())];
                Vec::from_iter(combinations.iter().map(|others| [&others[..], &last].concat()))
            };
            combinations = values.iter().flat_map(with).collect();
        }
        check_count(series.iterations as usize)?;
        let complete = |own: Vec<Assignment>| {
            let settings = resolve(process, &[&for_all_runs[..], &own].concat())?;
            Ok(Combination { own, settings })
        };
        let combinations =
            combinations.into_iter().map(complete).collect::<Result<_, Failure>>()?;
        Ok(Self { for_all_runs, combinations, speaks: given.verbose >= 0 })
    }

    /// Writes the config files too, if they are asked for.
    pub fn runs(&self, series: &Series) -> Result<Vec<Run>, Failure> {
        let count = self.combinations.len() * series.iterations as usize;
        let run = |(number, combination): (usize, &Combination)| {
            let mut environment = Vec::new();
            let mut set = |name: &str, value| environment.push((format!("{PREFIX}{name}"), value));
            if let Some(folder) = &series.config_folder {
                let width = count.ilog10() as usize + 1;
                let path = folder.join(format!("causal-{number:0width$}.cfg"));
                // The environment would beat the file.
                let given = TABLE.iter().filter(|setting| combination.settings.gives(setting.name));
                given.for_each(|setting| set(setting.name, None));
                set("CONFIG_FILE", Some(write_config(&path, &combination.settings)?));
                set("MODE", Some("causal".into()));
            } else {
                let all = self.for_all_runs.iter().chain(&combination.own);
                all.for_each(|(name, value)| set(name, Some(value.clone())));
            }
            // However a reset is asked for, it is meant for the series.
            if series.resets || combination.settings.causal_file_reset {
                set("CAUSAL_FILE_RESET", Some((number == 0).to_string()));
            }
            let own = combination.own.iter().map(|(name, value)| format!(", {name}={value}"));
            Ok(Run { environment, description: own.collect() })
        };
        self.combinations.iter().cycle().take(count).enumerate().map(run).collect()
    }
}

fn check_count(runs: usize) -> Result<(), Failure> {
    if runs > MOST_RUNS {
        return Err(Failure::usage(format!("the flags ask for more than {MOST_RUNS} runs")));
    }
    Ok(())
}

fn resolve(process: &Process, assignments: &[Assignment]) -> Result<Settings, Failure> {
    let mut process = process.clone();
    for (name, value) in assignments {
        process.environment.set(&format!("{PREFIX}{name}"), value);
    }
    // The runtime prints the warnings.
    let resolved = settings::resolve(&process, &[]);
    Failure::on_errors(&resolved.messages).map(|()| resolved.as_given)
}

/// A run that is one experiment has one speed-up.
fn single_speedups(lists: &[String]) -> Vec<String> {
    let all = Speedups::read(&lists.join(",")).unwrap_or_default();
    let singles = Vec::from_iter(all.percents().iter().map(u32::to_string));
    if singles.is_empty() { lists.to_vec() } else { singles }
}

/// Gives the absolute path. The file needs no other, for it has what those have set.
fn write_config(path: &Path, settings: &Settings) -> Result<String, Failure> {
    let mut text = String::from("# The settings of one run of rocprof-sys-causal.\n");
    for setting in
        TABLE.iter().filter(|it| it.group != Group::Config && it.name != "CAUSAL_FILE_RESET")
    {
        if let Some(value) = settings.given_text(setting) {
            let quote = if value.contains('"') { '\'' } else { '"' };
            text += &format!("{} = {quote}{value}{quote}\n", setting.variable());
        }
    }
    let folder = path.parent().unwrap_or(path);
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, text));
    let absolute = written.and_then(|()| std::path::absolute(path));
    absolute.map(|path| path.to_string_lossy().into_owned()).map_err(|cause| {
        Failure::other(format!("cannot write {}: {cause}; give -g another folder", path.display()))
    })
}

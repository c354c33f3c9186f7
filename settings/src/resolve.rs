//! From the environment, embedded defaults and config files to typed settings.

use std::path::{Path, PathBuf};

use crate::config::{self, Entry};
use crate::definition::{OLD_PREFIX, bare_name};
use crate::message::did_you_mean;
use crate::placeholders::expand_noting_unknown;
use crate::value::Value;
use crate::{
    Definition, Environment, Group, Kind, Message, Mode, PREFIX, Process, Settings, Support, expand,
};

/// Read from the home folder if `CONFIG_FILE` names none. Upstream's manual and code disagree.
const HOME_CONFIGS: &[&str] = &[
    ".rocprofiler-systems.cfg",
    ".rocprofiler-systems.json",
    ".rocprof-sys.cfg",
    ".rocprof-sys.json",
];

/// The variable in which `rocprof-sys-run` leaves the id of the process that it turns into the
/// user's program. That process is recorded even if nothing in it was rewritten; its children are not.
pub const LAUNCHED_PID: &str = "ROCPROFSYS_LAUNCHED_PID";

/// Variables with our prefix that belong to the commands, or to upstream's set-up scripts.
#[rustfmt::skip]
const OTHER_VARIABLES: &[&str] = &[
    "DEFAULT_MIN_INSTRUCTIONS", "VERBOSE_INSTRUMENT", "LOG_COUNT", "CACHE_DIR", "REGEX_INCLUDE",
    "REGEX_EXCLUDE", "REGEX_RESTRICT", "REGEX_CALLER_INCLUDE", "REGEX_INTERNAL_INCLUDE",
    "REGEX_INSTRUCTION_EXCLUDE", "REGEX_MODULE_INCLUDE", "REGEX_MODULE_EXCLUDE",
    "REGEX_MODULE_RESTRICT", "REGEX_MODULE_INTERNAL_INCLUDE", "ROOT", "SCRIPT_PATH",
    "LAUNCHED_PID", "LINEAGE",
];

/// A file that is no config file at all has a fault on every line.
const MOST_MESSAGES: usize = 20;

/// The settings of a run, and what the user has to be told about them.
#[derive(Debug, Default)]
pub struct Resolved {
    /// A setting that was given a bad value has the value that it would have without it.
    pub settings: Settings,
    /// The same before one setting was applied to another, and with their placeholders.
    pub as_given: Settings,
    /// Warnings and errors.
    pub messages: Vec<Message>,
}

/// The settings of `process`. Its environment beats the defaults `embedded` in the rewritten file,
/// which beat config files.
pub fn resolve(process: &Process, embedded: &[(String, String)]) -> Resolved {
    let mut given: Vec<_> = embedded
        .iter()
        .map(|(key, value)| Entry::new(key, value, "embedded in the program"))
        .collect();
    let from_environment = environment_entries(&process.environment);

    // Where to look has to be known before looking. Its faults are reported with the rest, below.
    let mut first = Resolved::default();
    given.iter().chain(&from_environment).for_each(|entry| first.apply(entry, false));
    let first = first.settings;
    given.extend(from_environment.into_iter().filter(|entry| {
        let setting = Definition::named(&bare_name(&entry.key));
        !first.suppress_parsing || setting.is_some_and(|setting| setting.group == Group::Config)
    }));

    let mut resolved = Resolved::default();
    let files = config::read(&config_files(&first, process), process, &mut resolved.messages);
    let is_strict = strictness(&files, &given);
    for entry in in_order_of_application(&files) {
        resolved.apply(entry, is_strict && entry.is_typed_by_hand);
    }
    let (embedded, environment) = given.split_at(embedded.len());
    for entry in in_order_of_application(embedded).chain(in_order_of_application(environment)) {
        resolved.apply(entry, false);
    }
    resolved.report_settings_without_effect();
    resolved.as_given = resolved.settings.clone();
    resolved.reconcile(process);
    if resolved.messages.len() > MOST_MESSAGES {
        let rest = resolved.messages.split_off(MOST_MESSAGES);
        let text = format!("{} more faults in the settings are not shown", rest.len());
        let kind =
            if rest.iter().any(Message::is_error) { Message::Error } else { Message::Warning };
        resolved.messages.push(kind(text));
    }
    resolved
}

/// Whether the variables ask for samples or experiments, for which no file need be rewritten. Every
/// process that the runtime is preloaded into asks this, so it reads no config file.
pub fn watches_every_process(variable: impl Fn(String) -> Option<String>) -> bool {
    let text = |name| [PREFIX, OLD_PREFIX].iter().find_map(|it| variable(format!("{it}{name}")));
    let switch = |name| crate::parse_boolean(text(name)?.trim()).ok();
    let mode = text("MODE").and_then(|text| Mode::parse(text.trim(), &mut Vec::new()).ok());
    mode == Some(Mode::Causal)
        || switch("USE_CAUSAL") == Some(true)
        || switch("USE_SAMPLING").unwrap_or(mode == Some(Mode::Sampling))
}

/// The settings for `rocprof-sys-instrument -C files --env NAME=VALUE`, which embeds their
/// [`stored`](Settings::stored) form. Fails with the errors, one a line.
pub fn embedded_defaults(
    process: &Process,
    files: &[PathBuf],
    assignments: &[String],
) -> Result<Resolved, String> {
    let mut resolved = Resolved::default();
    let files = config::read(files, process, &mut resolved.messages);
    let mut flags = Vec::new();
    for assignment in assignments {
        let (name, value) = assignment
            .split_once('=')
            .ok_or_else(|| format!("--env {assignment}: expected NAME=VALUE"))?;
        flags.push(Entry::new(name.trim(), value, "given with --env"));
    }
    let is_strict = strictness(&files, &flags);
    for entry in in_order_of_application(&files) {
        resolved.apply(entry, is_strict && entry.is_typed_by_hand);
    }
    in_order_of_application(&flags).for_each(|entry| resolved.apply(entry, is_strict));
    resolved.report_settings_without_effect();
    let errors = resolved.messages.iter().filter_map(|message| match message {
        Message::Error(text) => Some(text.as_str()),
        Message::Warning(_) => None,
    });
    match errors.collect::<Vec<_>>().join("\n") {
        errors if errors.is_empty() => Ok(resolved),
        errors => Err(errors),
    }
}

/// Those with the old prefix come first, so that the new one wins.
fn environment_entries(environment: &Environment) -> Vec<Entry> {
    let with_prefix = |prefix: &'static str| {
        environment.iter().filter(move |(name, _)| {
            name.strip_prefix(prefix).is_some_and(|name| !OTHER_VARIABLES.contains(&name))
        })
    };
    let variables = with_prefix(OLD_PREFIX).chain(with_prefix(PREFIX));
    variables.map(|(name, value)| Entry::new(name, value, "in the environment")).collect()
}

/// A deprecated name yields to the current one, if both come from the same place.
fn in_order_of_application(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|entry| {
        Definition::formerly_named(&bare_name(&entry.key)).is_none_or(|current| {
            !entries.iter().any(|other| bare_name(&other.key) == current.name)
        })
    })
}

fn config_files(settings: &Settings, process: &Process) -> Vec<PathBuf> {
    if settings.suppress_config {
        return Vec::new();
    }
    if settings.config_file.is_empty() {
        let home = process.environment.get("HOME").filter(|home| !home.is_empty());
        let in_home = HOME_CONFIGS.iter().filter_map(|name| Some(Path::new(home?).join(name)));
        return in_home.filter(|path| path.is_file()).collect();
    }
    config::listed(&expand(&settings.config_file, process, settings), process)
}

fn strictness(files: &[Entry], others: &[Entry]) -> bool {
    let says = |entry: &Entry| {
        (bare_name(&entry.key) == "STRICT_CONFIG")
            .then(|| crate::parse_boolean(entry.value.trim()).ok())?
    };
    files.iter().chain(others).rev().find_map(says).unwrap_or(true)
}

impl Resolved {
    fn warn(&mut self, text: String) {
        self.messages.push(Message::Warning(text));
    }

    fn apply(&mut self, entry: &Entry, unknown_is_error: bool) {
        let Entry { key, value, origin, .. } = entry;
        let name = bare_name(key);
        let renamed = Definition::formerly_named(&name);
        let Some(setting) = renamed.or_else(|| Definition::named(&name)) else {
            return self.report_unknown(entry, unknown_is_error);
        };
        if renamed.is_some() {
            self.warn(format!("{key} ({origin}) is deprecated; use {}", setting.variable()));
        }
        // `export ROCPROFSYS_TRACE=` is how scripts take a value back.
        let value = match value.trim() {
            "" if setting.kind != Kind::List && !setting.default.is_empty() => setting.default,
            value => value,
        };
        let mut remarks = Vec::new();
        let outcome = (setting.check)(value, setting.default, &mut remarks)
            .and_then(|_| self.settings.set(setting, value));
        if let Err(expected) = outcome {
            let value = value.escape_debug();
            self.messages.push(Message::Error(format!("{key} = '{value}' ({origin}): {expected}")));
        }
        remarks.into_iter().for_each(|remark| self.warn(format!("{key} ({origin}): {remark}")));
    }

    fn report_unknown(&mut self, Entry { key, value, origin, .. }: &Entry, is_error: bool) {
        let name = bare_name(key);
        // Upstream's config files have these for every domain of the SDK that wrote them.
        let is_operations = name.starts_with("ROCM_") && name.contains("_OPERATIONS");
        if is_operations && value.trim().is_empty() {
            return;
        }
        let suggestion = did_you_mean(Definition::resembling(&name).map(Definition::variable));
        let text = format!("unknown setting {} ({origin}){suggestion}", key.escape_debug());
        self.messages.push(if is_error { Message::Error(text) } else { Message::Warning(text) });
    }

    fn report_settings_without_effect(&mut self) {
        let mut missing = Vec::new();
        for setting in crate::TABLE.iter().filter(|setting| setting.support != Support::Works) {
            let Some(text) = self.settings.given_text(setting) else { continue };
            if (setting.check)(text, setting.default, &mut Vec::new()) == Ok(true) {
                continue;
            }
            if setting.support == Support::NotYet {
                missing.push(format!("{}={text}", setting.variable()));
            } else {
                self.warn(format!("{} is not needed. {}", setting.variable(), setting.description));
            }
        }
        match &missing[..] {
            [] => {}
            [one] => self.warn(format!("{one} is not supported yet, and has no effect")),
            _ => self
                .warn(format!("{} are not supported yet, and have no effect", missing.join(", "))),
        }
    }

    /// Applies what one setting means for another, so that the stored values are the whole truth.
    fn reconcile(&mut self, process: &Process) {
        let is_launched = process.environment.get(LAUNCHED_PID) == Some(&process.pid.to_string());
        if self.settings.use_causal || self.settings.mode == Mode::Causal {
            self.make_causal();
        }
        if is_launched && !self.is_given("MODE") {
            self.imply("MODE", "sampling");
        }
        if self.settings.mode == Mode::Sampling && !self.is_given("USE_SAMPLING") {
            self.imply("USE_SAMPLING", "true");
        }
        if self.settings.mode == Mode::Coverage {
            if self.is_given("USE_SAMPLING") {
                self.imply("USE_SAMPLING", "false");
            }
            self.imply("TRACE", "false");
            self.imply("PROFILE", "false");
        }
        if self.settings.critical_trace && !self.is_given("USE_OMPT") {
            self.imply("USE_OMPT", "true");
        }
        if self.settings.implies_process_sampling() {
            self.imply("USE_PROCESS_SAMPLING", "true");
        }
        if self.settings.debug && self.settings.verbose < 3 {
            self.imply("VERBOSE", "3");
        }
        if !self.settings.enable_categories.is_empty()
            && !self.settings.disable_categories.is_empty()
        {
            self.messages.push(Message::Error(format!(
                "{PREFIX}ENABLE_CATEGORIES and {PREFIX}DISABLE_CATEGORIES are both set; use one"
            )));
        }
        let mut components = self.settings.timemory_components.iter();
        if !self.settings.profile && components.any(|component| component.is_read_at_run_time()) {
            self.warn(format!(
                "{PREFIX}TIMEMORY_COMPONENTS has no effect, because the profile is turned off"
            ));
        }
        let wants_rocm = self.settings.use_rcclp || !self.settings.rocm_events.is_empty();
        if wants_rocm && !self.settings.use_rocm {
            self.warn(format!(
                "{PREFIX}USE_RCCLP and {PREFIX}ROCM_EVENTS have no effect, because {PREFIX}USE_ROCM is off"
            ));
        }
        for name in ["OUTPUT_PATH", "OUTPUT_PREFIX", "PERFETTO_FILE", "TMPDIR"] {
            let given =
                Definition::named(name).and_then(|setting| self.settings.given_text(setting));
            let Some(template) = given else { continue };
            let (path, remarks) = expand_noting_unknown(template, process, &self.settings);
            remarks.into_iter().for_each(|remark| self.warn(format!("{PREFIX}{name}: {remark}")));
            // These two are used later, when the program may have changed its directory.
            match name {
                "PERFETTO_FILE" if !path.contains('/') => self.imply(name, &path),
                "PERFETTO_FILE" | "TMPDIR" if !path.is_empty() => {
                    self.imply(name, &process.directory.join(path).to_string_lossy());
                }
                _ => {}
            }
        }
    }

    /// Whatever else is recorded would slow the program, and so distort the experiments.
    fn make_causal(&mut self) {
        self.imply("MODE", "causal");
        self.imply("USE_CAUSAL", "true");
        for name in ["TRACE", "PROFILE", "USE_SAMPLING", "USE_PROCESS_SAMPLING"] {
            self.imply(name, "false");
        }
    }

    fn is_given(&self, name: &str) -> bool {
        self.settings.gives(name)
    }

    fn imply(&mut self, name: &str, value: &str) {
        let setting = Definition::named(name).expect("the name is in the table");
        if let Err(expected) = self.settings.set(setting, value) {
            self.messages.push(Message::Error(format!("{PREFIX}{name} = '{value}': {expected}")));
        }
    }
}

//! One row of the table, and finding it by name.

use crate::TABLE;
use crate::message::closest;
use crate::value::{Kind, Value};

/// What the name of every setting starts with.
pub const PREFIX: &str = "ROCPROFSYS_";

/// The prefix from the time when upstream was called omnitrace.
pub(crate) const OLD_PREFIX: &str = "OMNITRACE_";

/// Deprecated names, each with the name that replaced it.
const RENAMED: &[(&str, &str)] = &[
    ("USE_PERFETTO", "TRACE"),
    ("USE_TIMEMORY", "PROFILE"),
    ("USE_THREAD_SAMPLING", "USE_PROCESS_SAMPLING"),
    ("OUTPUT_FILE", "PERFETTO_FILE"),
    ("USE_ROCM_SMI", "USE_AMD_SMI"),
    ("SAMPLING_PROCESS_DURATION", "PROCESS_SAMPLING_DURATION"),
];

/// Whether a setting has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It does what its description says.
    Works,
    /// There is nothing here for it to tune; the description says why.
    NotNeeded,
    /// Its feature is missing.
    NotYet,
}

impl Support {
    /// A few words for a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Works => "works",
            Self::NotNeeded => "not needed",
            Self::NotYet => "not supported yet",
        }
    }
}

/// What a setting is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Group {
    General,
    Recording,
    Trace,
    Profile,
    Output,
    Config,
    Wrappers,
    Sampling,
    Counters,
    Causal,
    Gpu,
    Operations,
}

impl Group {
    /// The name that `rocprof-sys-avail` filters by.
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Recording => "recording",
            Self::Trace => "trace",
            Self::Profile => "profile",
            Self::Output => "output",
            Self::Config => "config",
            Self::Wrappers => "wrappers",
            Self::Sampling => "sampling",
            Self::Counters => "counters",
            Self::Causal => "causal",
            Self::Gpu => "gpu",
            Self::Operations => "operations",
        }
    }
}

/// One setting.
#[derive(Debug)]
pub struct Definition {
    /// The name, without [`PREFIX`].
    pub name: &'static str,
    /// What it holds.
    pub kind: Kind,
    /// The default, as one would write it. It tells what the product does, also where the setting
    /// has no effect.
    pub default: &'static str,
    /// What it is about.
    pub group: Group,
    /// Whether it has an effect.
    pub support: Support,
    /// What it does, or why it is not needed.
    pub description: &'static str,
    pub(crate) check: fn(&str, &str, &mut Vec<String>) -> Result<bool, String>,
}

/// Whether `text` means the same as `default`, or why it is no value of type `T`.
pub(crate) fn check<T: Value>(
    text: &str,
    default: &str,
    remarks: &mut Vec<String>,
) -> Result<bool, String> {
    Ok(Ok(T::parse(text, remarks)?) == T::parse(default, &mut Vec::new()))
}

impl Definition {
    /// The setting with this name, which has no prefix.
    pub fn named(name: &str) -> Option<&'static Self> {
        TABLE.iter().find(|definition| definition.name == name)
    }

    /// The name of its environment variable.
    pub fn variable(&self) -> String {
        format!("{PREFIX}{}", self.name)
    }

    /// Says what was expected, if `text` is no value for this setting.
    pub fn validate(&self, text: &str) -> Result<(), String> {
        (self.check)(text.trim(), self.default, &mut Vec::new()).map(drop)
    }

    /// The setting that `name` is a deprecated name of.
    pub(crate) fn formerly_named(name: &str) -> Option<&'static Self> {
        RENAMED.iter().find(|(old, _)| *old == name).and_then(|(_, new)| Self::named(new))
    }

    /// The setting that `name` was most likely meant to be.
    pub(crate) fn resembling(name: &str) -> Option<&'static Self> {
        let names = TABLE.iter().map(|definition| definition.name);
        let by_spelling = closest(name, names).and_then(Self::named);
        by_spelling.or_else(|| {
            let ending = format!("_{name}");
            TABLE.iter().find(|definition| definition.name.ends_with(&ending))
        })
    }
}

/// The name as the table spells it: upper case, without either prefix.
pub(crate) fn bare_name(key: &str) -> String {
    let key = key.to_ascii_uppercase().replace('-', "_");
    key.strip_prefix(PREFIX).or(key.strip_prefix(OLD_PREFIX)).unwrap_or(&key).to_owned()
}

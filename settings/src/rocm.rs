//! What is traced of ROCm: its domains, their operations, and the counters of its devices.

use regex_lite::{Regex, RegexBuilder};

use crate::message::{closest, did_you_mean};
use crate::value::{Kind, Value, words};
use crate::{Category, Definition, Settings};

macro_rules! domains {
    ($($domain:ident $name:literal $category:literal,)*) => {
        /// A part of ROCm that is traced as a whole.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(missing_docs, reason = "the names say it all")]
        pub enum Domain { $($domain,)* }

        impl Domain {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$domain,)*];

            /// Its name in `ROCM_DOMAINS`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$domain => $name,)* }
            }

            /// The category of what it records.
            pub fn category(self) -> Category {
                match self { $(Self::$domain => const { Category::named($category) },)* }
            }
        }
    };
}

domains! {
    HipRuntimeApi "hip_runtime_api" "rocm_hip_api",
    HipCompilerApi "hip_compiler_api" "rocm_hip_api",
    HsaCoreApi "hsa_core_api" "rocm_hsa_api",
    HsaAmdExtApi "hsa_amd_ext_api" "rocm_hsa_api",
    HsaImageExtApi "hsa_image_ext_api" "rocm_hsa_api",
    HsaFinalizeExtApi "hsa_finalize_ext_api" "rocm_hsa_api",
    MarkerApi "marker_api" "rocm_marker_api",
    RcclApi "rccl_api" "rocm_rccl_api",
    RocdecodeApi "rocdecode_api" "rocm_rocdecode_api",
    RocjpegApi "rocjpeg_api" "rocm_rocjpeg_api",
    KernelDispatch "kernel_dispatch" "rocm_kernel_dispatch",
    MemoryCopy "memory_copy" "rocm_memory_copy",
    MemoryAllocation "memory_allocation" "rocm_memory_allocate",
    ScratchMemory "scratch_memory" "rocm_scratch_memory",
    PageMigration "page_migration" "rocm_page_migration",
}

use Domain::*;

const ALIASES: &[(&str, &[Domain])] = &[
    ("hip_api", &[HipRuntimeApi, HipCompilerApi]),
    ("hip_runtime_api_ext", &[HipRuntimeApi]),
    ("hip_compiler_api_ext", &[HipCompilerApi]),
    ("hsa_api", &[HsaCoreApi, HsaAmdExtApi, HsaImageExtApi, HsaFinalizeExtApi]),
    ("roctx", &[MarkerApi]),
    ("marker_core_range_api", &[MarkerApi]),
    ("rocdecode_api_ext", &[RocdecodeApi]),
    ("kfd_page_migrate", &[PageMigration]),
    ("kfd_event_page_migrate", &[PageMigration]),
    // Streams are always followed.
    ("hip_stream", &[]),
];

/// Upstream accepts these too, and records nothing for them.
#[rustfmt::skip]
const UNRECORDED: &[&str] = &[
    "ompt", "runtime_initialization", "kfd_event_page_fault", "kfd_event_queue",
    "kfd_event_unmap_from_gpu", "kfd_event_dropped_events", "kfd_page_fault", "kfd_queue",
];

/// The value of `ROCM_DOMAINS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domains(u32);

impl Value for Domains {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let single = Domain::ALL.iter().map(|it| (it.name(), std::slice::from_ref(it)));
        let known = single.chain(ALIASES.iter().copied());
        let mut set = 0;
        for word in words(&text.to_ascii_lowercase().replace(':', ",")) {
            if let Some((_, domains)) = known.clone().find(|(name, _)| *name == word) {
                domains.iter().for_each(|&domain| set |= 1 << domain as u32);
            } else if UNRECORDED.contains(&word) {
                remarks.push(format!("nothing is recorded for the domain '{word}'"));
            } else {
                let names = || known.clone().map(|(name, _)| name);
                let meant = closest(word, names()).or(names().find(|it| it.starts_with(word)));
                let remedy = match did_you_mean(meant) {
                    none if none.is_empty() => {
                        let all: Vec<_> = Domain::ALL.iter().map(|it| it.name()).collect();
                        format!("; expected hip_api, hsa_api, {}", all.join(", "))
                    }
                    suggestion => suggestion,
                };
                return Err(format!("there is no domain '{word}'{remedy}"));
            }
        }
        Ok(Self(set))
    }
}

/// Regular expressions over the names of operations, in any letter case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns(Vec<Regex>);

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Regex::as_str).eq(other.0.iter().map(Regex::as_str))
    }
}

impl Value for Patterns {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let compile = |word| {
            let regex = RegexBuilder::new(word).case_insensitive(true).build();
            regex.map_err(|error| format!("'{word}' is no regular expression: {error}"))
        };
        // A colon separates too, but not in `[[:digit:]]` or `(?:a|b)`.
        let parts = words(text).flat_map(|word| {
            let is_plain = !word.contains("[:") && !word.contains("(?");
            word.split(move |it| it == ':' && is_plain).filter(|part| !part.is_empty())
        });
        parts.map(compile).collect::<Result<_, _>>().map(Self)
    }
}

impl Patterns {
    fn match_in(&self, name: &str) -> bool {
        self.0.iter().any(|regex| regex.is_match(name))
    }
}

/// Which operations of a domain are recorded. Asking allocates, so it is done once for each.
#[derive(Clone, Debug)]
pub struct Operations {
    kept: Patterns,
    excluded: Patterns,
}

impl Operations {
    /// Whether the operation of this name is recorded.
    pub fn keeps(&self, name: &str) -> bool {
        (self.kept.0.is_empty() || self.kept.match_in(name)) && !self.excluded.match_in(name)
    }
}

/// One word of `ROCM_EVENTS`: `NAME[instance]:device=N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceEvent {
    /// The name of the counter, which only the SDK can check.
    pub name: String,
    /// None is the sum of all.
    pub instance: Option<u32>,
    /// None is every GPU.
    pub device: Option<u32>,
}

impl DeviceEvent {
    /// Its name in the outputs.
    pub fn label(&self) -> String {
        self.instance.map_or(self.name.clone(), |instance| format!("{}[{instance}]", self.name))
    }

    fn parse(word: &str) -> Option<Self> {
        let (counter, device) = match word.split_once(':') {
            Some((counter, rest)) => {
                (counter, Some(rest.to_ascii_lowercase().strip_prefix("device=")?.parse().ok()?))
            }
            None => (word, None),
        };
        let (name, instance) = match counter.split_once('[') {
            Some((name, rest)) => (name, Some(rest.strip_suffix(']')?.parse().ok()?)),
            None => (counter, None),
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_name.then(|| Self { name: name.to_owned(), instance, device })
    }
}

impl Value for Vec<DeviceEvent> {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let mut events = Vec::new();
        for word in words(text) {
            let event = DeviceEvent::parse(word).ok_or_else(|| {
                format!("'{word}' is no counter; write SQ_WAVES, or TCC_HIT[0]:device=1")
            })?;
            if !events.contains(&event) {
                events.push(event);
            }
        }
        Ok(events)
    }
}

impl Settings {
    /// Whether a domain is traced, by `USE_ROCM`, `ROCM_DOMAINS` and `USE_RCCLP`.
    pub fn traces(&self, domain: Domain) -> bool {
        let is_listed = self.rocm_domains.0 >> domain as u32 & 1 != 0;
        self.use_rocm && (is_listed || domain == RcclApi && self.use_rcclp)
    }

    /// What the `ROCM_<DOMAIN>_OPERATIONS` settings say.
    pub fn operations(&self, domain: Domain) -> Operations {
        let [kept, excluded] = ["", "_EXCLUDE"].map(|end| {
            let name = format!("ROCM_{}_OPERATIONS{end}", domain.name().to_ascii_uppercase());
            let text = Definition::named(&name).map_or("", |setting| self.text_of(setting));
            Patterns::parse(text, &mut Vec::new()).unwrap_or_default()
        });
        Operations { kept, excluded }
    }
}

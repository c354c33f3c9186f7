//! The names of performance counters: the kernel's, the `perf` command's and PAPI's presets.

use crate::message::{closest, did_you_mean};
use crate::value::{Kind, Value, words};

/// The most counters that a run reads.
pub const MOST_COUNTERS: usize = 16;

// The types of `perf_event_attr`.
const HARDWARE: u32 = 0;
pub(crate) const SOFTWARE: u32 = 1;
const CACHE: u32 = 3;
const RAW: u32 = 4;

// The three bytes of a cache event: the cache, the access and its result.
const L1D: u64 = 0;
const L1I: u64 = 1;
const LAST_LEVEL: u64 = 2;
const DTLB: u64 = 3;
const ITLB: u64 = 4;
const WRITE: u64 = 1 << 8;
const MISS: u64 = 1 << 16;

/// Type, number, the kernel's name after `PERF_COUNT_`, those of `perf`, and what is counted.
type Row = (u32, u64, &'static str, &'static [&'static str], &'static str);

#[rustfmt::skip]
const EVENTS: &[Row] = &[
    (HARDWARE, 0, "HW_CPU_CYCLES", &["cycles", "cpu-cycles"], "Cycles"),
    (HARDWARE, 1, "HW_INSTRUCTIONS", &["instructions"], "Instructions retired"),
    (HARDWARE, 2, "HW_CACHE_REFERENCES", &["cache-references"], "Accesses to the last cache"),
    (HARDWARE, 3, "HW_CACHE_MISSES", &["cache-misses"], "Misses in the last cache"),
    (HARDWARE, 4, "HW_BRANCH_INSTRUCTIONS", &["branches", "branch-instructions"], "Branches retired"),
    (HARDWARE, 5, "HW_BRANCH_MISSES", &["branch-misses"], "Branches mispredicted"),
    (HARDWARE, 6, "HW_BUS_CYCLES", &["bus-cycles"], "Bus cycles"),
    (HARDWARE, 7, "HW_STALLED_CYCLES_FRONTEND", &["stalled-cycles-frontend"], "Cycles stalled in the front end"),
    (HARDWARE, 8, "HW_STALLED_CYCLES_BACKEND", &["stalled-cycles-backend"], "Cycles stalled in the back end"),
    (HARDWARE, 9, "HW_REF_CPU_CYCLES", &["ref-cycles"], "Cycles at the nominal frequency"),
    (CACHE, L1D, "HW_CACHE_L1D:READ:ACCESS", &["L1-dcache-loads"], "Loads from the L1 data cache"),
    (CACHE, L1D | MISS, "HW_CACHE_L1D:READ:MISS", &["L1-dcache-load-misses"], "Load misses in the L1 data cache"),
    (CACHE, L1D | WRITE, "HW_CACHE_L1D:WRITE:ACCESS", &["L1-dcache-stores"], "Stores to the L1 data cache"),
    (CACHE, L1D | WRITE | MISS, "HW_CACHE_L1D:WRITE:MISS", &["L1-dcache-store-misses"], "Store misses in the L1 data cache"),
    (CACHE, L1I, "HW_CACHE_L1I:READ:ACCESS", &["L1-icache-loads"], "Loads from the L1 instruction cache"),
    (CACHE, L1I | MISS, "HW_CACHE_L1I:READ:MISS", &["L1-icache-load-misses"], "Misses in the L1 instruction cache"),
    (CACHE, LAST_LEVEL, "HW_CACHE_LL:READ:ACCESS", &["LLC-loads"], "Loads from the last cache"),
    (CACHE, LAST_LEVEL | MISS, "HW_CACHE_LL:READ:MISS", &["LLC-load-misses"], "Load misses in the last cache"),
    (CACHE, LAST_LEVEL | WRITE, "HW_CACHE_LL:WRITE:ACCESS", &["LLC-stores"], "Stores to the last cache"),
    (CACHE, LAST_LEVEL | WRITE | MISS, "HW_CACHE_LL:WRITE:MISS", &["LLC-store-misses"], "Store misses in the last cache"),
    (CACHE, DTLB, "HW_CACHE_DTLB:READ:ACCESS", &["dTLB-loads"], "Loads through the data TLB"),
    (CACHE, DTLB | MISS, "HW_CACHE_DTLB:READ:MISS", &["dTLB-load-misses"], "Load misses in the data TLB"),
    (CACHE, DTLB | WRITE | MISS, "HW_CACHE_DTLB:WRITE:MISS", &["dTLB-store-misses"], "Store misses in the data TLB"),
    (CACHE, ITLB | MISS, "HW_CACHE_ITLB:READ:MISS", &["iTLB-load-misses"], "Misses in the instruction TLB"),
    (SOFTWARE, 0, "SW_CPU_CLOCK", &["cpu-clock"], "Nanoseconds by the CPU's timer"),
    (SOFTWARE, 1, "SW_TASK_CLOCK", &["task-clock"], "Nanoseconds on a CPU"),
    (SOFTWARE, 2, "SW_PAGE_FAULTS", &["page-faults", "faults"], "Page faults of any kind"),
    (SOFTWARE, 3, "SW_CONTEXT_SWITCHES", &["context-switches", "cs"], "Switches to another task"),
    (SOFTWARE, 4, "SW_CPU_MIGRATIONS", &["cpu-migrations", "migrations"], "Moves to another CPU"),
    (SOFTWARE, 5, "SW_PAGE_FAULTS_MIN", &["minor-faults"], "Page faults that needed no I/O"),
    (SOFTWARE, 6, "SW_PAGE_FAULTS_MAJ", &["major-faults"], "Page faults that needed I/O"),
];

/// The presets that one of the kernel's generic events stands for.
const PRESETS: &[(&str, &str)] = &[
    ("PAPI_TOT_CYC", "cycles"),
    ("PAPI_REF_CYC", "ref-cycles"),
    ("PAPI_TOT_INS", "instructions"),
    ("PAPI_BR_INS", "branches"),
    ("PAPI_BR_MSP", "branch-misses"),
    ("PAPI_LD_INS", "L1-dcache-loads"),
    ("PAPI_SR_INS", "L1-dcache-stores"),
    ("PAPI_STL_ICY", "stalled-cycles-frontend"),
    ("PAPI_RES_STL", "stalled-cycles-backend"),
    ("PAPI_L1_DCR", "L1-dcache-loads"),
    ("PAPI_L1_DCW", "L1-dcache-stores"),
    ("PAPI_L1_DCM", "L1-dcache-load-misses"),
    ("PAPI_L1_LDM", "L1-dcache-load-misses"),
    ("PAPI_L1_STM", "L1-dcache-store-misses"),
    ("PAPI_L1_ICR", "L1-icache-loads"),
    ("PAPI_L1_ICM", "L1-icache-load-misses"),
    ("PAPI_L3_TCA", "cache-references"),
    ("PAPI_L3_TCM", "cache-misses"),
    ("PAPI_L3_DCR", "LLC-loads"),
    ("PAPI_L3_DCW", "LLC-stores"),
    ("PAPI_L3_LDM", "LLC-load-misses"),
    ("PAPI_L3_STM", "LLC-store-misses"),
    ("PAPI_TLB_DM", "dTLB-load-misses"),
    ("PAPI_TLB_IM", "iTLB-load-misses"),
];

/// An event of `perf_event_open`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// Its name in messages and outputs.
    pub name: String,
    /// What it counts.
    pub description: String,
    /// The `type` of `perf_event_attr`.
    pub kind: u32,
    /// The `config` of `perf_event_attr`.
    pub config: u64,
    /// Whether it counts in user mode.
    pub in_user_mode: bool,
    /// Whether it counts in the kernel, which takes a privilege.
    pub in_kernel: bool,
}

impl Counter {
    /// Every counter that has a name: by the kernel's names, and then the presets.
    pub fn all() -> impl Iterator<Item = Self> {
        let events = EVENTS.iter().map(|row| Self::of(format!("perf::PERF_COUNT_{}", row.2), row));
        events.chain(PRESETS.iter().filter_map(|(name, _)| Self::plain(name)))
    }

    /// The counter that `text` names, in any letter case, or why there is none.
    pub fn named(text: &str) -> Result<Self, String> {
        let upper = text.to_ascii_uppercase();
        let name = upper.strip_prefix("PERF::").unwrap_or(&upper);
        let (name, modes) = match name.rsplit_once(':') {
            Some((name, modes @ ("U" | "K" | "UK" | "KU"))) => (name, modes),
            _ => (name, ""),
        };
        let mut counter = Self::plain(name).ok_or_else(|| why_unknown(text, name))?;
        if !modes.is_empty() {
            (counter.in_user_mode, counter.in_kernel) = (modes.contains('U'), modes.contains('K'));
            let suffix = format!(":{}", modes.to_ascii_lowercase());
            counter.name += &suffix;
            counter.description += &suffix;
        }
        Ok(counter)
    }

    /// `name` is in upper case.
    fn plain(name: &str) -> Option<Self> {
        if let Some((preset, event)) = PRESETS.iter().find(|(preset, _)| *preset == name) {
            let row = EVENTS.iter().find(|row| row.3.contains(event))?;
            return Some(Self::of((*preset).to_owned(), row));
        }
        let is_named = |row: &&Row| {
            name.strip_prefix("PERF_COUNT_") == Some(row.2)
                || row.3.iter().any(|short| short.eq_ignore_ascii_case(name))
        };
        if let Some(row) = EVENTS.iter().find(is_named) {
            return Some(Self::of(row.3[0].to_owned(), row));
        }
        let digits = name.strip_prefix('R').filter(|digits| !digits.starts_with('+'))?;
        let config = u64::from_str_radix(digits, 16).ok()?;
        let raw = Self::of(format!("r{config:x}"), &(RAW, config, "", &[], ""));
        Some(Self { description: format!("Raw event {config:#x}"), ..raw })
    }

    fn of(name: String, &(kind, config, _, _, description): &Row) -> Self {
        // The scheduler's events happen in the kernel: in user mode they would always read 0.
        let in_kernel = kind == SOFTWARE && matches!(config, 3 | 4);
        Self { name, description: description.into(), kind, config, in_user_mode: true, in_kernel }
    }

    /// The name of its readings in a recording, and of the files of its profile.
    pub fn component_name(&self) -> String {
        format!("papi_array_{}", self.name.replace([':', '-'], "_"))
    }
}

fn why_unknown(text: &str, name: &str) -> String {
    const LISTING: &str = "rocprof-sys-avail -H lists the names";
    let text = text.escape_debug();
    if name.starts_with("NET:::") {
        return format!(
            "'{text}' is not read; ROCPROFSYS_NETWORK_INTERFACE counts network traffic"
        );
    }
    if name.starts_with("PAPI_") {
        return format!(
            "'{text}' is no preset that the kernel has a generic event for ({LISTING}); give this \
             CPU's own event by its code, as in r01c2"
        );
    }
    let names = EVENTS.iter().flat_map(|row| row.3).copied();
    let suggestion = did_you_mean(closest(&name.to_ascii_lowercase(), names));
    format!("there is no counter '{text}' ({LISTING}){suggestion}")
}

/// The value of `PAPI_EVENTS`: each counter once, in the order given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counters(Vec<Counter>);

impl std::ops::Deref for Counters {
    type Target = [Counter];

    fn deref(&self) -> &[Counter] {
        &self.0
    }
}

impl Value for Counters {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let mut chosen: Vec<Counter> = Vec::new();
        for word in words(text) {
            match Counter::named(word) {
                Ok(counter) if chosen.iter().any(|c| c.description == counter.description) => {
                    remarks.push(format!("{word} is the same event as one before it"));
                }
                Ok(_) if chosen.len() == MOST_COUNTERS => {
                    remarks
                        .push(format!("{word} is left out: {MOST_COUNTERS} counters is the most"));
                }
                Ok(counter) => chosen.push(counter),
                Err(why) => remarks.push(why),
            }
        }
        Ok(Self(chosen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_kernels_numbers() {
        for (text, expected) in [
            ("papi_tot_ins", ("PAPI_TOT_INS", 0, 1, true, false)),
            ("perf::PERF_COUNT_HW_CACHE_REFERENCES", ("cache-references", 0, 2, true, false)),
            ("PERF_COUNT_SW_PAGE_FAULTS", ("page-faults", 1, 2, true, false)),
            ("perf::CYCLES:k", ("cycles:k", 0, 0, false, true)),
            ("cs", ("context-switches", 1, 3, true, true)),
            ("LLC-store-misses", ("LLC-store-misses", 3, 0x1_01_02, true, false)),
            ("r01C2:uk", ("r1c2:uk", 4, 0x1c2, true, true)),
        ] {
            let c = Counter::named(text).unwrap();
            assert_eq!((&*c.name, c.kind, c.config, c.in_user_mode, c.in_kernel), expected);
        }
    }

    #[test]
    fn every_listed_name_is_taken() {
        assert_eq!(Counter::all().count(), EVENTS.len() + PRESETS.len());
        for listed in Counter::all() {
            assert_eq!(Counter::named(&listed.name).unwrap().description, listed.description);
        }
    }

    #[test]
    fn a_bad_name_is_explained_and_the_others_stay() {
        let mut remarks = Vec::new();
        let text = "cycels, PAPI_DP_OPS PAPI_TOT_CYC cycles r r+1 faults";
        let counters = Counters::parse(text, &mut remarks).unwrap();
        let names: Vec<_> = counters.iter().map(|counter| &counter.name).collect();
        assert_eq!(names, ["PAPI_TOT_CYC", "page-faults"]);
        let expected = ["cycles", "by its code", "the same event", "no counter", "no counter"];
        assert_eq!(remarks.len(), expected.len());
        assert!(remarks.iter().zip(expected).all(|(r, part)| r.contains(part)), "{remarks:?}");

        let many: String = (0..20).map(|code| format!("r{code} ")).collect();
        assert_eq!(Counters::parse(&many, &mut remarks).unwrap().len(), MOST_COUNTERS);
    }
}

//! The names that the outputs show. Sites that would look the same share one label.

use std::collections::BTreeSet;

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Muting, Site, SiteKind};
use rocprof_sys_recording::{MutingHistory, Recording};
use rocprof_sys_symbols::demangle;
use rustc_hash::FxHashMap;

use crate::memo::Memo;
use crate::parallel;
use crate::places::Places;

/// The index of a label.
pub type LabelId = u32;

/// The number of names whose demangling pays for a thread.
const NAMES_WORTH_A_THREAD: u64 = 500;

/// A function, loop or region as the outputs show it.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub name: String,
    /// The name, marked if the function was muted, so that no part of its calls passes for all.
    pub text: String,
    pub category: String,
    pub file: String,
    pub line: u32,
    pub is_loop: bool,
    /// Whether it names a device, or what ran on one.
    pub is_of_a_device: bool,
    /// When it was muted, and when it was recorded again.
    pub muted: Vec<(u64, Option<u64>)>,
}

#[derive(Default)]
pub struct Labels {
    labels: Vec<Label>,
    of_site: FxHashMap<SiteId, LabelId>,
    unknown: Label,
    /// The number of sites that the recording does not name.
    pub nameless: u64,
    /// Says which places could not be looked up.
    pub note: Option<String>,
}

impl Labels {
    /// Labels for `sites`, and for all that were muted.
    pub fn new(recording: &mut Recording, mut sites: BTreeSet<SiteId>) -> Self {
        let mutings: MutingHistory = recording.records().collect();
        sites.extend(recording.records::<Muting>().map(|muting| muting.site));
        recording.name_from_modules(sites.iter().copied());

        let places = Places::of(recording, &sites);
        let describe = |site| describe(places.complete(site).as_ref().unwrap_or(site));
        let sites = Vec::from_iter(sites);
        let workers = parallel::workers(sites.len() as u64, NAMES_WORTH_A_THREAD);
        let described = parallel::map(&sites, workers, |&id| recording.site(id).map(describe));
        let mut this = Self { unknown: named("[unknown]".into()), ..Self::default() };
        this.note = places.note();
        let mut by_name = FxHashMap::default();
        for (site, label) in sites.into_iter().zip(described) {
            this.nameless += u64::from(label.is_none());
            let label = label.unwrap_or_else(|| named(format!("[unknown site {site}]")));
            let id =
                by_name.entry((label.name.clone(), label.category.clone())).or_insert_with(|| {
                    this.labels.push(label);
                    this.labels.len() as LabelId - 1
                });
            this.of_site.insert(site, *id);
            let spans = mutings.spans(site).iter();
            let periods =
                spans.map(|span| (span.start, Some(span.end).filter(|&end| end < u64::MAX)));
            this.labels[*id as usize].muted.extend(periods);
        }
        for label in this.labels.iter_mut().filter(|label| !label.muted.is_empty()) {
            label.muted.sort_unstable();
            label.text += " [muted]";
        }
        this
    }

    /// Labels that belong to no sites.
    pub fn of_list(labels: Vec<Label>) -> Self {
        Self { labels, unknown: named("[unknown]".into()), ..Self::default() }
    }

    pub fn all(&self) -> &[Label] {
        &self.labels
    }

    pub fn muted(&self) -> impl Iterator<Item = &Label> {
        self.labels.iter().filter(|label| !label.muted.is_empty())
    }

    pub fn id_of(&self, site: SiteId) -> LabelId {
        self.of_site.get(&site).copied().unwrap_or(self.labels.len() as LabelId)
    }

    pub fn get(&self, id: LabelId) -> &Label {
        self.labels.get(id as usize).unwrap_or(&self.unknown)
    }

    pub fn of(&self, site: SiteId) -> &Label {
        self.get(self.id_of(site))
    }
}

/// A label that has nothing but a name.
pub fn named(name: String) -> Label {
    Label { text: name.clone(), name, category: "host".into(), ..Label::default() }
}

fn describe(site: &Site) -> Label {
    static DEMANGLED: Memo<String, String> = Memo::new();
    let demangled = || DEMANGLED.answer(site.name.as_str(), || demangle(&site.name).into());
    let is_code = matches!(site.kind, SiteKind::Function | SiteKind::Loop) && !site.literal;
    let mut label = named(if is_code { demangled() } else { site.name.clone() });
    if !site.category.is_empty() {
        label.category.clone_from(&site.category);
    }
    Label {
        file: site.file.clone(),
        line: site.line,
        is_loop: site.kind == SiteKind::Loop,
        ..label
    }
}

/// The FNV-1a hash of a label, which is the same in every run and never 0.
pub fn hash_of(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step).max(1)
}

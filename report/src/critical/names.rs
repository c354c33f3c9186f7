//! The functions of all processes, by name, each with its time in all.

use rustc_hash::FxHashMap;

use crate::labels::{Label, named};

pub type NameId = u32;

/// What the time on the path is called where no function has it.
#[derive(Clone, Copy)]
pub enum Filler {
    NoCall,
    NoSample,
    Lost,
    ProcessStart,
    DeviceLatency,
    BeforeTheStart,
}

const FILLERS: [&str; 6] = [
    "[no recorded call]",
    "[no sample]",
    "[events missing]",
    "[start of a process]",
    "[device latency]",
    "[unknown wait before the start]",
];
/// The category of the fillers, and of waits without a cause.
const NO_FUNCTION: &str = "none";

impl From<Filler> for NameId {
    fn from(filler: Filler) -> Self {
        filler as Self
    }
}

pub struct Name {
    pub label: Label,
    pub is_muted: bool,
    /// Whether it is a call of a library, whose time is often a wait.
    pub is_wrapped: bool,
    /// Its self time, by the calls and by the samples.
    pub total_ns: [u64; 2],
}

pub struct Names {
    pub all: Vec<Name>,
    /// A kernel has the name of the function that launches it.
    ids: FxHashMap<(String, bool), NameId>,
}

impl Default for Names {
    fn default() -> Self {
        let mut this = Self { all: Vec::new(), ids: FxHashMap::default() };
        FILLERS.into_iter().for_each(|text| _ = this.filler(text.into()));
        this
    }
}

impl Names {
    pub fn add(&mut self, label: &Label) -> (NameId, &mut Name) {
        let id = *self.ids.entry((label.name.clone(), label.is_of_a_device)).or_insert_with(|| {
            let label = Label { muted: Vec::new(), ..label.clone() };
            self.all.push(Name { label, is_muted: false, is_wrapped: false, total_ns: [0; 2] });
            self.all.len() as NameId - 1
        });
        let name = &mut self.all[id as usize];
        name.is_muted |= !label.muted.is_empty();
        (id, name)
    }

    pub fn filler(&mut self, text: String) -> NameId {
        self.add(&Label { category: NO_FUNCTION.into(), ..named(text) }).0
    }

    /// That of a function of the host.
    pub fn find(&self, text: &str) -> Option<NameId> {
        self.ids.get(&(text.to_owned(), false)).copied()
    }

    pub fn text(&self, id: NameId) -> &str {
        &self.all[id as usize].label.name
    }
}

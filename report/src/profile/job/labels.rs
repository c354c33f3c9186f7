//! The labels of several ranks. Those with the same name and category are one.

use rustc_hash::FxHashMap;

use crate::labels::{Label, LabelId};

#[derive(Default)]
pub struct SharedLabels {
    pub all: Vec<Label>,
    /// By category, and then by name.
    ids: FxHashMap<String, FxHashMap<String, LabelId>>,
}

impl SharedLabels {
    /// A label counts as muted from when it first was on any rank.
    pub fn id_of(&mut self, label: &Label) -> LabelId {
        let known = self.ids.get(&label.category).and_then(|by_name| by_name.get(&label.name));
        let Some(&id) = known else {
            let id = self.all.len() as LabelId;
            self.ids.entry(label.category.clone()).or_default().insert(label.name.clone(), id);
            self.all.push(label.clone());
            return id;
        };
        let shared = &mut self.all[id as usize];
        if !label.muted.is_empty() && (shared.muted.is_empty() || label.muted < shared.muted) {
            shared.clone_from(label);
        }
        id
    }
}

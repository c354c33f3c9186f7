//! What a run has measured for each call: its components, and its performance counters.

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Site, SiteKind};
use rocprof_sys_settings::{Component, Settings};

use super::Subject;
use super::rows::{self, Row};
use crate::labels::LabelId;
use crate::run::Run;
use crate::tree::{self, Tree};

/// Each has a profile of its own.
pub(super) struct Measured {
    pub subject: Subject,
    pub component: Component,
    /// The sites that name its readings; none if the times of the events are enough.
    keys: Vec<SiteId>,
}

impl Measured {
    /// Adds a note for each that was asked for in vain.
    pub fn all(run: &Run, notes: &mut Vec<String>) -> Vec<Self> {
        let (settings, mut all) = (&run.settings, Vec::new());
        for &component in settings.timemory_components.iter() {
            if component == Component::Counters && !settings.papi_events.is_empty() {
                continue;
            }
            let (name, is_read) = (component.name(), component.is_read_at_run_time());
            let keys = if is_read { keys_of(run, name) } else { Vec::new() };
            if is_read && keys.is_empty() {
                notes.push(format!("The recording holds no readings of {name}."));
                continue;
            }
            let (names, description) = (component.names(), component.description());
            let subject = Subject { name, names, description, has_only_sums: false };
            all.push(Self { subject, component, keys });
        }
        for counter in settings.papi_events.iter() {
            let name = counter.component_name();
            let keys = keys_of(run, &name);
            // If there are none, the runtime has said why.
            if !keys.is_empty() {
                let names: &[&str] = vec![&*name.leak()].leak();
                let description = counter.description.clone().leak();
                let subject = Subject { name: names[0], names, description, has_only_sums: false };
                all.push(Self { subject, component: Component::Counters, keys });
            }
        }
        all
    }

    /// The time of the devices, whose tree is theirs.
    pub fn of_devices() -> Self {
        Self { subject: super::devices::TIME, component: Component::WallClock, keys: Vec::new() }
    }

    /// None if its tree is the run's own.
    pub fn fold(&self, run: &Run) -> Option<Tree> {
        (!self.keys.is_empty())
            .then(|| tree::fold_component(&run.recording, &self.keys, run.shape()))
    }

    /// As [`rows::of`].
    pub fn rows(
        &self,
        settings: &Settings,
        tree: &Tree,
        label_of: impl Fn(u32) -> LabelId,
    ) -> (Vec<Row>, Vec<String>) {
        let (mut rows, notes) = rows::of(settings, tree, label_of);
        if self.component == Component::TripCount {
            rows.iter_mut().for_each(Row::count_trips);
        }
        (rows, notes)
    }
}

fn keys_of(run: &Run, name: &str) -> Vec<SiteId> {
    let is_key = |site: &&Site| site.kind == SiteKind::Component && site.name == name;
    run.recording.sites().filter(is_key).map(|site| site.id).collect()
}

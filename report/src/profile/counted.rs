//! A profile for each performance counter that was read at entries and exits.

use rocprof_sys_recording::records::{Site, SiteKind};
use rocprof_sys_settings::Component;

use super::{Profile, Subject};
use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::tree;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    for counter in run.settings.papi_events.iter() {
        let name = counter.component_name();
        let is_key = |site: &&Site| site.kind == SiteKind::Component && site.name == name;
        let keys: Vec<_> = run.recording.sites().filter(is_key).map(|site| site.id).collect();
        // The runtime has said why.
        if keys.is_empty() {
            continue;
        }
        let tree = tree::fold_component(&run.recording, &keys, run.shape());
        let mut profile = Profile::new(run, Component::Counters, &tree);
        let names: &[&str] = vec![&*name.leak()].leak();
        let description = counter.description.clone().leak();
        profile.subject = Subject { name: names[0], names, description, ..profile.subject };
        profile.publish(outputs)?;
    }
    Ok(())
}

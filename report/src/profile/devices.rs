//! The profiles of the devices: their time, and one for each counter of each.

use std::collections::BTreeMap;

use rocprof_sys_recording::devices::Work;
use rocprof_sys_settings::Component;

use super::number::Notation;
use super::unit::Unit;
use super::{Owner, Profile, Subject, rows};
use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::tree::StackFold;

/// The values of a counter that has fractions are kept as whole numbers of this many to one.
const PARTS_OF_ONE: u64 = 1_000_000;

pub(super) const TIME: Subject = Subject {
    name: "device_time",
    names: &["device_time"],
    description: "Time of kernels and transfers on each device",
    has_only_sums: false,
};

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let (devices, settings) = (&run.devices, &run.settings);
    if !settings.profile {
        return Ok(());
    }
    let mut write = |subject, unit, tree: &_| {
        let rows = rows::of(settings, tree, |label| label);
        Profile::new(Owner::of(run), subject, unit, &devices.labels, rows).publish(outputs)
    };
    if devices.have_times() {
        let unit = Unit::of(settings, Component::WallClock, run.timebase.ns_per_tick());
        write(TIME, unit, &devices.tree)?;
    }
    for (id, fold) in fold_counters(run) {
        let counter = &devices.catalog.counters[&id];
        let device = &devices.catalog.devices[&counter.device];
        let name = format!("rocprof-device-{}-{}", device.index, counter.name.replace('/', "_"));
        let names: &[&str] = vec![&*name.leak()].leak();
        let description = format!("{} of each kernel on {}", counter.name, device.label).leak();
        let subject = Subject { name: names[0], names, description, has_only_sums: false };
        let decimals = u32::try_from(settings.precision).unwrap_or(3);
        let unit = Unit::plain("", parts(run, id), Notation::new(decimals, settings.scientific));
        write(subject, unit, &fold.tree)?;
    }
    Ok(())
}

fn parts(run: &Run, counter: u32) -> u64 {
    if run.devices.counters[&counter] { 1 } else { PARTS_OF_ONE }
}

fn fold_counters(run: &Run) -> BTreeMap<u32, StackFold> {
    let (devices, mut folds) = (&run.devices, BTreeMap::new());
    for activity in devices.in_order().take_while(|_| !devices.counters.is_empty()) {
        if let Work::Counter { counter, value, .. } = activity.work {
            let amount = (value * parts(run, counter) as f64).round() as i64;
            let fold = folds.entry(counter).or_insert_with(|| StackFold::new(usize::MAX));
            fold.add(0, [devices.catalog.label(&activity)].into_iter(), amount, activity.start);
        }
    }
    folds
}

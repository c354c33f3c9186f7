//! The gates of the rewritten files: one byte a site, which its probes test inline.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use rocprof_sys_recording::probe::{CONTROL_GATES, GATE_OPEN, SiteId};

use crate::modules::{self, MODULES, Module, Registry};
use crate::probe;
use crate::process::Process;
use crate::wiped::WIPED;

/// The bits that gates may have. Those of a module that is loaded later start with them.
static ALLOWED: AtomicU8 = AtomicU8::new(GATE_OPEN);

/// The gate of a muted site: no probe tests this bit, and a forked child can tell it from 0.
const MUTED: u8 = 4;

/// The gates of a module; none while it is unloaded.
pub(crate) fn of<'a>(module: &Module, registry: &'a Registry) -> &'a [AtomicU8] {
    let Some(control) = module.control(registry) else { return &[] };
    // SAFETY: the gates follow the control block, and stay mapped while the registry is locked.
    unsafe {
        let first = control.byte_add(CONTROL_GATES as usize).cast();
        std::slice::from_raw_parts(first, module.record.site_count as usize)
    }
}

fn set_probe(module: &Module, registry: &Registry) {
    if let Some(control) = module.control(registry) {
        // SAFETY: the word is aligned, and stays mapped while the registry is locked.
        let word = unsafe { AtomicU64::from_ptr(&raw mut (*control).probe) };
        word.store(probe::address() as u64, Ordering::Release);
    }
}

fn set_gates(module: &Module, registry: &Registry) {
    let bits = ALLOWED.load(Ordering::Relaxed);
    for gate in of(module, registry).iter().filter(|gate| gate.load(Ordering::Relaxed) != MUTED) {
        gate.store(bits, Ordering::Relaxed);
    }
}

/// Closes the gate of a site whatever the others have, or makes it one of them again.
pub(crate) fn set_muted(site: SiteId, is_muted: bool, registry: &Registry) {
    let bits = if is_muted { MUTED } else { ALLOWED.load(Ordering::Relaxed) };
    if let Some(gate) =
        modules::of_site(site).and_then(|(module, row)| of(module, registry).get(row as usize))
    {
        gate.store(bits, Ordering::Relaxed);
    }
}

pub(crate) fn muted_sites(registry: &Registry) -> Vec<SiteId> {
    let gates =
        MODULES.iter().flat_map(|module| (module.record.first_site..).zip(of(module, registry)));
    gates.filter(|(_, gate)| gate.load(Ordering::Relaxed) == MUTED).map(|(site, _)| site).collect()
}

/// Lets a module that was just loaded call the probe.
pub(crate) fn connect(module: &Module, registry: &Registry) {
    set_probe(module, registry);
    std::sync::atomic::fence(Ordering::Release);
    // It may have been loaded before.
    if let Some(process) = Process::of_memory().filter(|process| process.muter.has_begun()) {
        let gates = (module.record.first_site..).zip(of(module, registry));
        for (_, gate) in gates.filter(|&(site, _)| process.muter.is_muted(site)) {
            gate.store(MUTED, Ordering::Relaxed);
        }
    }
    set_gates(module, registry);
}

/// Tells every module that [`probe::address`] has changed.
pub(crate) fn switch_probe() {
    let registry = WIPED.registry.lock();
    MODULES.iter().for_each(|module| set_probe(module, &registry));
}

/// Gives every gate these bits, now and in modules that are loaded later.
pub(crate) fn set_all(bits: u8) {
    let registry = WIPED.registry.lock();
    if ALLOWED.swap(bits, Ordering::Relaxed) != bits {
        MODULES.iter().for_each(|module| set_gates(module, &registry));
    }
}

//! The gates of the rewritten files: one byte a site, which its probes test inline.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use rocprof_sys_recording::probe::{CONTROL_GATES, GATE_OPEN};

use crate::modules::{MODULES, Module, Registry};
use crate::probe;
use crate::wiped::WIPED;

/// The bits that gates may have. Those of a module that is loaded later start with them.
static ALLOWED: AtomicU8 = AtomicU8::new(GATE_OPEN);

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
    of(module, registry).iter().for_each(|gate| gate.store(bits, Ordering::Relaxed));
}

/// Lets a module that was just loaded call the probe.
pub(crate) fn connect(module: &Module, registry: &Registry) {
    set_probe(module, registry);
    std::sync::atomic::fence(Ordering::Release);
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

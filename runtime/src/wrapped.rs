//! Records the calls of library functions that the runtime wraps, and what they did.
//!
//! Nothing here locks or allocates, except in the shelter on a function's first call. Nothing has a
//! destructor either: if a cancellation or an exception leaves a call, the packer closes it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::{Kind, SiteId, Slot, frame_of};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::Category;

use crate::api::switches;
use crate::process::Process;
use crate::{clock, components, local, names, probe, session, windows};

/// In place of a site.
const NOT_LOOKED_UP: u32 = u32::MAX;
const NOT_RECORDED: u32 = u32::MAX - 1;

/// A function that is wrapped. Each is a static.
pub(crate) struct Function {
    category: Category,
    name: &'static str,
    site: AtomicU32,
}

/// A call that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    site: SiteId,
    frame: u32,
}

impl Function {
    pub(crate) const fn new(category: Category, name: &'static str) -> Self {
        Self { category, name, site: AtomicU32::new(NOT_LOOKED_UP) }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    /// None if its category is off.
    #[inline(always)]
    pub(crate) fn site(&self) -> Option<SiteId> {
        match self.site.load(Relaxed) {
            NOT_LOOKED_UP => self.look_up(),
            NOT_RECORDED => None,
            site => Some(site),
        }
    }

    #[cold]
    fn look_up(&self) -> Option<SiteId> {
        // The runtime's own call may come with the registry locked.
        let session = session::current().filter(|_| !local::current().is_inside.get())?;
        let intern =
            || names::intern(SiteKind::Wrapped, self.category.name(), self.name.as_bytes());
        let site = session.settings.records(self.category).then(intern).flatten();
        self.site.store(site.unwrap_or(NOT_RECORDED), Relaxed);
        site
    }

    /// None if the call is not to be recorded.
    #[inline(always)]
    pub(crate) fn enter(&self) -> Option<Call> {
        let call = self.call()?;
        probe::put(Slot::new(Kind::Enter, call.site, clock::now(), call.frame));
        Some(call)
    }

    /// The same, for a call that has proved worth recording only after its `start`.
    #[inline(always)]
    pub(crate) fn entered_at(&self, start: u64) -> Option<Call> {
        let call = self.call()?;
        put_late(Slot::new(Kind::Enter, call.site, start, call.frame));
        Some(call)
    }

    #[inline(always)]
    fn call(&self) -> Option<Call> {
        Some(Call { site: self.site().filter(|_| is_recording())?, frame: own_frame() })
    }
}

impl Call {
    #[inline(always)]
    pub(crate) fn leave(self) {
        probe::put(Slot::new(Kind::Leave, self.site, clock::now(), self.frame));
    }
}

/// Records an entry whose time is past. With components, any other gets the time of its readings.
#[inline(always)]
pub(crate) fn put_late(entry: Slot) {
    if components::are_read() { components::record_late(entry) } else { probe::put(entry) }
}

/// Records a fact of the calling thread's innermost call.
#[inline(always)]
pub(crate) fn fact(fact: Fact) {
    let (prefix, slot) = fact.slots();
    prefix.into_iter().for_each(probe::put);
    probe::put(slot);
}

/// Wrappers have no gates, so they ask what closes those. The packer would leave out the call of a
/// stopped thread, and give its values to the caller.
#[inline(always)]
pub(crate) fn is_recording() -> bool {
    windows::is_open()
        && !crate::causal::is_on()
        && !(switches::has_ever_stopped() && switches::is_thread_stopped())
        && Process::of_memory().is_none_or(Process::takes_events)
}

/// Below the frames of the wrapper's callers, and above those of whatever it calls.
#[inline(always)]
pub(crate) fn own_frame() -> u32 {
    let stack_pointer: u64;
    // SAFETY: it only copies a register.
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) stack_pointer, options(nomem, preserves_flags))
    };
    frame_of(stack_pointer)
}

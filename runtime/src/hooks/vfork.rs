//! `vfork`: the child runs in its parent's memory, thread-local storage included.
//!
//! From the call on, every event of the thread takes the slow path, which asks the kernel whose it
//! is. The child's go to a process of its own. The parent's first one frees that, and ends the detour.

use super::before;
use crate::process::{self, Process};
use crate::thread::Thread;
use crate::wiped::WIPED;
use crate::{local, muting, shelter};

before! { HOOKS:
    c"vfork" => before_vfork,
    c"__vfork" => before_vfork,
}

extern "C" fn before_vfork() {
    shelter::run(|| {
        if Process::of_memory_or_new().is_some() && !is_child() {
            forget_child();
            local::current().has_vforked.set(true);
        }
    });
}

pub(crate) fn is_child() -> bool {
    Process::of_memory().is_some_and(|owner| owner.pid != process::own_pid())
}

pub(crate) fn thread_of_child() -> Option<&'static Thread> {
    let local = local::current();
    if let Some(thread @ Thread { process, .. }) = local.vfork_child.get() {
        // Another id is that of the child's own `vfork` child, which is not recorded.
        if process.pid != process::own_pid() {
            return None;
        }
        if local.has_suspended.replace(false) {
            process.ending.resume(process);
        }
        return Some(thread);
    }
    let process: &Process = Box::leak(Box::new(Process::new_child()?));
    process.announce(&WIPED.registry.lock());
    muting::inherit(process);
    local.vfork_child.set(process.threads.lock().attach(process));
    local.vfork_child.get()
}

/// For the parent, which runs again only once the child has left its memory.
pub(crate) fn forget_child() {
    let local = local::current();
    local.has_vforked.set(false);
    let Some(Thread { process, .. }) = local.vfork_child.take() else { return };
    // In a forked child of the parent, all this is a copy, and is not this process's to free.
    if Process::of_memory().is_some_and(|owner| owner.pid == process.parent_pid) {
        // SAFETY: `thread_of_child` leaked this box, and only the storage above led to it.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(*process).cast_mut()) });
    }
}

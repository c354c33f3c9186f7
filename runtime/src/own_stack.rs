//! Finds the stack that the calling thread began on.
//!
//! `pthread_getattr_np` calls `malloc`, and the thread's first event may come from inside it.

use rocprof_sys_recording::OwnStack;
use rustix::process::{Resource, getrlimit};

use crate::{local, shelter};

/// glibc's thread descriptor is longer than this, and has the stack's bounds within it.
const DESCRIPTOR_WORDS: usize = 256;
/// The descriptor lies at the top of the stack, less than this far from its end.
const DESCRIPTOR_REACH: u64 = 64 << 10;
/// A thread's id is followed by a pointer into the descriptor, so the two could pass for a block.
const THREAD_ID_LIMIT: u64 = 1 << 22;
/// What stands in for an unlimited stack. Frames are told apart within 16 GiB.
const LARGEST_STACK: u64 = 8 << 30;

pub(crate) fn find() -> OwnStack {
    of_created_thread().unwrap_or_else(of_initial_thread)
}

/// The same for wrappers, which ask often and may have little stack. It is empty if it is not known.
pub(crate) fn remembered() -> OwnStack {
    let known = &local::current().own_stack;
    if known.get().high == 0 {
        known.set(shelter::run(find).unwrap_or_default());
    }
    known.get()
}

/// The offsets in the descriptor are private, so this looks for the address and length of a block
/// that ends just above it.
fn of_created_thread() -> Option<OwnStack> {
    // SAFETY: a `pthread_t` is the address of the descriptor.
    let (descriptor, words) = unsafe {
        let descriptor = libc::pthread_self();
        (descriptor, (descriptor as *const [u64; DESCRIPTOR_WORDS]).read_volatile())
    };
    words.array_windows().find_map(|&[low, length]| {
        let above = low.checked_add(length)?.checked_sub(descriptor)?;
        let is_block = (THREAD_ID_LIMIT..descriptor).contains(&low)
            && length >= libc::PTHREAD_STACK_MIN as u64;
        let holds_descriptor = (8 * DESCRIPTOR_WORDS as u64..DESCRIPTOR_REACH).contains(&above);
        (is_block && holds_descriptor).then_some(OwnStack { low, high: descriptor })
    })
}

fn of_initial_thread() -> OwnStack {
    // SAFETY: the call only reads the auxiliary vector. The kernel put these bytes above all frames.
    let high = unsafe { libc::getauxval(libc::AT_RANDOM) };
    let limit = getrlimit(Resource::Stack).current.unwrap_or(u64::MAX);
    OwnStack { low: high.saturating_sub(limit.min(LARGEST_STACK)), high }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_stack_holds_its_variables_and_has_its_size() {
        let check = || {
            let (stack, marker) = (find(), std::hint::black_box(0u8));
            assert!((stack.low..stack.high).contains(&((&raw const marker).addr() as u64)));
            stack.high - stack.low
        };
        let size = std::thread::Builder::new().stack_size(50 << 20).spawn(check).unwrap().join();
        assert!((49 << 20..51 << 20).contains(&size.unwrap()));
    }
}

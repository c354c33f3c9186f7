//! Making a child process, and waiting for one.

use std::ffi::c_int;

use rocprof_sys_recording::facts::Fact;

use super::super::forward::{Wrapper, wrappers};
use super::super::pointer::Pointer;
use super::go_on;
use super::system::always;
use crate::{clock, wrapped};

wrappers! { pub(super) HOOKS in SYSTEM:
    fork() => make_copy,
    posix_spawn(pid, path, actions, attributes, arguments, environment) => spawn,
    posix_spawnp(pid, name, actions, attributes, arguments, environment) => spawn,
    system(command) => always,
    popen(command, mode) => always,
    pclose(stream) => always,
    wait(status) => |it, arguments| wait_for(it, arguments, 0, as_pid),
    waitpid(pid, status, options) => |it, arguments| wait_for(it, arguments, options, as_pid),
    wait3(status, options, usage) => |it, arguments| wait_for(it, arguments, options, as_pid),
    wait4(pid, status, options, usage) => |it, arguments| wait_for(it, arguments, options, as_pid),
    waitid(kind, id, info, options) =>
        |it, arguments| wait_for(it, arguments, options, |result| pid_in(info, result)),
}

fn as_pid(result: usize) -> Option<u32> {
    u32::try_from(result as c_int).ok().filter(|&pid| pid != 0)
}

/// Linux writes a 0 there if no child has changed.
fn pid_in(info: usize, result: usize) -> Option<u32> {
    /// The place of `si_pid` among the integers of a `siginfo_t`.
    const PID: usize = 4;
    (result as c_int == 0 && info != 0).then(|| as_pid(Pointer::at(info).read::<u32>(PID) as _))?
}

fn note_child(pid: Option<u32>) {
    pid.into_iter().for_each(|pid| wrapped::fact(Fact::Child { pid }));
}

/// Recorded afterwards, and so in the parent alone. An event would give every child a recording.
///
/// # Safety
/// Here and below, these are the original's arguments.
unsafe fn make_copy(wrapper: &Wrapper, arguments: [usize; 0]) -> usize {
    let start = clock::now();
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    if result as c_int != 0
        && let Some(call) = super::entered_at(&wrapper.function, start)
    {
        note_child(as_pid(result));
        super::end(call, result);
    }
    result
}

unsafe fn spawn(wrapper: &Wrapper, arguments: [usize; 6]) -> usize {
    let (call, pid) = (super::enter(&wrapper.function), Pointer::at(arguments[0]));
    // SAFETY: as the caller promises.
    let result = unsafe { go_on(wrapper, arguments) };
    let Some(call) = call else { return result };
    note_child((result as c_int == 0 && !pid.is_null()).then(|| pid.read(0)));
    super::super::pthread::end(call, result)
}

/// Programs call these in a loop with `WNOHANG`. Then only the call that finds a child counts.
#[inline(always)]
unsafe fn wait_for<const COUNT: usize>(
    wrapper: &Wrapper,
    arguments: [usize; COUNT],
    options: usize,
    child_of: impl Fn(usize) -> Option<u32> + Copy,
) -> usize {
    let (blocks, start) = (options as c_int & libc::WNOHANG == 0, clock::now());
    let call = blocks.then(|| super::enter(&wrapper.function)).flatten();
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    let child = child_of(result);
    let late =
        || child.filter(|_| !blocks).and_then(|_| super::entered_at(&wrapper.function, start));
    let Some(call) = call.or_else(late) else { return result };
    note_child(child);
    super::end(call, result)
}

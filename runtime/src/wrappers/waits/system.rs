//! Sleeps, and the calls that wait for the world outside: for a file, a pipe or the network.

use super::super::forward::{Wrapper, wrappers};
use super::go_on;
use crate::clock;

wrappers! { pub(super) HOOKS in SYSTEM:
    sleep(seconds) => always,
    usleep(microseconds) => always,
    nanosleep(time, rest) => always,
    clock_nanosleep(clock, flags, time, rest) => always,
    thrd_sleep(time, rest) => always,
    pause() => always,
    poll(descriptors, count, timeout) => if_slow,
    ppoll(descriptors, count, timeout, mask) => if_slow,
    select(count, reads, writes, errors, timeout) => if_slow,
    pselect(count, reads, writes, errors, timeout, mask) => if_slow,
    epoll_wait(epoll, events, count, timeout) => if_slow,
    epoll_pwait(epoll, events, count, timeout, mask) => if_slow,
    read(descriptor, buffer, length) => if_slow,
    recv(socket, buffer, length, flags) => if_slow,
    recvfrom(socket, buffer, length, flags, address, address_length) => if_slow,
    recvmsg(socket, message, flags) => if_slow,
    accept(socket, address, length) => if_slow,
    accept4(socket, address, length, flags) => if_slow,
    connect(socket, address, length) => if_slow,
    fsync(descriptor) => if_slow,
    fdatasync(descriptor) => if_slow,
    flock(descriptor, operation) => if_slow,
    // With `_FORTIFY_SOURCE`, these stand for their namesakes and check the `room` in the buffer.
    __poll_chk(descriptors, count, timeout, room) => if_slow,
    __ppoll_chk(descriptors, count, timeout, mask, room) => if_slow,
    __read_chk(descriptor, buffer, length, room) => if_slow,
    __recv_chk(socket, buffer, length, room, flags) => if_slow,
    __recvfrom_chk(socket, buffer, length, room, flags, address, address_length) => if_slow,
}

/// Between 30 and 130 microseconds, whichever clock counts.
const SHORTEST_WAIT_TICKS: u64 = 1 << 17;

/// # Safety
/// Here and below, these are the original's arguments.
#[inline(always)]
pub(super) unsafe fn always<const COUNT: usize>(
    wrapper: &Wrapper,
    arguments: [usize; COUNT],
) -> usize {
    let call = super::enter(&wrapper.function);
    // SAFETY: as the caller promises.
    let result = unsafe { go_on(wrapper, arguments) };
    call.inspect(|call| call.leave());
    result
}

/// Most calls of these have no need to wait.
#[inline(always)]
unsafe fn if_slow<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    let start = clock::now();
    // SAFETY: as the caller promises.
    let result = unsafe { go_on(wrapper, arguments) };
    if clock::now().saturating_sub(start) >= SHORTEST_WAIT_TICKS {
        super::entered_at(&wrapper.function, start).inspect(|call| call.leave());
    }
    result
}

//! The functions that the macros of Coz's `coz.h` look for with `dlsym`.

use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicU64;

use super::delays;
use super::points::{self, Role};
use crate::names;

/// The program adds to the counter by itself. The word after it is one that Coz has never used.
#[unsafe(no_mangle)]
unsafe extern "C" fn _coz_get_counter(
    kind: c_int,
    name: *const c_char,
) -> Option<&'static AtomicU64> {
    const THROUGHPUT: c_int = 1;
    const BEGIN: c_int = 2;
    const END: c_int = 3;
    crate::session::construct_early();
    crate::session::start_if_deferred();
    // SAFETY: the macros pass a string.
    let name = unsafe { names::c_text(name) }?;
    match kind {
        THROUGHPUT => Some(&points::named(name, Role::Throughput)?.visits),
        BEGIN => Some(&points::named(name, Role::PolledLatency)?.arrivals),
        END => Some(&points::named(name, Role::PolledLatency)?.visits),
        _ => None,
    }
}

#[unsafe(no_mangle)]
extern "C" fn _coz_add_delays() {
    delays::catch_up();
}

#[unsafe(no_mangle)]
extern "C" fn _coz_pre_block() {
    delays::begin_wait();
}

#[unsafe(no_mangle)]
extern "C" fn _coz_post_block(was_woken: c_int) {
    delays::end_wait(was_woken != 0);
}

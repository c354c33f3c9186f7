//! `prctl(PR_SET_TSC)`: a program that forbids itself the time stamp counter would crash in the next
//! probe, so the runtime goes on with the kernel's clock.

use std::ffi::c_int;

use super::before;
use crate::{clock, gates, session, shelter};

before! { HOOKS:
    c"prctl" => before_prctl,
}

extern "C" fn before_prctl(option: c_int, mode: c_int) {
    if (option, mode) == (libc::PR_SET_TSC, libc::PR_TSC_SIGSEGV)
        && let Some(session) = session::current()
    {
        shelter::run(|| {
            clock::leave_counter(&session.first_clock);
            gates::switch_probe();
        });
    }
}

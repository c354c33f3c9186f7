//! The calls that the thread of muting's alarm would spoil. The kernel refuses some namespaces to a
//! process with two threads, and libc gives a new user id only to the threads that it knows.

use super::before;
use crate::process::Process;
use crate::{muting, shelter};

before! { HOOKS:
    c"unshare" => end_own_thread,
    c"setns" => end_own_thread,
    c"setuid" => end_own_thread,
    c"setreuid" => end_own_thread,
    c"setresuid" => end_own_thread,
}

extern "C" fn end_own_thread() {
    shelter::run(|| Process::existing().map(muting::recheck_now));
}

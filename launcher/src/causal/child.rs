//! Runs one child at a time. A signal that ends it ends the series, but not the ranking after it.

use std::ffi::{c_int, c_void};
use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::run::shell_status;

static CHILD: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// From now on, the signals that ask for an end go to the child.
pub(super) fn outlive_signals() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP] {
        // SAFETY: zeros are a valid action, and the handler makes only async-signal-safe calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut action);
            // One that is ignored stays so, for the program to inherit.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = pass_on as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn pass_on(signal: c_int, origin: &libc::siginfo_t, _: *mut c_void) {
    SIGNAL.store(signal, SeqCst);
    // What the terminal sends, it has sent to the child too.
    if origin.si_code != libc::SI_KERNEL {
        signal_child(signal);
    }
}

fn signal_child(signal: c_int) {
    if let child @ 1.. = CHILD.load(SeqCst) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::kill(child, signal) };
    }
}

/// The status is the one that a shell would give. After a signal it is never 0.
pub(super) fn run(command: &mut Command) -> io::Result<u8> {
    let interruption = || Some(SIGNAL.load(SeqCst)).filter(|&signal| signal != 0);
    let mut status = 0;
    if interruption().is_none() {
        let mut child = command.spawn()?;
        CHILD.store(child.id().cast_signed(), SeqCst);
        interruption().into_iter().for_each(signal_child);
        let ended = child.wait();
        CHILD.store(0, SeqCst);
        status = shell_status(ended?);
    }
    Ok(interruption().filter(|_| status == 0).map_or(status, |signal| 128 + signal as u8))
}

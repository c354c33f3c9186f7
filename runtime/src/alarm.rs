//! Runs a function after a while, on a thread that ends with it.
//!
//! The thread is made with a bare `clone`. `pthread_create` would call the program's `malloc`, and
//! make libc and libstdc++ take locks in a program that has one thread. No signal is used, because
//! any signal can interrupt a system call.

use std::arch::asm;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rustix::io::Errno;
use rustix::thread::futex;
use rustix::time::Timespec;

use crate::mapping::{Mapping, PAGE};
use crate::process::Process;
use crate::{helper, local, signal};

const STACK_SIZE: usize = 256 << 10;

struct Job {
    wait: Duration,
    work: fn(&'static Process),
    process: &'static Process,
    /// The kernel clears it once the thread has left its stack.
    tid: AtomicU32,
    /// The same id, which stays.
    lasting_tid: AtomicU32,
    is_hurried: AtomicU32,
}

/// Holds the memory of the last thread.
#[derive(Default)]
pub(crate) struct Alarm(Option<(Box<Job>, Mapping)>);

impl Alarm {
    /// False if the kernel gives no thread. Signals must be blocked, and earlier work be done.
    pub(crate) fn set(
        &mut self,
        wait: Duration,
        work: fn(&'static Process),
        process: &'static Process,
    ) -> bool {
        self.join();
        // The stack, zeros for the thread-local storage that we touch, and a thread control block.
        let thread_pointer = (STACK_SIZE + used_local_storage()).next_multiple_of(PAGE);
        let Ok(memory) = Mapping::anonymous(thread_pointer + PAGE) else { return false };
        let (tid, lasting_tid, is_hurried) = Default::default();
        let job = Box::new(Job { wait, work, process, tid, lasting_tid, is_hurried });
        // Valgrind takes no other set of flags for a thread.
        let flags = libc::CLONE_VM
            | libc::CLONE_FS
            | libc::CLONE_FILES
            | libc::CLONE_SIGHAND
            | libc::CLONE_THREAD
            | libc::CLONE_SYSVSEM
            | libc::CLONE_SETTLS
            | libc::CLONE_PARENT_SETTID
            | libc::CLONE_CHILD_CLEARTID;
        let (argument, tid) = ((&raw const *job).cast_mut().cast(), job.tid.as_ptr());
        // SAFETY: the job and the memory stay until the thread is gone. The ABI has the control block's
        // own address in its first word, and glibc in its third.
        let result = unsafe {
            let (stack, block) =
                (memory.start().add(STACK_SIZE), memory.start().add(thread_pointer));
            block.cast::<[*mut u8; 3]>().write([block, std::ptr::null_mut(), block]);
            helper::__clone(run, stack.cast(), flags, argument, tid, block, tid)
        };
        job.lasting_tid.store(result.max(0).cast_unsigned(), Ordering::Relaxed);
        self.0 = Some((job, memory));
        result > 0
    }

    /// Has the work done now, and waits until the kernel no longer counts the thread.
    pub(crate) fn ring_now(mut self) {
        const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000 };
        const MOST_PAUSES: usize = 50_000;
        let Some((job, _)) = &self.0 else { return };
        let (pid, tid) = (job.process.pid, job.lasting_tid.load(Ordering::Relaxed));
        job.is_hurried.store(1, Ordering::Release);
        let _ = futex::wake(&job.is_hurried, futex::Flags::PRIVATE, 1);
        self.join();
        for _ in (0..MOST_PAUSES).take_while(|_| tid != 0 && signal::send(pid, tid, 0)) {
            let _ = rustix::thread::nanosleep(&PAUSE);
        }
    }

    fn join(&mut self) {
        let Some((job, _memory)) = self.0.take() else { return };
        while let tid @ 1.. = job.tid.load(Ordering::Acquire) {
            let _ = futex::wait(&job.tid, futex::Flags::empty(), tid, None);
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.join();
    }
}

/// How far below the thread pointer `errno` and the runtime's own storage reach.
fn used_local_storage() -> usize {
    let thread_pointer: usize;
    // SAFETY: the first word of the thread's control block is its own address, and asking for the
    // place of `errno` has no effect.
    let errno = unsafe {
        asm!("mov {}, qword ptr fs:[0]", out(reg) thread_pointer, options(nostack, readonly));
        libc::__errno_location()
    };
    thread_pointer - errno.addr().min(std::ptr::from_ref(local::current()).addr())
}

extern "C" fn run(job: *mut c_void) -> c_int {
    // SAFETY: the alarm keeps the job until this thread is gone.
    let job = unsafe { &*job.cast::<Job>() };
    local::current().set_inside(true);
    let _ = rustix::thread::set_name(c"rocprof-sys");
    let time = Timespec::try_from(job.wait).unwrap_or(Timespec { tv_sec: i64::MAX, tv_nsec: 0 });
    let sleep = || futex::wait(&job.is_hurried, futex::Flags::PRIVATE, 0, Some(&time));
    while matches!(sleep(), Ok(()) | Err(Errno::INTR)) {}
    // With a table of its own, this thread takes no descriptor number that the program counts on.
    // SAFETY: the call leaves the program's table as it is. Before Linux 5.9 it does nothing.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
    (job.work)(job.process);
    0
}

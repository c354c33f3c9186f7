//! The runtime's lasting threads, which step out while the program changes its user or namespaces.
//!
//! The kernel refuses some namespaces to a process with two threads, and libc gives new ids only to
//! the threads that it knows. So ours end before such a call, and the calling thread starts them
//! again after it, with whatever it has become.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rustix::thread::futex;
use rustix::time::Timespec;

use crate::alarm::Alarm;
use crate::lock::Lock;
use crate::process::Process;

/// What one thread is there for.
#[derive(Clone, Copy)]
pub(crate) struct Duty {
    /// Must return soon once [`OwnThreads::must_leave`], and go on from there when it is run again.
    /// That is on a new thread, which has none of the old one's descriptors.
    pub(crate) work: fn(&'static Process),
    /// Ends a wait of `work`, other than [`OwnThreads::sleep`].
    pub(crate) wake: fn(&'static Process),
    /// Runs in place of `work` if the kernel gives no thread, as after `unshare(CLONE_NEWPID)`.
    pub(crate) give_up: fn(&'static Process),
}

struct Post {
    duty: Duty,
    thread: Alarm,
}

pub(crate) struct OwnThreads {
    posts: Lock<Vec<Post>>,
    /// How many of the program's calls need the threads gone. Changed with the posts locked.
    absences: AtomicU32,
}

impl OwnThreads {
    pub(crate) fn new() -> Self {
        Self { posts: Lock::new(Vec::new()), absences: AtomicU32::new(0) }
    }

    /// Only inside the shelter, as are [`OwnThreads::leave`] and [`OwnThreads::come_back`].
    pub(crate) fn start(&self, process: &'static Process, duty: Duty) {
        let (mut posts, mut post) = (self.posts.lock(), Post { duty, thread: Alarm::default() });
        if self.must_leave() || post.fill(process) {
            posts.push(post);
        }
    }

    pub(crate) fn must_leave(&self) -> bool {
        self.absences.load(Ordering::SeqCst) != 0
    }

    /// May return early.
    pub(crate) fn sleep(&self, time: Duration) {
        let time = Timespec::try_from(time).ok();
        let _ = futex::wait(&self.absences, futex::Flags::PRIVATE, 0, time.as_ref());
    }

    /// Returns once the kernel counts none of the threads.
    pub(crate) fn leave(&self, process: &'static Process) {
        let mut posts = self.posts.lock();
        self.absences.fetch_add(1, Ordering::SeqCst);
        let _ = futex::wake(&self.absences, futex::Flags::PRIVATE, i32::MAX.cast_unsigned());
        for post in posts.iter_mut() {
            (post.duty.wake)(process);
            std::mem::take(&mut post.thread).ring_now();
        }
    }

    /// Follows each [`OwnThreads::leave`].
    pub(crate) fn come_back(&self, process: &'static Process) {
        let mut posts = self.posts.lock();
        if self.absences.fetch_sub(1, Ordering::SeqCst) == 1 {
            posts.retain_mut(|post| post.fill(process));
        }
    }
}

impl Post {
    fn fill(&mut self, process: &'static Process) -> bool {
        let has_thread = self.thread.set(Duration::ZERO, self.duty.work, process);
        if !has_thread {
            (self.duty.give_up)(process);
        }
        has_thread
    }
}

//! Gives each thread a [`Thread`] at its first event, and takes it back once the thread is gone.
//!
//! Instrumented code still runs after a thread's last destructor, in the program's own `free` for
//! one. So the destructor only notes the end, and the kernel says when the thread is really gone.

use std::ffi::c_void;
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags};

use crate::process::Process;
use crate::thread::Thread;
use crate::{hooks, local, shelter, signal, wrappers};

/// libc has room in each thread for the values of this many keys, and calls `calloc` for others.
pub(crate) const KEYS_WITHOUT_ALLOCATION: libc::pthread_key_t = 32;

static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

pub(crate) fn start() {
    extern "C" fn on_exit(_: *mut c_void) {
        wrappers::openmp::end_thread();
        wrappers::kokkos::end_thread();
        wrappers::roctx::end_thread();
        wrappers::waits::end_thread();
        shelter::run(|| {
            // In a forked child, the value may be all that is left of the parent's thread.
            if local::current().cursor().is_some_and(|cursor| cursor.thread().is_some())
                && let Some(thread) = current()
            {
                thread.note_exit();
                thread.process.threads.lock().exiting.push(own_tid());
            }
        });
    }
    let mut key = 0;
    // SAFETY: the call writes the key, and the destructor is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0
        && key < KEYS_WITHOUT_ALLOCATION
    {
        EXIT_KEY.get_or_init(|| key);
    }
}

pub(crate) fn own_tid() -> u32 {
    rustix::thread::gettid().as_raw_pid().cast_unsigned()
}

/// What serves the calling thread; None if nothing is recorded. Only inside the shelter.
pub(crate) fn current() -> Option<&'static Thread> {
    let local = local::current();
    if local.has_vforked.get() {
        if hooks::vfork::is_child() {
            return hooks::vfork::thread_of_child();
        }
        hooks::vfork::forget_child();
    }
    if local.has_suspended.replace(false)
        && let Some(process) = Process::existing()
    {
        process.ending.resume(process);
    }
    if let Some(thread) = local.cursor().and_then(|cursor| cursor.thread()) {
        return Some(thread);
    }
    local.set_cursor(None);
    let process = Process::of_memory_or_new()?;
    let thread = crate::components::unobserved(|| process.threads.lock().attach(process))?;
    local.set_cursor(Some(thread.cursor()));
    await_exit();
    Some(thread)
}

/// Has the destructor run when the calling thread exits.
pub(crate) fn await_exit() {
    if let Some(&key) = EXIT_KEY.get() {
        // SAFETY: the key exists, and its value only has to be other than null.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

pub(crate) struct Threads {
    /// By the id of the thread that each serves.
    serving: std::collections::BTreeMap<u32, Box<Thread>>,
    /// They are boxed because their cursors point at them.
    #[expect(clippy::vec_box)]
    idle: Vec<Box<Thread>>,
    /// Threads whose destructor has run.
    exiting: Vec<u32>,
    /// At this many, all are checked for threads that ended without a destructor.
    next_sweep: usize,
    next_index: u32,
    has_main: bool,
    /// The indices that sampled threads have, by their ids.
    sampled: std::collections::BTreeMap<u32, u32>,
}

impl Threads {
    pub(crate) fn new() -> Self {
        let (serving, idle, exiting, sampled) = Default::default();
        Self { serving, idle, exiting, next_sweep: 8, next_index: 1, has_main: false, sampled }
    }

    /// The result lives as long as `process`.
    pub(crate) fn attach(&mut self, process: &'static Process) -> Option<&'static Thread> {
        let tid = own_tid();
        // The kernel has used the id again.
        self.release(tid);
        if self.idle.is_empty() {
            self.release_the_dead(process.pid);
        }
        if !process.takes_events() {
            process.stop_recording();
            return None;
        }
        let thread = self.idle.pop().or_else(|| Thread::new(process))?;
        let index = self.sampled.get(&tid).copied();
        thread.serve(
            index.unwrap_or_else(|| self.first_index(tid, process.pid)),
            tid,
            process.start,
        );
        let address = &raw const *thread;
        self.serving.insert(tid, thread);
        // SAFETY: the box moves between the two lists, and is dropped only with the process.
        Some(unsafe { &*address })
    }

    fn first_index(&mut self, tid: u32, pid: u32) -> u32 {
        let is_main = tid == pid && !std::mem::replace(&mut self.has_main, true);
        if is_main { 0 } else { self.new_index() }
    }

    pub(crate) fn new_index(&mut self) -> u32 {
        self.next_index += 1;
        self.next_index - 1
    }

    /// The index that a thread's samples and events share, until [`Threads::forget_index`].
    pub(crate) fn index_of(&mut self, tid: u32, pid: u32, given: Option<u32>) -> u32 {
        let known = given.or_else(|| Some(self.serving.get(&tid)?.index()));
        let index = known.unwrap_or_else(|| self.first_index(tid, pid));
        self.sampled.insert(tid, index);
        index
    }

    pub(crate) fn forget_index(&mut self, tid: u32) {
        self.sampled.remove(&tid);
    }

    /// None if the thread has had no event. It will read its name at the first.
    pub(crate) fn rename(&self, tid: u32, name: &[u8]) -> Option<()> {
        self.serving.get(&tid).map(|thread| thread.set_name(String::from_utf8_lossy(name).into()))
    }

    fn release(&mut self, tid: u32) {
        if let Some(thread) = self.serving.remove(&tid) {
            thread.release();
            self.idle.push(thread);
        }
    }

    fn release_the_dead(&mut self, pid: u32) {
        let is_dead = |&tid: &u32| !signal::send(pid, tid, 0);
        let mut dead: Vec<_> = self.exiting.extract_if(.., |tid| is_dead(tid)).collect();
        if dead.is_empty() && self.serving.len() >= self.next_sweep {
            dead.extend(self.serving.keys().copied().filter(is_dead));
            self.next_sweep = self.next_sweep.max(2 * (self.serving.len() - dead.len()));
        }
        dead.into_iter().for_each(|tid| self.release(tid));
    }

    /// Brings the recording up to date with every thread.
    pub(crate) fn flush(&mut self, pid: u32) {
        self.next_sweep = 0;
        self.exiting.clear();
        self.release_the_dead(pid);
        self.idle.iter().for_each(|thread| thread.flush(None));
        self.serving.iter().for_each(|(&tid, thread)| thread.flush(name_of(tid)));
    }
}

pub(crate) fn name_of(tid: u32) -> Option<String> {
    if tid == own_tid() {
        return Some(crate::thread::own_name());
    }
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file =
        rustix::fs::open(format!("/proc/self/task/{tid}/comm"), flags, Mode::empty()).ok()?;
    let mut name = [0; 32];
    let length = rustix::io::read(file, &mut name).ok()?;
    Some(String::from_utf8_lossy(name[..length].strip_suffix(b"\n")?).into_owned())
}

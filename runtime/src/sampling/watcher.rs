//! The sampler's own thread. It has its own table of descriptors, which `exec` closes with it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::atomic::Ordering;

use rocprof_sys_recording::samples::Trigger;
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::thread::futex;
use rustix::time::Timespec;

use super::births::Origin;
use super::blocked::Onlooker;
use super::sampled::Sampled;
use super::shortfall::Problem;
use super::{Sampler, monotonic_ns};
use crate::own_threads::Duty;
use crate::process::Process;
use crate::{clock, helper, threads};

/// How often it looks for threads that came or went without a word: at first and while it finds any,
/// and at least.
const ROUND_NS: u64 = 50_000_000;
const LONGEST_ROUND_NS: u64 = 250_000_000;
/// How often it appends all samples to the recording, however few.
const DRAIN_NS: u64 = 2_000_000_000;
/// How the names of our own threads start, and those of the kernel's for `io_uring`.
const NOT_THE_PROGRAMS: [&str; 2] = ["rocprof-sys", "iou-"];

/// Something that is due again and again, without drifting.
struct Schedule {
    next_ns: u64,
    period_ns: u64,
}

impl Schedule {
    fn new(period_ns: u64) -> Self {
        Self { next_ns: monotonic_ns().saturating_add(period_ns), period_ns }
    }

    fn is_due(&mut self, now_ns: u64) -> bool {
        let is_due = now_ns >= self.next_ns;
        if is_due {
            self.next_ns += ((now_ns - self.next_ns) / self.period_ns + 1) * self.period_ns;
        }
        is_due
    }
}

pub(super) const DUTY: Duty = Duty {
    work: run,
    wake: |_| Sampler::current().into_iter().for_each(Sampler::wake_watcher),
    give_up: |_| {
        Sampler::current().into_iter().for_each(|it| it.shortfall.note(it, Problem::NoWatcher))
    },
};

fn run(process: &'static Process) {
    let Some(sampler) = Sampler::current() else { return };
    let has_own_descriptors = leave_programs_descriptors();
    if !has_own_descriptors {
        sampler.shortfall.note(sampler, Problem::NoOwnDescriptors);
    }
    let real_time = sampler.plan.of(Trigger::RealTime).filter(|_| has_own_descriptors);
    let mut onlooker = real_time.and_then(|series| Onlooker::new(sampler, series));
    let mut looks = Schedule::new(real_time.map_or(u64::MAX, |series| series.period_ns));
    let (mut rounds, mut drains) = (Schedule::new(ROUND_NS), Schedule::new(DRAIN_NS));
    let (mut next_change_ns, mut next_metrics_ns) = (0, Some(0).filter(|_| has_own_descriptors));
    let mut strangers = BTreeSet::new();
    loop {
        let (requests, now_ns) = (sampler.requests.load(Ordering::Acquire), monotonic_ns());
        let experimenter = sampler.experimenter.as_ref();
        if process.own_threads.must_leave() {
            experimenter.into_iter().for_each(|it| it.lock().interrupt());
            sampler.threads.iter().for_each(Sampled::close_events);
            return sampler.metrics.lock().leave_background();
        }
        let next_step_ns = experimenter.and_then(|it| it.lock().tick(now_ns));
        let is_looking = real_time.is_some_and(|series| series.window.contains(&now_ns));
        if looks.is_due(now_ns) && is_looking {
            onlooker.iter_mut().for_each(Onlooker::sample_blocked_threads);
        }
        let (is_round, is_drain) = (rounds.is_due(now_ns), drains.is_due(now_ns));
        let is_over = !process.takes_events();
        let has_changed = now_ns >= next_change_ns || is_over;
        next_change_ns = sampler.plan.next_change(now_ns);
        for thread in sampler.threads.iter() {
            if is_round || thread.is_exiting.load(Ordering::Acquire) {
                thread.release_if_gone(sampler);
            }
            let is_calling = thread.is_calling.swap(false, Ordering::Acquire);
            if is_calling || has_changed {
                thread.set_sources(sampler, has_own_descriptors);
            }
            if is_calling || is_drain {
                let store = &mut thread.state.lock().store;
                if is_drain || store.is_filling_up() {
                    store.drain();
                }
            }
        }
        if is_over || is_round && !find_strangers(sampler, &mut strangers) {
            return experimenter.into_iter().for_each(|it| it.lock().stop());
        }
        if is_round {
            let longer_ns = (rounds.period_ns + ROUND_NS / 2).min(LONGEST_ROUND_NS);
            rounds = Schedule::new(if strangers.is_empty() { longer_ns } else { ROUND_NS });
        }
        if is_drain {
            process.journal.lock().append_record(&clock::read());
            process.ending.limit_backlog(process);
        }
        if next_metrics_ns.is_some_and(|next_ns| now_ns >= next_ns) {
            next_metrics_ns = sampler.metrics.lock().tick(now_ns);
        }
        let others = [next_metrics_ns, next_step_ns, Some(looks.next_ns).filter(|_| is_looking)];
        let until_ns =
            others.into_iter().flatten().fold(rounds.next_ns.min(next_change_ns), u64::min);
        let until = Timespec {
            tv_sec: (until_ns / 1_000_000_000) as i64,
            tv_nsec: (until_ns % 1_000_000_000) as i64,
        };
        let flags = futex::Flags::PRIVATE;
        let _ =
            futex::wait_bitset(&sampler.requests, flags, requests, Some(&until), NonZeroU32::MAX);
    }
}

fn leave_programs_descriptors() -> bool {
    // SAFETY: both calls leave the program's table as it is.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || (libc::syscall(libc::SYS_unshare, libc::CLONE_FILES as usize) == 0)
                .then(|| helper::close_from(0))
                .is_some()
    }
}

/// Adds the threads that no hook saw the start of. Each waits a round, in which it may yet report, or
/// take its name. False if the program has no thread left, which this one must not keep alive.
fn find_strangers(sampler: &'static Sampler, strangers: &mut BTreeSet<u32>) -> bool {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let Ok(folder) = rustix::fs::open(c"/proc/self/task", flags, Mode::empty()) else {
        return true;
    };
    let (own_tid, known) = (threads::own_tid(), std::mem::take(strangers));
    let (mut buffer, mut tids) = (Vec::with_capacity(8192), Vec::new());
    let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
    while let Some(Ok(entry)) = entries.next() {
        tids.extend(entry.file_name().to_str().ok().and_then(|name| name.parse::<u32>().ok()));
    }
    // A /proc of another namespace has other ids.
    let Some(own_place) = tids.iter().position(|&tid| tid == own_tid) else { return true };
    tids.swap_remove(own_place);
    for &tid in tids.iter().filter(|&&tid| sampler.find(tid).is_none()) {
        let is_the_programs =
            |name: String| !NOT_THE_PROGRAMS.iter().any(|it| name.starts_with(it));
        let is_main = tid == sampler.process.pid;
        if known.contains(&tid) && (is_main || threads::name_of(tid).is_some_and(is_the_programs)) {
            sampler.add(Origin { tid, index: None, stack: None, is_left_out: false });
        } else {
            strangers.insert(tid);
        }
    }
    tids != [sampler.process.pid] || !has_main_thread_exited()
}

/// A main thread that has exited stays in the list, without the process's memory.
fn has_main_thread_exited() -> bool {
    let (flags, mut sizes) = (OFlags::RDONLY | OFlags::CLOEXEC, [0; 2]);
    let file = rustix::fs::open(c"/proc/self/statm", flags, Mode::empty());
    file.and_then(|file| rustix::io::read(file, &mut sizes)).is_ok() && sizes == *b"0 "
}

//! Samples threads that sleep in the kernel, without waking them: `/proc` has their stack pointers.

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use super::plan::Series;
use super::sampled::Sampled;
use super::shortfall::Problem;
use super::sources::CpuClock;
use super::unwind::{OthersMemory, Registers};
use super::{Sampler, monotonic_ns};
use crate::clock;

pub(super) struct Onlooker {
    sampler: &'static Sampler,
    series: &'static Series,
    memory: OthersMemory,
}

impl Onlooker {
    /// Only for the watcher.
    pub(super) fn new(sampler: &'static Sampler, series: &'static Series) -> Option<Self> {
        let note = |&error: &_| sampler.shortfall.note(sampler, Problem::NoBlockedThreads(error));
        Some(Self { sampler, series, memory: OthersMemory::open().inspect_err(note).ok()? })
    }

    pub(super) fn sample_blocked_threads(&mut self) {
        let sampler = self.sampler;
        for thread in sampler.threads.iter() {
            let mut open = sampler.plan.open(thread.index(), monotonic_ns());
            if let Some(tid) = thread.tid()
                && open.any(|series| std::ptr::eq(series, self.series))
                && let Err(error @ (Errno::ACCESS | Errno::PERM)) = self.sample(thread, tid)
                && !thread.is_exiting.load(std::sync::atomic::Ordering::Acquire)
            {
                sampler.shortfall.note(sampler, Problem::NoBlockedThreads(error));
            }
        }
    }

    /// A thread whose CPU clock stands still has the stack that it had.
    fn sample(&mut self, thread: &Sampled, tid: u32) -> Result<()> {
        let cpu_ns = Some(CpuClock::Exact.read(tid));
        let Some(mut state) = thread.state.try_lock() else { return Ok(()) };
        if state.times.blocked_at_ns != cpu_ns {
            drop(state);
            let Some(registers) = registers_of(tid)? else { return Ok(()) };
            state = thread.state.lock();
            self.memory.forget();
            state.unwinder.walk(registers, &mut self.memory);
            state.times.blocked_at_ns = cpu_ns.filter(|&ns| ns == CpuClock::Exact.read(tid));
        }
        if state.times.blocked_at_ns.is_some() && thread.tid() == Some(tid) {
            state.record_stack(self.sampler, self.series, (clock::now(), monotonic_ns()), &[]);
            if state.store.is_filling_up() {
                state.store.drain();
            }
        }
        Ok(())
    }
}

/// None unless the thread is blocked.
fn registers_of(tid: u32) -> Result<Option<Registers>> {
    let (path, flags) =
        (format!("/proc/self/task/{tid}/syscall"), OFlags::RDONLY | OFlags::CLOEXEC);
    let mut line = [0; 256];
    let length = rustix::io::read(rustix::fs::open(path, flags, Mode::empty())?, &mut line)?;
    Ok(parse(&String::from_utf8_lossy(&line[..length])))
}

/// The line is `running`, or the number of the call, its arguments, the stack pointer and the address
/// of the next instruction. Outside a call, such as in a page fault, it has no arguments.
fn parse(line: &str) -> Option<Registers> {
    let number = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let numbers: Vec<_> = line.split_whitespace().skip(1).map(number).collect::<Option<_>>()?;
    let (arguments, &[stack, instruction]) = numbers.split_last_chunk()?;
    (instruction != 0).then(|| Registers::of_system_call(arguments, stack, instruction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_blocked_thread_has_registers() {
        let in_call = Registers::of_system_call(&[1, 2, 3, 4, 5, 6], 0x7ffc0, 0x7f10);
        assert_eq!(parse("230 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc0 0x7f10\n"), Some(in_call));
        assert_eq!(parse("-1 0x70 0x40\n"), Some(Registers::of_system_call(&[], 0x70, 0x40)));
        assert_eq!([parse("running\n"), parse("-1 0x0 0x0\n"), parse("")], [None; 3]);
    }
}

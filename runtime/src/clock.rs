//! The clock of the events: the time stamp counter where it can be trusted, else the kernel's.
//!
//! Nothing waits to calibrate it. The recording holds readings of both, from its start to its end,
//! and the report draws the line through them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rocprof_sys_recording::records::Clock;
use rocprof_sys_settings::ClockChoice;

const FRACTION_BITS: u32 = 32;
const CLOCK_SOURCES: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";

static USES_KERNEL: AtomicBool = AtomicBool::new(false);
/// Ticks for each nanosecond of the kernel's clock, and what is added to the product. They differ
/// from 1 and 0 only if the run began on the counter.
pub(crate) static KERNEL_SCALE: AtomicU64 = AtomicU64::new(1 << FRACTION_BITS);
pub(crate) static KERNEL_OFFSET: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Counter,
    Kernel,
}

pub(crate) fn source() -> Source {
    if USES_KERNEL.load(Ordering::Acquire) { Source::Kernel } else { Source::Counter }
}

/// Picks the source, before the first reading.
pub(crate) fn start(choice: ClockChoice) {
    let mut mode = libc::PR_TSC_ENABLE;
    // SAFETY: the call only writes the integer.
    unsafe { libc::syscall(libc::SYS_prctl, libc::PR_GET_TSC, &raw mut mode) };
    let uses_counter = mode == libc::PR_TSC_ENABLE
        && match choice {
            ClockChoice::Tsc => true,
            ClockChoice::Kernel => false,
            ClockChoice::Auto => {
                let sources = std::fs::read_to_string(CLOCK_SOURCES).ok();
                is_trustworthy(sources.as_deref(), has_constant_rate)
            }
        };
    USES_KERNEL.store(!uses_counter, Ordering::Release);
}

/// The kernel takes the counter off its list once it finds it unsteady, or different between CPUs.
fn is_trustworthy(clock_sources: Option<&str>, has_constant_rate: fn() -> bool) -> bool {
    clock_sources.map_or_else(has_constant_rate, |list| list.split_whitespace().any(|s| s == "tsc"))
}

fn has_constant_rate() -> bool {
    use std::arch::x86_64::__cpuid;
    const POWER_LEAF: u32 = 0x8000_0007;
    const INVARIANT_TSC: u32 = 1 << 8;
    __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT_TSC != 0
}

/// Goes on with the kernel's clock, scaled to the ticks that the counter gave since `first`.
pub(crate) fn leave_counter(first: &Clock) {
    if source() == Source::Kernel {
        return;
    }
    let last = read();
    let ticks = u128::from(last.ticks - first.ticks) << FRACTION_BITS;
    let scale = ticks / u128::from(last.monotonic_ns - first.monotonic_ns).max(1);
    KERNEL_SCALE.store(scale as u64, Ordering::Relaxed);
    KERNEL_OFFSET.store(last.ticks.wrapping_sub(ticks_at(last.monotonic_ns)), Ordering::Relaxed);
    USES_KERNEL.store(true, Ordering::Release);
}

fn ticks_at(monotonic_ns: u64) -> u64 {
    let scaled = u128::from(monotonic_ns) * u128::from(KERNEL_SCALE.load(Ordering::Relaxed));
    ((scaled >> FRACTION_BITS) as u64).wrapping_add(KERNEL_OFFSET.load(Ordering::Relaxed))
}

/// Not through the vDSO, which needs the counter, nor through libc, which the program may fake.
pub(crate) fn kernel_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes the structure.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The time in ticks.
pub(crate) fn now() -> u64 {
    match source() {
        // SAFETY: every x86-64 processor has the instruction.
        Source::Counter => unsafe { std::arch::x86_64::_rdtsc() },
        Source::Kernel => ticks_at(kernel_ns(libc::CLOCK_MONOTONIC)),
    }
}

/// The time in ticks and by one of the kernel's clocks, at one moment.
pub(crate) fn read_beside(clock: libc::clockid_t) -> (u64, u64) {
    let attempt = |_| {
        let (before, ns, after) = (now(), kernel_ns(clock), now());
        (after.wrapping_sub(before), before.midpoint(after), ns)
    };
    // The quickest attempt is the one that nothing interrupted.
    (0..3).map(attempt).min().map_or((0, 0), |best| (best.1, best.2))
}

/// All the clocks at one moment.
pub(crate) fn read() -> Clock {
    let (ticks, monotonic_ns) = match source() {
        Source::Counter => read_beside(libc::CLOCK_MONOTONIC),
        Source::Kernel => {
            let monotonic_ns = kernel_ns(libc::CLOCK_MONOTONIC);
            (ticks_at(monotonic_ns), monotonic_ns)
        }
    };
    Clock { ticks, monotonic_ns, realtime_ns: kernel_ns(libc::CLOCK_REALTIME) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_list_decides_and_the_processor_only_without_it() {
        assert!(is_trustworthy(Some("kvm-clock tsc acpi_pm \n"), || false));
        assert!(!is_trustworthy(Some("hpet acpi_pm \n"), || true));
        assert!(!is_trustworthy(Some("hyperv_clocksource_tsc_page tsc-early\n"), || true));
        assert!(is_trustworthy(None, || true));
        assert!(!is_trustworthy(None, || false));
    }
}

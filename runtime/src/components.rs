//! Reads CPU time, memory, faults, context switches and I/O at each entry and exit.
//!
//! These take system calls, so when any is chosen every probe takes its slow path and comes here.
//! When none is, no probe does anything for them.

use std::cell::LazyCell;
use std::ffi::CStr;
use std::sync::OnceLock;

use rocprof_sys_recording::metrics::NOT_READ;
use rocprof_sys_recording::probe::{Kind, SiteId, Slot, ValueType};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::{Component, Settings};
use rustix::fs::{Mode, OFlags};

use crate::{clock, console, counters, local, names, own_io, shelter, thread};

const STATUS_FILE: &CStr = c"/proc/thread-self/status";
const IO_FILE: &CStr = c"/proc/thread-self/io";
/// The lines of that file, in the order of [`Io`].
const IO_LINES: [&str; 4] = ["rchar", "wchar", "read_bytes", "write_bytes"];

/// A thread's counters of I/O.
pub(crate) type Io = [u64; 4];

/// Each with the site that names its values. Set only if there are any.
static CHOSEN: OnceLock<Vec<(Source, SiteId)>> = OnceLock::new();

/// Where a component is read from.
#[derive(Clone, Copy)]
enum Source {
    Clock(libc::clockid_t),
    OfProcess(fn(&libc::rusage) -> i64),
    OfThread(fn(&libc::rusage) -> i64),
    /// A line of [`STATUS_FILE`], in kibibytes.
    Status(&'static str),
    Io(usize),
    /// One of [`counters::chosen`].
    Counter(usize),
}

fn source_of(component: Component) -> Option<Source> {
    fn ns(time: libc::timeval) -> i64 {
        time.tv_sec * 1_000_000_000 + time.tv_usec * 1000
    }
    Some(match component {
        Component::WallClock | Component::TripCount | Component::Counters => return None,
        Component::CpuClock | Component::ProcessCpuClock => {
            Source::Clock(libc::CLOCK_PROCESS_CPUTIME_ID)
        }
        Component::ThreadCpuClock => Source::Clock(libc::CLOCK_THREAD_CPUTIME_ID),
        Component::UserClock => Source::OfProcess(|usage| ns(usage.ru_utime)),
        Component::SystemClock => Source::OfProcess(|usage| ns(usage.ru_stime)),
        // Not `ru_maxrss`, which starts at the peak of the program that ran before the `exec`.
        Component::PeakRss => Source::Status("VmHWM"),
        Component::PageRss => Source::Status("VmRSS"),
        Component::VirtualMemory => Source::Status("VmSize"),
        Component::MinorPageFaults => Source::OfThread(|usage| usage.ru_minflt),
        Component::MajorPageFaults => Source::OfThread(|usage| usage.ru_majflt),
        Component::VoluntaryContextSwitches => Source::OfThread(|usage| usage.ru_nvcsw),
        Component::PriorityContextSwitches => Source::OfThread(|usage| usage.ru_nivcsw),
        Component::BlocksIn => Source::OfThread(|usage| usage.ru_inblock),
        Component::BlocksOut => Source::OfThread(|usage| usage.ru_oublock),
        Component::ReadChars => Source::Io(0),
        Component::WrittenChars => Source::Io(1),
        Component::ReadBytes => Source::Io(2),
        Component::WrittenBytes => Source::Io(3),
    })
}

/// Must run before the first event.
pub(crate) fn start(settings: &Settings) {
    let can_be_read = |component: &&Component| {
        let file = match source_of(**component) {
            None => return false,
            Some(Source::Status(_)) => STATUS_FILE,
            Some(Source::Io(_)) => IO_FILE,
            Some(_) => return true,
        };
        let exists = ProcFile::read(file).is_some();
        if !exists {
            console::warn(format_args!(
                "{} is not measured: this system has no {}",
                component.name(),
                file.to_string_lossy()
            ));
        }
        exists
    };
    let with_site = |source, name: &str| {
        Some((source, names::intern(SiteKind::Component, "", name.as_bytes())?))
    };
    let wanted = settings.timemory_components.iter().filter(|_| settings.profile);
    let components = (wanted.filter(can_be_read))
        .filter_map(|&component| with_site(source_of(component)?, component.name()));
    let counters = counters::chosen().iter().enumerate().filter(|_| settings.counts_regions());
    let counters = counters.filter_map(|(index, counter)| {
        with_site(Source::Counter(index), &counter.component_name())
    });
    let chosen: Vec<_> = components.chain(counters).collect();
    if !chosen.is_empty() {
        CHOSEN.get_or_init(|| chosen);
    }
}

pub(crate) fn are_read() -> bool {
    CHOSEN.get().is_some()
}

/// As [`thread::record`], with readings after each entry and before each exit.
pub(crate) fn record(slots: &[Slot]) {
    let Some(chosen) = CHOSEN.get() else { return thread::record(slots) };
    let readings = read(chosen);
    let mut all = Vec::with_capacity(slots.len() + readings.len());
    for &slot in slots {
        match Kind::of(slot.tag) {
            // The call's own time starts after the readings, or nothing would look tiny enough to mute.
            Some(Kind::Enter | Kind::LoopEnter | Kind::RegionBegin) => {
                all.push(Slot { time: clock::now(), ..slot });
                all.extend(&readings);
            }
            Some(Kind::Mark | Kind::Pause | Kind::Unpause) => all.push(slot),
            Some(kind) if !kind.has_time() => all.push(slot),
            _ => all.extend(readings.iter().chain([&slot])),
        }
    }
    thread::record(&all);
}

/// Records an entry that keeps its time, although its readings are of now.
#[cold]
pub(crate) fn record_late(entry: Slot) {
    if let Some(chosen) = CHOSEN.get().filter(|_| !local::current().is_inside.get()) {
        shelter::run(|| thread::record(&[&[entry], &read(chosen)[..]].concat()));
    }
}

/// Runs work of the runtime's whose I/O must not count as the program's.
pub(crate) fn unobserved<T>(work: impl FnOnce() -> T) -> T {
    let is_io = |(source, _): &(Source, _)| matches!(source, Source::Io(_));
    let before = CHOSEN.get().filter(|chosen| chosen.iter().any(is_io)).and_then(|_| program_io());
    let result = work();
    if let Some((before, after)) = before.and_then(|before| Some((before, program_io()?))) {
        add_own_io(difference(after, before));
    }
    result
}

/// A file that cannot be opened now gives no reading.
fn read(chosen: &[(Source, SiteId)]) -> Vec<Slot> {
    let io = LazyCell::new(program_io);
    let of_process = LazyCell::new(|| usage(libc::RUSAGE_SELF));
    let of_thread = LazyCell::new(|| usage(libc::RUSAGE_THREAD));
    let status = LazyCell::new(|| ProcFile::read(STATUS_FILE));
    let counts = LazyCell::new(counters::read);
    let reading = |&(source, site): &(Source, SiteId)| {
        let value = match source {
            Source::Clock(clock) => clock::kernel_ns(clock),
            Source::OfProcess(field) => field(&of_process).cast_unsigned(),
            Source::OfThread(field) => field(&of_thread).cast_unsigned(),
            Source::Status(line) => status.as_ref()?.number(line)? * 1024,
            Source::Io(index) => (*io)?[index],
            Source::Counter(index) => Some(counts[index]).filter(|&count| count != NOT_READ)?,
        };
        Some(Slot::value(site, ValueType::Signed, value))
    };
    chosen.iter().filter_map(reading).collect()
}

pub(crate) fn usage(who: std::ffi::c_int) -> libc::rusage {
    // SAFETY: all zeros is a valid structure, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::syscall(libc::SYS_getrusage, who, &raw mut usage);
        usage
    }
}

/// The thread's I/O so far, less the runtime's.
fn program_io() -> Option<Io> {
    // The file does not count the reading of itself yet.
    let own = local::current().own_io.get();
    let file = ProcFile::read(IO_FILE)?;
    let [a, b, c, d] = IO_LINES.map(|line| file.number(line));
    Some(difference([a?, b?, c?, d?], own))
}

/// It wraps in a forked child, whose counters start again from zero.
fn difference(from: Io, less: Io) -> Io {
    std::array::from_fn(|index| from[index].wrapping_sub(less[index]))
}

pub(crate) fn add_own_io(amounts: Io) {
    let own = &local::current().own_io;
    own.set(std::array::from_fn(|index| own.get()[index].wrapping_add(amounts[index])));
}

/// The start of a file whose lines are `name: number`.
struct ProcFile {
    bytes: [u8; 4096],
    length: usize,
}

impl ProcFile {
    fn read(path: &CStr) -> Option<Self> {
        let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut bytes = [0; 4096];
        let length = rustix::io::read(file, &mut bytes).ok()?;
        own_io::note_read(length);
        Some(Self { bytes, length })
    }

    fn number(&self, name: &str) -> Option<u64> {
        let mut lines = self.bytes[..self.length].split(|&byte| byte == b'\n');
        let rest = lines.find_map(|line| line.strip_prefix(name.as_bytes())?.strip_prefix(b":"))?;
        str::from_utf8(rest).ok()?.split_whitespace().next()?.parse().ok()
    }
}

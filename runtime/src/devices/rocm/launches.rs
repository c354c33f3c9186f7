//! The moment at which a thread gives a kernel or a copy to a GPU, and the count of those under way.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_rocm::{Context, abi};
use rocprof_sys_settings::{Domain, Settings};

use super::{markers, owns_gpus, streams};
use crate::api::switches;
use crate::devices::Batch;
use crate::{local, shelter, threads, wrapped};

const COPIES: [(i32, &str); 4] = [
    (abi::MEMORY_COPY_HOST_TO_HOST, "MEMORY_COPY_HOST_TO_HOST"),
    (abi::MEMORY_COPY_HOST_TO_DEVICE, "MEMORY_COPY_HOST_TO_DEVICE"),
    (abi::MEMORY_COPY_DEVICE_TO_HOST, "MEMORY_COPY_DEVICE_TO_HOST"),
    (abi::MEMORY_COPY_DEVICE_TO_DEVICE, "MEMORY_COPY_DEVICE_TO_DEVICE"),
];

/// A bit for each direction that is not recorded.
static LEFT_OUT_COPIES: AtomicU32 = AtomicU32::new(0);
/// How many were launched whose record is wanted, and how many of those have come or are known lost.
static LAUNCHED: AtomicU64 = AtomicU64::new(0);
static ACCOUNTED_FOR: AtomicU64 = AtomicU64::new(0);

/// What only the launching thread knows. The SDK carries it to the record, as the external id.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub(super) stream: streams::Number,
    /// The thread's index, for a copy.
    pub(super) thread: u32,
}

impl Ticket {
    /// In place of one, for work that is not to be recorded.
    const NONE: u64 = u64::MAX;

    #[inline(always)]
    pub(super) fn read(word: u64) -> Option<Self> {
        (word != Self::NONE).then_some(Self { stream: word as u16, thread: (word >> 16) as u32 })
    }

    fn word(self) -> u64 {
        u64::from(self.thread) << 16 | u64::from(self.stream)
    }
}

pub(super) fn start(settings: &Settings) {
    let chosen = settings.operations(Domain::MemoryCopy);
    let left_out = COPIES.iter().filter(|(_, name)| !chosen.keeps(name));
    LEFT_OUT_COPIES.store(left_out.map(|(operation, _)| 1 << operation).sum(), Relaxed);
    streams::start();
}

pub(super) fn name_of_copy(operation: i32) -> &'static str {
    COPIES.iter().find(|(known, _)| *known == operation).map_or("MEMORY_COPY", |(_, name)| name)
}

/// Whether what the calling thread launches now is recorded. A trace window goes by when it runs.
pub(super) fn are_recorded() -> bool {
    !(markers::is_paused() || switches::has_ever_stopped() && switches::is_thread_stopped())
}

pub(super) extern "C" fn on_launch(
    _thread: u64,
    _: Context,
    kind: u32,
    operation: i32,
    correlation: u64,
    external: &mut u64,
    _own: usize,
) -> c_int {
    let (thread, is_copy) =
        (&local::current().rocm, kind == abi::EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY);
    *external = Ticket::NONE;
    if !are_recorded() || is_copy && LEFT_OUT_COPIES.load(Relaxed) >> (operation & 31) & 1 != 0 {
        return 0;
    }
    LAUNCHED.fetch_add(1, Relaxed);
    let (stream, is_in_call) = (thread.stream.get(), thread.open_calls.get() > 0);
    // A graph launches many with one correlation.
    if is_in_call && thread.launched.replace(correlation) != correlation {
        wrapped::fact(Fact::Launched { correlation });
    }
    streams::launch(stream, correlation, is_in_call);
    if is_copy && operation != abi::MEMORY_COPY_DEVICE_TO_DEVICE {
        thread.host_copy.set(correlation);
    }
    *external = Ticket { stream, thread: if is_copy { thread_index() } else { 0 } }.word();
    0
}

fn thread_index() -> u32 {
    let known = &local::current().rocm.index;
    if known.get() == 0 {
        known.set(shelter::run(|| Some(threads::current()?.index() + 1)).flatten().unwrap_or(0));
    }
    known.get().saturating_sub(1)
}

pub(super) fn account_for(count: u64) {
    ACCOUNTED_FOR.fetch_add(count, Relaxed);
}

/// Says at the end of the recording how many have not come.
pub(super) fn count_missing(batch: &mut Batch) {
    let missing = LAUNCHED.load(Relaxed).saturating_sub(ACCOUNTED_FOR.load(Relaxed));
    if owns_gpus() {
        batch.dropped(missing, "the program ended before rocprofiler-sdk reported the work");
        account_for(missing);
    }
}

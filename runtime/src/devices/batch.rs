//! Takes descriptions and activities from the back ends, and keeps them in the live file.

use rocprof_sys_recording::devices::{
    Activity, ClockId, Codec, CounterId, Device, DeviceClocks, DeviceCounter, DeviceId, Dropped,
    Kernel, KernelId, Lane, LaneId,
};
use rocprof_sys_recording::records::Record;
use rocprof_sys_recording::samples::OF_DEVICES;

use super::clocks::Clocks;
use crate::process::Process;
use crate::roll::Roll;
use crate::spool::Spool;
use crate::wiped::WIPED;
use crate::{clock, windows};

/// A block for each device, lane, kernel and counter, whose id is its place here. A forked child has
/// the ids, and so gets the blocks too.
static DESCRIPTIONS: Roll<Vec<u8>> = Roll::new();

/// The clocks are read at each drain. Early in a run, when that is not enough to know their rates, they
/// are read after this long too: a tenth of a second or two.
const TICKS_BETWEEN_READINGS: u64 = 1 << 28;
/// As for the blocks of a thread.
const LONGEST_WAIT_TICKS: u64 = 1 << 31;

/// What one process has of its devices.
pub(crate) struct Store {
    process: &'static Process,
    spool: Spool,
    codec: Codec,
    clocks: Clocks,
    last_reading: u64,
    last_drain: u64,
}

impl Store {
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        let mut spool = Spool::new(process)?;
        spool.assign(OF_DEVICES);
        DESCRIPTIONS.iter().for_each(|block| spool.keep(block));
        let (codec, clocks) = Default::default();
        Some(Self { process, spool, codec, clocks, last_reading: 0, last_drain: clock::now() })
    }

    pub(super) fn batch(&mut self) -> Batch<'_> {
        let now = clock::now();
        if self.spool.is_stale() || now.wrapping_sub(self.last_drain) > LONGEST_WAIT_TICKS {
            self.drain();
        } else if now.wrapping_sub(self.last_reading)
            > TICKS_BETWEEN_READINGS.max(now.saturating_sub(self.process.start) / 4)
        {
            self.read_clocks();
        }
        Batch { store: self, for_windows: None }
    }

    fn read_clocks(&mut self) {
        self.last_reading = clock::now();
        if self.process.takes_events() {
            self.spool.keep_record(&clock::read());
            self.clocks.read_all(&mut self.spool);
        }
    }

    pub(super) fn drain(&mut self) {
        self.read_clocks();
        self.spool.drain();
        self.last_drain = self.last_reading;
    }
}

/// The right to record for the devices. A description gets its `id` here, and each call makes a new one.
pub(crate) struct Batch<'a> {
    store: &'a mut Store,
    /// Made when the first activity has to be placed among the trace windows.
    for_windows: Option<DeviceClocks>,
}

impl Batch<'_> {
    /// Records an activity, unless it began between trace windows or the recording is full.
    #[inline]
    pub(crate) fn push(&mut self, activity: &Activity) {
        if windows::has_ever_closed() && self.began_between_windows(activity) {
            return;
        }
        let Store { process, spool, codec, .. } = self.store;
        while process.takes_events() {
            if spool.starts_block() {
                *codec = Codec::default();
            }
            if spool.push(|out| codec.put(activity, out)) {
                return;
            }
            spool.drain();
        }
    }

    fn began_between_windows(&mut self, activity: &Activity) -> bool {
        let Store { process, clocks, .. } = self.store;
        let clocks = self.for_windows.get_or_insert_with(|| clocks.as_of_now(process.session));
        let start = clocks.ticks(activity.clock, activity.start);
        windows::closed_after(start) == Some(start)
    }

    pub(crate) fn device(&mut self, device: Device) -> DeviceId {
        self.describe(|id| Device { id, ..device })
    }

    pub(crate) fn lane(&mut self, lane: Lane) -> LaneId {
        self.describe(|id| Lane { id, ..lane })
    }

    pub(crate) fn kernel(&mut self, kernel: Kernel) -> KernelId {
        self.describe(|id| Kernel { id, ..kernel })
    }

    pub(crate) fn counter(&mut self, counter: DeviceCounter) -> CounterId {
        self.describe(|id| DeviceCounter { id, ..counter })
    }

    fn describe<R: Record>(&mut self, with_id: impl FnOnce(u32) -> R) -> u32 {
        let (id, mut block) = (DESCRIPTIONS.len() as u32, Vec::new());
        with_id(id).append_block(&mut block);
        self.store.spool.keep(&block);
        DESCRIPTIONS.push(block, &WIPED.registry.lock());
        id
    }

    /// The clock for times that are by one of the kernel's, which is read from now on.
    pub(crate) fn kernel_clock(&mut self, id: libc::clockid_t) -> ClockId {
        let clock = Clocks::of_kernel(id);
        self.store.clocks.read_all(&mut self.store.spool);
        self.for_windows = None;
        clock
    }

    /// Says in every output that `count` more activities are missing, "because `cause`".
    pub(crate) fn dropped(&mut self, count: u64, cause: &str) {
        if count > 0 {
            self.store.spool.keep_record(&Dropped { count, cause: cause.to_owned() });
        }
    }
}

//! The clocks that libraries give their times by. The report converts those, from readings.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rocprof_sys_recording::Timebase;
use rocprof_sys_recording::devices::{ClockId, ClockPair, DeviceClocks};

use crate::clock;
use crate::session::Session;
use crate::spool::Spool;

/// The kernel's ids are below this. Ours are one higher, for 0 is that of the events.
const KERNEL_CLOCKS: u32 = 32;
/// A bit for each of the kernel's that is in use.
static IN_USE: AtomicU32 = AtomicU32::new(0);

/// The latest reading of each.
#[derive(Default)]
pub(super) struct Clocks(BTreeMap<ClockId, ClockPair>);

impl Clocks {
    pub(super) fn of_kernel(id: libc::clockid_t) -> ClockId {
        let id = id.cast_unsigned() % KERNEL_CLOCKS;
        IN_USE.fetch_or(1 << id, Relaxed);
        id + 1
    }

    pub(super) fn read_all(&mut self, spool: &mut Spool) {
        for id in (0..KERNEL_CLOCKS).filter(|id| IN_USE.load(Relaxed) >> id & 1 != 0) {
            let (ticks, ns) = clock::read_beside(id.cast_signed());
            let pair = ClockPair { clock: id + 1, ns, ticks };
            spool.keep_record(&pair);
            self.0.insert(pair.clock, pair);
        }
    }

    /// A conversion that is good for recent times.
    pub(super) fn as_of_now(&self, session: &Session) -> DeviceClocks {
        let timebase = Timebase::new(&[session.first_clock.clone(), clock::read()]);
        DeviceClocks::new(self.0.values().cloned(), timebase)
    }
}

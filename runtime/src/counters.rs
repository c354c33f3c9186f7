//! The performance counters of each thread, which its samples and its regions share.
//!
//! The kernel gives a count only through a descriptor, so these are the one exception to holding
//! none; [`descriptor`] keeps them apart from the program's. A thread opens its counters at its first
//! reading. They stay open after its end, until a new thread takes over its place.

mod descriptor;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::*};

use rocprof_sys_recording::metrics::NOT_READ;
use rocprof_sys_recording::records::Note;
use rocprof_sys_settings::{Counter, LAUNCHED_PID, MOST_COUNTERS};

use self::descriptor::{Descriptor, Unread};
use crate::process::{Process, own_pid};
use crate::session::Session;
use crate::{console, hooks, local, signal, threads};

const MOST_THREADS: usize = 1024;

struct Chosen {
    counters: Vec<Counter>,
    may_share: bool,
}

/// One counter of one thread. Only that thread uses it, with signals blocked.
struct Tally {
    descriptor: Descriptor,
    /// What earlier descriptors counted.
    earlier: AtomicU64,
    latest: AtomicU64,
}

struct Place {
    /// The id of a thread, or 0.
    owner: AtomicU32,
    tallies: [Tally; MOST_COUNTERS],
}

static CHOSEN: OnceLock<Chosen> = OnceLock::new();
/// All zeros, so a run without counters never touches them.
static PLACES: [Place; MOST_THREADS] = [const { Place::new() }; MOST_THREADS];
static WAS_CLOSED: AtomicBool = AtomicBool::new(false);
static WAS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Finds out which counters can be had together, and says why the others cannot.
pub(crate) fn start(Session { settings, record, .. }: &Session) {
    if settings.papi_events.is_empty() {
        return;
    }
    if !settings.use_sampling && !settings.counts_regions() {
        return console::warn("ROCPROFSYS_PAPI_EVENTS needs the profile or sampling; both are off");
    }
    let may_share = settings.papi_multiplexing;
    let (mut counters, mut trials) = (Vec::new(), Vec::new());
    let mut missing: Vec<(String, Vec<&str>)> = Vec::new();
    for counter in settings.papi_events.iter() {
        let cause = match counter.open(may_share) {
            Err(error) => counter.why_refused(&error),
            Ok(trial) if rustix::io::read(&trial, &mut [0; 24]) == Ok(0) => {
                "the CPU has no counter left; name fewer events, or set ROCPROFSYS_PAPI_MULTIPLEXING"
                    .to_owned()
            }
            Ok(trial) => {
                trials.push(trial);
                counters.push(counter.clone());
                continue;
            }
        };
        match missing.iter_mut().find(|(other, _)| *other == cause) {
            Some((_, names)) => names.push(&counter.name),
            None => missing.push((cause, vec![&counter.name])),
        }
    }
    // One rank speaks for a job, and a launched program for its children.
    let is_child = std::env::var(LAUNCHED_PID).is_ok_and(|pid| pid != record.pid.to_string());
    let speaks = record.rank.map_or(!is_child, |rank| rank == 0);
    for (cause, names) in missing.iter().filter(|_| speaks) {
        console::warn(format_args!("cannot count {}: {cause}. The run goes on", names.join(", ")));
    }
    CHOSEN.get_or_init(|| Chosen { counters, may_share });
}

/// The counters that are read, in the order of their values.
pub(crate) fn chosen() -> &'static [Counter] {
    CHOSEN.get().map_or(&[], |chosen| &chosen.counters)
}

/// The calling thread's running totals, or [`NOT_READ`]. Takes no lock and allocates nothing.
pub(crate) fn read() -> [u64; MOST_COUNTERS] {
    let mut values = [NOT_READ; MOST_COUNTERS];
    if let Some(chosen) = CHOSEN.get().filter(|chosen| !chosen.counters.is_empty())
        && let Some(place) = Place::of_this_thread(chosen)
    {
        for ((value, tally), counter) in values.iter_mut().zip(&place.tallies).zip(&chosen.counters)
        {
            *value = tally.read(counter, chosen.may_share).unwrap_or(NOT_READ);
        }
    }
    values
}

/// Says in the recording what the counts lack.
pub(crate) fn note_gaps(process: &Process) {
    let closed = "The program closed the descriptors of the performance counters. They were opened \
                  again, and lack the events between the readings before and after.";
    let refused = "Some threads lack performance counters for some or all of their time: there were \
                   not enough descriptors (ulimit -n) or hardware counters, or over 1024 threads.";
    for (happened, text) in [(&WAS_CLOSED, closed), (&WAS_REFUSED, refused)] {
        if happened.swap(false, Relaxed) {
            process.journal.lock().append_record(&Note { text: text.into() });
        }
    }
}

impl Place {
    const fn new() -> Self {
        Self { owner: AtomicU32::new(0), tallies: [const { Tally::new() }; MOST_COUNTERS] }
    }

    fn of_this_thread(chosen: &Chosen) -> Option<&'static Self> {
        let (local, tid) = (local::current(), threads::own_tid());
        // After a `fork`, the number is still that of the parent's thread.
        match local.counter_place.get().checked_sub(1).map(|index| PLACES.get(index)) {
            Some(Some(place)) if place.owner.load(Relaxed) == tid => return Some(place),
            Some(None) => return None,
            // Such a child shares the places, but not the descriptors.
            _ if local.has_vforked.get() && hooks::vfork::is_child() => return None,
            _ => {}
        }
        let pid = own_pid();
        let index = PLACES.iter().position(|place| {
            let owner = place.owner.load(Relaxed);
            (owner == 0 || !signal::send(pid, owner, 0))
                && place.owner.compare_exchange(owner, tid, AcqRel, Relaxed).is_ok()
        });
        local.counter_place.set(index.unwrap_or(MOST_THREADS) + 1);
        WAS_REFUSED.fetch_or(index.is_none(), Relaxed);
        let place = &PLACES[index?];
        place.tallies.iter().for_each(|tally| tally.descriptor.close());
        for (tally, counter) in place.tallies.iter().zip(&chosen.counters) {
            tally.open(counter, chosen.may_share, 0);
        }
        Some(place)
    }
}

impl Tally {
    const fn new() -> Self {
        Self {
            descriptor: Descriptor::none(),
            earlier: AtomicU64::new(0),
            latest: AtomicU64::new(0),
        }
    }

    fn open(&self, counter: &Counter, may_share: bool, earlier: u64) {
        self.earlier.store(earlier, Relaxed);
        self.latest.store(earlier, Relaxed);
        self.descriptor.keep(counter.open(may_share).ok());
    }

    fn read(&self, counter: &Counter, may_share: bool) -> Option<u64> {
        let reading = self.descriptor.read().or_else(|why| {
            if why == Unread::Closed {
                WAS_CLOSED.store(true, Relaxed);
                self.open(counter, may_share, self.latest.load(Relaxed));
            }
            self.descriptor.read()
        });
        let Ok([count, wanted_ns, running_ns]) = reading else {
            WAS_REFUSED.store(true, Relaxed);
            return None;
        };
        let total = self.earlier.load(Relaxed).saturating_add(scaled(count, wanted_ns, running_ns));
        // An estimate can shrink, and a total must not.
        Some(self.latest.fetch_max(total, Relaxed).max(total))
    }
}

/// What a counter that had the hardware for only part of the time would have counted.
fn scaled(count: u64, wanted_ns: u64, running_ns: u64) -> u64 {
    let estimate = (u128::from(count) * u128::from(wanted_ns)).checked_div(running_ns.into());
    estimate.map_or(count, |estimate| estimate as u64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shared_counter_is_scaled_to_the_whole_time() {
        assert_eq!(super::scaled(1 << 50, 1 << 40, 1 << 40), 1 << 50);
        assert_eq!(super::scaled(100, 3000, 1000), 300);
        assert_eq!(super::scaled(0, 3000, 0), 0);
    }
}

//! Progress points: a counter for each site, be it a name or an instrumented function.

use std::arch::naked_asm;
use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};

use rocprof_sys_recording::probe::{KIND_BITS, Kind, SiteId};
use rocprof_sys_recording::records::{Site, SiteKind};
use rocprof_sys_settings::Category;

use super::{delays, scope};
use crate::mapping::Mapping;
use crate::names::{self, NAMES};
use crate::sampling::monotonic_ns;
use crate::wiped::WIPED;
use crate::{modules, shelter};

/// Later sites are no progress points.
const MOST_SITES: u32 = 1 << 20;
/// The low bits of a [`Flight`] count the requests, and the others time in these coarser units.
const COUNT_BITS: u32 = 24;
const TIME_UNIT_BITS: u32 = 8;

static COUNTERS: AtomicPtr<Counter> = AtomicPtr::new(null_mut());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// A function, loop or kernel, which the program has not marked as its progress.
    #[default]
    Implicit,
    Throughput,
    Latency,
    /// One whose counters the program changes without a call.
    PolledLatency,
}

#[repr(C, align(32))]
pub(super) struct Counter {
    /// Of a latency point, the ends.
    pub(super) visits: AtomicU64,
    pub(super) arrivals: AtomicU64,
    flight: AtomicU64,
    role: AtomicU8,
}

/// The requests in flight, and the sum of the virtual times of all ends less that of all begins. They
/// share a word, so that both are always of the same instant.
#[derive(Clone, Copy, Default)]
pub(super) struct Flight(u64);

impl Flight {
    /// What a begin adds, and an end takes away.
    fn step(virtual_ns: u64) -> u64 {
        1u64.wrapping_sub(virtual_ns >> TIME_UNIT_BITS << COUNT_BITS)
    }

    /// As if all requests ended now.
    fn landed(self, virtual_ns: u64) -> u64 {
        let count = (self.0 << (64 - COUNT_BITS)).cast_signed() >> (64 - COUNT_BITS);
        self.0.wrapping_sub(count.cast_unsigned().wrapping_mul(Self::step(virtual_ns)))
    }

    /// The integral of the requests in flight between two readings, each with its virtual time.
    pub(super) fn between((from, from_ns): (Self, u64), (to, to_ns): (Self, u64)) -> i64 {
        let difference = to.landed(to_ns).wrapping_sub(from.landed(from_ns));
        difference.cast_signed() >> COUNT_BITS << TIME_UNIT_BITS
    }
}

/// A counter at one time.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) role: Role,
    pub(super) visits: u64,
    pub(super) arrivals: u64,
    pub(super) flight: Flight,
}

pub(super) type Readings = BTreeMap<SiteId, Reading>;

pub(super) fn start() -> rustix::io::Result<()> {
    let memory = Mapping::anonymous(MOST_SITES as usize * size_of::<Counter>())?;
    COUNTERS.store(memory.leak().cast(), Relaxed);
    Ok(())
}

fn counter(site: SiteId) -> Option<&'static Counter> {
    let first = COUNTERS.load(Relaxed);
    // SAFETY: the mapping holds this many, is never freed, and all zeros is a valid counter.
    (site < MOST_SITES && !first.is_null()).then(|| unsafe { &*first.add(site as usize) })
}

/// None if there are no experiments.
pub(super) fn named(name: &[u8], role: Role) -> Option<&'static Counter> {
    // One name may serve for several kinds of point.
    let category = match role {
        _ if !super::is_on() => return None,
        Role::Implicit => "",
        Role::Throughput => "throughput",
        Role::Latency => "latency",
        Role::PolledLatency => "polled latency",
    };
    let counter = counter(names::intern(SiteKind::Region, category, name)?)?;
    if counter.role.load(Relaxed) != role as u8 {
        counter.role.store(role as u8, Relaxed);
    }
    need_scope();
    Some(counter)
}

fn need_scope() {
    if !scope::was_asked_for() {
        shelter::run(scope::update);
    }
}

/// Takes an event of the C interface.
pub(crate) fn on_region(kind: Kind, category: Category, name: &[u8]) {
    let role = match kind {
        Kind::Mark => Role::Throughput,
        _ if category == Category::USER => Role::Latency,
        Kind::RegionEnd => Role::Implicit,
        _ => return,
    };
    let Some(counter) = named(name, role) else { return };
    delays::settle(delays::Rest::Owe);
    let begins = kind == Kind::RegionBegin;
    if role == Role::Latency {
        let step = Flight::step(monotonic_ns().wrapping_sub(delays::paid_ns()));
        counter.flight.fetch_add(if begins { step } else { step.wrapping_neg() }, Relaxed);
    }
    if begins { &counter.arrivals } else { &counter.visits }.fetch_add(1, Relaxed);
}

/// Counts a visit of a site that a library has named.
pub(crate) fn visit(site: SiteId) {
    if let Some(counter) = counter(site) {
        need_scope();
        counter.visits.fetch_add(1, Relaxed);
    }
}

/// In place of the probe that records: counts the exits of functions and loops.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn probe() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "ror ecx, {kind_bits}",
        "sub ecx, {leave}",
        "cmp ecx, {most_sites}",
        "jb 2f",
        "sub ecx, {loop_leave} - {leave}",
        "cmp ecx, {most_sites}",
        "jae 3f",
        "2:",
        "imul ecx, ecx, {size}",
        "add rcx, [rip + {counters}]",
        "lock inc qword ptr [rcx]",
        "3:",
        "ret",
        ".cfi_endproc",
        kind_bits = const KIND_BITS,
        leave = const (Kind::Leave as u32).rotate_right(KIND_BITS),
        loop_leave = const (Kind::LoopLeave as u32).rotate_right(KIND_BITS),
        most_sites = const MOST_SITES,
        size = const size_of::<Counter>(),
        counters = sym COUNTERS,
    )
}

pub(super) fn read(site: SiteId) -> Reading {
    const ROLES: [Role; 4] = [Role::Implicit, Role::Throughput, Role::Latency, Role::PolledLatency];
    counter(site).map_or_else(Reading::default, |counter| Reading {
        role: ROLES[usize::from(counter.role.load(Relaxed)) % ROLES.len()],
        visits: counter.visits.load(Relaxed),
        arrivals: counter.arrivals.load(Relaxed),
        flight: Flight(counter.flight.load(Relaxed)),
    })
}

/// The points that the program has reached.
pub(super) fn read_all() -> Readings {
    let count = modules::take_sites(0, &WIPED.registry.lock()).unwrap_or(0).min(MOST_SITES);
    let readings = (0..count).map(|site| (site, read(site)));
    readings.filter(|(_, reading)| reading.visits > 0 || reading.arrivals > 0).collect()
}

/// The names of sites, as far as they were needed.
#[derive(Default)]
pub(super) struct Names {
    known: BTreeMap<SiteId, String>,
    /// How many of [`NAMES`] are among them.
    copied: usize,
}

impl Names {
    pub(super) fn of(&mut self, site: SiteId) -> String {
        while let Some(Site { id, name, .. }) = NAMES.get(self.copied).map(names::Name::site) {
            self.known.insert(id, name);
            self.copied += 1;
        }
        let of_function = || {
            let (registry, (module, row)) = (WIPED.registry.lock(), modules::of_site(site)?);
            let Site { kind, name, line, .. } =
                Site::from_row(site, &module.table(&registry)?.row(row)?);
            Some(if kind == SiteKind::Loop {
                format!("{name} [loop at line {line}]")
            } else {
                name
            })
        };
        self.known.entry(site).or_insert_with(|| of_function().unwrap_or_default()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flight_gives_the_integral_of_the_open_requests() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut flight, mut open, mut integral) = (Flight::default(), 0, 0);
        let mut now_ns = (1 << 48) - (1 << 30);
        let mut last = (flight, now_ns);
        for step in 1..=10_000 {
            let passed_ns = random.i64(0..100_000) << TIME_UNIT_BITS;
            now_ns += passed_ns.cast_unsigned();
            integral += open * passed_ns;
            let change = if open > 0 && random.bool() { -1 } else { 1i64 };
            open += change;
            flight.0 =
                flight.0.wrapping_add(change.cast_unsigned().wrapping_mul(Flight::step(now_ns)));
            if step % 100 == 0 {
                let before = std::mem::replace(&mut last, (flight, now_ns));
                assert_eq!(Flight::between(before, last), std::mem::take(&mut integral));
            }
        }
    }
}

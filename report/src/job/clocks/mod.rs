//! Puts the ranks' clocks on one timeline: that of the first rank's `CLOCK_MONOTONIC`.
//!
//! Ranks that share a clock are moved together. The calendar gives a first guess, messages and
//! collectives correct it for offset and drift, and a last step mends what is still out of order.

mod corridor;
mod fit;
mod repair;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

use rocprof_sys_recording::Timebase;
use rocprof_sys_recording::records::Clock as Reading;

use self::corridor::Line;
use self::fit::{Evidence, Piece};
pub use self::timeline::Timeline;
use super::Rank;
use super::messages::{Part, Traffic};
use crate::wording::{duration, some_of};

/// Two readings of one clock agree within this.
const TOLERANCE_NS: u64 = 1_000_000;
/// A host whose calendar is further off is taken to have started with the first.
const LARGEST_CALENDAR_ERROR_NS: u64 = 24 * 3600 * 1_000_000_000;

/// Two moments, each with the number of its clock.
#[derive(Clone, Copy)]
struct Order<T> {
    earlier: (u32, T),
    later: (u32, T),
}

struct Clock {
    host: String,
    /// The first and the last of all its ranks.
    readings: [Reading; 2],
    timeline: Timeline,
}

impl Clock {
    /// A host's name does not say it: containers and time namespaces may all have the same.
    fn has(&self, reading: &Reading) -> bool {
        let [first, _] = &self.readings;
        let boot = |reading: &Reading| reading.realtime_ns.wrapping_sub(reading.monotonic_ns);
        let expected = self.timeline.ns(reading.ticks);
        let slack = expected.abs_diff(first.monotonic_ns) / 16;
        boot(first).abs_diff(boot(reading)) < TOLERANCE_NS
            && expected.abs_diff(reading.monotonic_ns) < TOLERANCE_NS + slack
    }

    fn since_start(&self, ticks: u64) -> f64 {
        self.timeline.ns(ticks).wrapping_sub(self.readings[0].monotonic_ns).cast_signed() as f64
    }
}

#[derive(Default)]
pub(super) struct Clocks {
    all: Vec<Clock>,
    of_host: BTreeMap<String, Vec<u32>>,
}

impl Clocks {
    /// The number of the clock that a process has read.
    pub fn add(&mut self, host: &str, readings: Vec<Reading>) -> u32 {
        let span = |readings: &[Reading]| {
            let by_ticks = |reading: &&Reading| reading.ticks;
            let ends = [readings.iter().min_by_key(by_ticks), readings.iter().max_by_key(by_ticks)];
            ends.map(|reading| reading.cloned().unwrap_or_default())
        };
        let (mut readings, known) = (span(&readings), self.of_host.entry(host.into()).or_default());
        let same = known.iter().copied().find(|&at| self.all[at as usize].has(&readings[0]));
        if let Some(number) = same {
            readings = span(&[readings, self.all[number as usize].readings.clone()].concat());
        }
        let timeline = Timeline::new(Timebase::new(&readings));
        let (clock, number) = (Clock { host: host.into(), readings, timeline }, self.all.len());
        match same {
            Some(number) => self.all[number as usize] = clock,
            None => {
                known.push(number as u32);
                self.all.push(clock);
            }
        }
        same.unwrap_or(number as u32)
    }

    pub fn timeline(&self, clock: u32) -> Timeline {
        self.all[clock as usize].timeline.clone()
    }

    /// Corrects the timelines. Returns notes on those of `shown` clocks that are in doubt.
    pub fn align(
        &mut self,
        ranks: &[Rank],
        traffic: &Traffic,
        shown: &BTreeSet<u32>,
    ) -> Vec<String> {
        let mut evidence = self.evidence(ranks, traffic);
        evidence.orders.shrink_to_fit();
        let mut notes = Vec::from_iter(self.unlinked(&evidence, shown));
        let pieces = fit::fit(evidence, self.by_calendar());
        self.follow(&pieces);

        let messages = between_clocks(ranks, traffic, |clock, ticks| {
            self.all[clock as usize].timeline.ns(ticks)
        });
        let mended = repair::repair(self.all.len(), &messages);
        let jump = mended.iter().flatten().map(|(old, new)| new - old).max().unwrap_or(0);
        self.all.iter_mut().zip(mended).for_each(|(clock, points)| clock.timeline.bend(points));
        notes.extend((jump >= 1000).then(|| {
            format!(
                "No steady drift explains the clocks. To keep each receive after its send, times \
                 were moved by up to {}.",
                duration(jump)
            )
        }));
        notes
    }

    fn by_calendar(&self) -> Piece {
        let first = self.all[0].readings[0].realtime_ns;
        let lines = self.all.iter().map(|clock| {
            let lead = clock.readings[0].realtime_ns.wrapping_sub(first).cast_signed();
            let is_credible = lead.unsigned_abs() < LARGEST_CALENDAR_ERROR_NS;
            Line { offset: if is_credible { lead as f64 } else { 0.0 }, slope: 0.0 }
        });
        let lengths = self.all.iter().map(|clock| clock.since_start(clock.readings[1].ticks));
        Piece { span: 0.0..lengths.fold(1.0, f64::max), lines: lines.collect() }
    }

    fn evidence(&self, ranks: &[Rank], traffic: &Traffic) -> Evidence {
        let time = |clock: u32, ticks| self.all[clock as usize].since_start(ticks);
        let orders = between_clocks(ranks, traffic, time);
        let mut evidence = Evidence { orders, together: Vec::new() };
        let of_ranks = ranks.iter().zip(&traffic.parts);
        let mut parts: Vec<_> = of_ranks
            .flat_map(|(rank, parts)| parts.iter().map(|part| (rank.clock, part)))
            .collect();
        parts.sort_unstable_by_key(|(clock, part)| (part.meeting, *clock));
        for meeting in parts.chunk_by(|a, b| a.1.meeting == b.1.meeting) {
            let on_one_clock = |parts: &[(u32, &Part)]| {
                let (clock, parts) = (parts[0].0, parts.iter().map(|(_, part)| part));
                let came = parts.clone().filter(|it| it.is_awaited).map(|it| it.start).max();
                let left = parts.filter(|it| it.waits).map(|it| it.end).min();
                [came, left].map(|ticks| ticks.map(|ticks| (clock, time(clock, ticks))))
            };
            let members: Vec<_> = meeting.chunk_by(|a, b| a.0 == b.0).map(on_one_clock).collect();
            let is_of_all = meeting.iter().all(|(_, part)| part.is_awaited && part.waits);
            add_meeting(&members, is_of_all, &mut evidence);
        }
        evidence
    }

    fn unlinked(&self, evidence: &Evidence, shown: &BTreeSet<u32>) -> Option<String> {
        let mut leaders = Vec::from_iter(0..self.all.len() as u32);
        let leader = |leaders: &mut [u32], mut clock: u32| {
            while leaders[clock as usize] != clock {
                leaders[clock as usize] = leaders[leaders[clock as usize] as usize];
                clock = leaders[clock as usize];
            }
            clock
        };
        for Order { earlier, later } in &evidence.orders {
            let [a, b] = [earlier.0, later.0].map(|clock| leader(&mut leaders, clock));
            leaders[a.max(b) as usize] = a.min(b);
        }
        let first = leader(&mut leaders, *shown.first()?);
        let apart = shown.iter().filter(|&&clock| leader(&mut leaders, clock) != first);
        let hosts: BTreeSet<_> = apart.map(|&clock| &self.all[clock as usize].host).collect();
        (!hosts.is_empty()).then(|| {
            format!(
                "Only the calendar aligns these hosts with the first, for no recorded message or \
                 collective links them: {}.",
                some_of(hosts.into_iter().cloned())
            )
        })
    }

    /// Where two pieces meet, a clock takes the mean of their lines.
    fn follow(&mut self, pieces: &[Piece]) {
        /// A killed rank has events after its last reading, and calendars differ on the start.
        const BEYOND_NS: f64 = 1e14;
        let origin = self.all[0].readings[0].monotonic_ns;
        let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else { return };
        for (number, clock) in self.all.iter_mut().enumerate() {
            let start = clock.readings[0].monotonic_ns;
            let on = |piece: &Piece, time| (time, piece.lines[number].corrected(time));
            let joints = pieces.array_windows().map(|[a, b]| {
                let time = |piece: &Piece| piece.lines[number].original(a.span.end);
                (time(a).midpoint(time(b)), a.span.end)
            });
            let joints = joints.filter(|joint| joint.0 > 0.0);
            let points = [on(first, 0.0)].into_iter().chain(joints).chain([on(last, BEYOND_NS)]);
            clock.timeline.bend(points.map(|(own, in_job): (f64, f64)| {
                let after = |base: u64, ns: f64| base.saturating_add_signed(ns.round() as i64);
                (after(start, own), after(origin, in_job))
            }));
        }
    }
}

/// The messages from one clock to another, with the times that `time` gives.
fn between_clocks<T>(
    ranks: &[Rank],
    traffic: &Traffic,
    time: impl Fn(u32, u64) -> T,
) -> Vec<Order<T>> {
    let orders = traffic.messages.iter().filter_map(|message| {
        let [from, to] = [message.sender, message.receiver].map(|at| ranks[at as usize].clock);
        (from != to).then(|| Order {
            earlier: (from, time(from, message.send.start)),
            later: (to, time(to, message.receive.end)),
        })
    });
    orders.collect()
}

/// For each clock: when the last that is awaited came, and when the first that waits left.
type Attendance = [Option<(u32, f64)>; 2];

/// Each is compared with one other: the root, or else the last to come, who waited least.
fn add_meeting(members: &[Attendance], is_of_all: bool, evidence: &mut Evidence) {
    let only = |side: usize| {
        let mut those = members.iter().filter(|member| member[side].is_some());
        those.next().filter(|_| those.next().is_none())
    };
    let wait = |[came, left]: &Attendance| left.zip(*came).map_or(0.0, |(a, b)| a.1 - b.1);
    let last = || members.iter().min_by(|a, b| wait(a).total_cmp(&wait(b)));
    let Some(hub) = only(0).or(only(1)).or_else(last) else { return };
    let order = |earlier: Option<(u32, f64)>, later: Option<(u32, f64)>| {
        Some(Order { earlier: earlier?, later: later? }).filter(|it| it.earlier.0 != it.later.0)
    };
    for &[came, left] in members {
        evidence.orders.extend([order(hub[0], left), order(came, hub[1])].into_iter().flatten());
        evidence.together.extend(order(members[0][1], left).filter(|_| is_of_all));
    }
}

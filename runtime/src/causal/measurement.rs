//! The time and the progress between the begin and the end of one experiment.

use std::collections::BTreeMap;

use rocprof_sys_recording::causal::{Experiment, PointKind, Progress, TargetId};
use rocprof_sys_recording::probe::SiteId;

use super::delays;
use super::points::{self, Flight, Names, Readings, Role};
use crate::clock;
use crate::sampling::monotonic_ns;

/// All that an experiment measures, at one time.
pub(super) struct Moment {
    pub(super) time_ns: u64,
    pub(super) delay_ns: u64,
    samples: u64,
    pub(super) points: Readings,
}

impl Moment {
    pub(super) fn now() -> Self {
        let (time_ns, delay_ns) = (monotonic_ns(), delays::total_ns());
        Self { time_ns, delay_ns, samples: delays::samples_in_target(), points: points::read_all() }
    }

    fn virtual_ns(&self) -> u64 {
        self.time_ns.wrapping_sub(self.delay_ns)
    }
}

pub(super) struct Measurement {
    pub(super) start: Moment,
    date_ns: u64,
    /// For each point that has to be polled, the integral of its requests in flight.
    integrals: BTreeMap<SiteId, i64>,
    polled_at_virtual_ns: u64,
}

impl Measurement {
    pub(super) fn begin() -> Self {
        let start = Moment::now();
        let polled = start.points.iter().filter(|(_, it)| it.role == Role::PolledLatency);
        Self {
            date_ns: clock::kernel_ns(libc::CLOCK_REALTIME),
            integrals: polled.map(|(&site, _)| (site, 0)).collect(),
            polled_at_virtual_ns: start.virtual_ns(),
            start,
        }
    }

    pub(super) fn needs_polling(&self) -> bool {
        !self.integrals.is_empty()
    }

    pub(super) fn poll(&mut self, now_ns: u64) {
        let virtual_ns = now_ns.wrapping_sub(delays::total_ns());
        let before_ns = std::mem::replace(&mut self.polled_at_virtual_ns, virtual_ns);
        for (&site, integral) in &mut self.integrals {
            let reading = points::read(site);
            let in_flight = reading.arrivals.saturating_sub(reading.visits).cast_signed();
            let passed_ns = virtual_ns.wrapping_sub(before_ns).cast_signed();
            *integral = integral.saturating_add(in_flight.saturating_mul(passed_ns));
        }
    }

    /// The record, but for its points.
    pub(super) fn record(&self, end: &Moment, target: TargetId, speedup: u32) -> Experiment {
        let elapsed_ns = end.time_ns - self.start.time_ns;
        Experiment {
            target,
            speedup,
            start_ns: self.date_ns,
            elapsed_ns,
            delay_ns: end.delay_ns.saturating_sub(self.start.delay_ns).min(elapsed_ns),
            selected_samples: end.samples - self.start.samples,
            period_ns: crate::sampling::shortest_period_ns(),
            is_end_to_end: false,
            points: Vec::new(),
        }
    }

    /// There may be thousands of functions, so those without a visit are left out.
    pub(super) fn progress(&self, end: &Moment, names: &mut Names) -> Vec<Progress> {
        let of_point = |(&site, after): (&SiteId, &points::Reading)| {
            let before = self.start.points.get(&site).copied().unwrap_or_default();
            let visits = after.visits.wrapping_sub(before.visits);
            let (kind, in_flight_ns) = match after.role {
                Role::Implicit if visits == 0 => return None,
                Role::Implicit | Role::Throughput => (PointKind::Throughput, 0),
                Role::PolledLatency => {
                    (PointKind::Latency, self.integrals.get(&site).copied().unwrap_or(0))
                }
                Role::Latency => {
                    let from = (before.flight, self.start.virtual_ns());
                    (PointKind::Latency, Flight::between(from, (after.flight, end.virtual_ns())))
                }
            };
            Some(Progress {
                name: names.of(site),
                kind,
                visits,
                arrivals: after.arrivals.wrapping_sub(before.arrivals),
                in_flight: after.arrivals.saturating_sub(after.visits),
                in_flight_ns: in_flight_ns.max(0).cast_unsigned(),
            })
        };
        end.points.iter().filter_map(of_point).collect()
    }
}

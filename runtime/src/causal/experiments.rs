//! The course of the experiments, which the sampler's thread moves on step by step.
//!
//! An experiment lets the program settle under the speed-up, and then measures from one visit of a
//! progress point to another. So no part of an iteration is rounded off, however few there are.

use std::ops::Range;
use std::time::Duration;

use rocprof_sys_recording::causal::{Experiment, TargetId};

use super::choice::Chooser;
use super::measurement::{Measurement, Moment};
use super::pace::Pace;
use super::points::{self, Names, Readings};
use super::results::Results;
use super::{delays, scope};
use crate::clock;
use crate::process::Process;

/// How often it looks whether an experiment can begin.
const IDLE_NS: u64 = 10_000_000;
/// The time to settle, and that between two looks for a visit, as parts of an experiment's length.
const SETTLING_PARTS: u64 = 8;
const LOOK_PARTS: u64 = 250;
/// The time between two polls of Coz's latency counters. No program is likely to have this rhythm.
const POLL_NS: u64 = 731_000;

pub(crate) struct Experimenter {
    /// By `CLOCK_MONOTONIC`.
    window: Range<u64>,
    phase: Phase,
    chooser: Chooser,
    pace: Pace,
    names: Names,
    results: Results,
}

enum Phase {
    Idle,
    Settling(Trial, Boundary),
    Measuring(Trial, Boundary, Measurement),
    EndToEnd(u32, Measurement),
    Over,
}

#[derive(Clone, Copy)]
struct Trial {
    target: TargetId,
    speedup: u32,
}

/// The first visit of the pace's point after a time, or the time when that is given up.
struct Boundary {
    earliest_ns: u64,
    visits_by_then: Option<u64>,
}

impl Boundary {
    fn after(earliest_ns: u64) -> Self {
        Self { earliest_ns, visits_by_then: None }
    }

    /// When to look again; None once it is reached.
    fn next_look(&mut self, pace: &Pace, now_ns: u64) -> Option<u64> {
        if now_ns < self.earliest_ns {
            return Some(self.earliest_ns);
        }
        let visits = points::read(pace.point?).visits;
        let is_awaited = *self.visits_by_then.get_or_insert(visits) == visits;
        (is_awaited && now_ns < self.earliest_ns + pace.length_ns)
            .then_some(now_ns + pace.length_ns / LOOK_PARTS)
    }
}

impl Experimenter {
    /// For the first process, or a forked child.
    pub(crate) fn new(process: &'static Process) -> Self {
        let (session, settings) = (process.session, &process.session.settings);
        let ns = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let start_ns = session.first_clock.monotonic_ns.saturating_add(ns(settings.causal_delay));
        let length_ns = Some(ns(settings.causal_duration)).filter(|&length| length > 0);
        let seed = match settings.causal_random_seed {
            0 => clock::now() ^ u64::from(process.pid) << 32,
            seed => seed,
        };
        let samples = scope::current().map(|map| map.samples().0).unwrap_or_default();
        let mut chooser = Chooser::new(settings.causal_fixed_speedup.percents(), seed, samples);
        delays::stop();
        let phase = match settings.causal_end_to_end {
            false => Phase::Idle,
            // A child's life is no run of the program.
            true if process.pid != session.record.pid => Phase::Over,
            true => {
                let speedup = chooser.speedup();
                delays::select(delays::FIRST_SAMPLED, speedup);
                Phase::EndToEnd(speedup, Measurement::begin())
            }
        };
        Self {
            window: start_ns..start_ns.saturating_add(length_ns.unwrap_or(u64::MAX)),
            phase,
            chooser,
            pace: Pace::new(),
            names: Names::default(),
            results: Results::new(process),
        }
    }

    /// Does what is due, and says when to be called again at the latest.
    pub(crate) fn tick(&mut self, now_ns: u64) -> Option<u64> {
        let next_ns = match &mut self.phase {
            Phase::EndToEnd(..) | Phase::Over => return None,
            _ if now_ns >= self.window.end => {
                self.stop();
                return None;
            }
            _ if now_ns < self.window.start => self.window.start,
            Phase::Idle => self.begin_trial(now_ns).unwrap_or(now_ns + IDLE_NS),
            Phase::Settling(trial, start) => match start.next_look(&self.pace, now_ns) {
                Some(next_ns) => next_ns,
                None => {
                    let end = Boundary::after(now_ns + self.pace.length_ns);
                    self.phase = Phase::Measuring(*trial, end, Measurement::begin());
                    now_ns
                }
            },
            Phase::Measuring(trial, end, measurement) => {
                measurement.poll(now_ns);
                match end.next_look(&self.pace, now_ns) {
                    Some(next_ns) if measurement.needs_polling() => next_ns.min(now_ns + POLL_NS),
                    Some(next_ns) => next_ns,
                    None => {
                        let end = Moment::now();
                        delays::stop();
                        let points = measurement.progress(&end, &mut self.names);
                        let record = measurement.record(&end, trial.target, trial.speedup);
                        self.results.append(Some(Experiment { points, ..record }));
                        self.pace.adapt(&measurement.start.points, &end.points);
                        self.phase = Phase::Idle;
                        now_ns
                    }
                }
            }
        };
        Some(next_ns.min(self.window.end))
    }

    /// Gives the time when the program has settled; None if it shows no progress or no target.
    fn begin_trial(&mut self, now_ns: u64) -> Option<u64> {
        let map = scope::current()?;
        if self.pace.point.is_none() {
            let reached = Some(points::read_all()).filter(|points| !points.is_empty())?;
            self.pace.follow(&Readings::new(), &reached);
        }
        let target = self.chooser.target(map.samples().0)?;
        let trial = Trial { target, speedup: self.chooser.speedup() };
        delays::select(trial.target, trial.speedup);
        let settled_ns = now_ns + self.pace.length_ns / SETTLING_PARTS;
        self.phase = Phase::Settling(trial, Boundary::after(settled_ns));
        Some(settled_ns)
    }

    /// Drops the experiment that is under way, and makes no more.
    pub(crate) fn stop(&mut self) {
        delays::stop();
        self.phase = Phase::Over;
    }

    /// Drops the experiment that is under way, which would measure an absence or an export.
    pub(crate) fn interrupt(&mut self) {
        if matches!(self.phase, Phase::Settling(..) | Phase::Measuring(..)) {
            delays::stop();
            self.phase = Phase::Idle;
        }
    }

    /// On the thread that ends the program, whose virtual time is that of the run.
    pub(crate) fn flush(&mut self) {
        self.interrupt();
        let mut whole_run = None;
        if let Phase::EndToEnd(speedup, measurement) = &self.phase {
            let mut end = Moment::now();
            end.delay_ns = delays::paid_ns();
            whole_run = delays::selected().map(|target| measurement.record(&end, target, *speedup));
            self.stop();
        }
        self.results.append(whole_run.map(|record| Experiment { is_end_to_end: true, ..record }));
    }
}

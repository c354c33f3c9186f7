//! What the page shows of a process or a job, gathered one rank after another.

use std::collections::BTreeSet;

use rocprof_sys_settings::Settings;
use serde_json::Value;

use super::counters::{self, Counters};
use super::coverage::Coverage;
use super::document::{Heading, close, fields};
use super::views;
use crate::critical::{self, CriticalPath};
use crate::error::Error;
use crate::job::{Job, Rank};
use crate::overview::{Event, Overview, Reading, Scope};
use crate::profile::job::matrix::Matrix;
use crate::run::Run;
use crate::samples::Samples;
use crate::wording::{counted, duration, grouped, ranges, size};

/// In a larger job, neighbouring ranks share a row and a column.
const MOST_ROWS_OF_MESSAGES: u32 = 256;

/// That of one process.
pub struct Share {
    reading: Reading,
    job_size: u32,
    counters: Counters,
    coverage: Coverage,
    note: Option<String>,
}

#[derive(Default)]
pub struct Results {
    overview: Overview,
    matrix: Option<Matrix>,
    counters: Vec<Value>,
    coverage: Coverage,
}

impl Share {
    pub fn of(run: &Run, samples: &Samples) -> Self {
        Self { counters: Counters::of(run, None), ..Self::without_counters(run, samples) }
    }

    pub fn of_rank(job: &Job, rank: &Rank, run: &Run) -> Self {
        let samples = Samples::read(&run.recording, &run.settings, job.whole_dictionary());
        let mut this = Self { job_size: job.size, ..Self::without_counters(run, &samples) };
        if job.place_of(rank.number) < Some(counters::MOST_RANKS) {
            this.counters = Counters::of(run, Some(rank.number));
        }
        this
    }

    fn without_counters(run: &Run, samples: &Samples) -> Self {
        let (coverage, note) = match crate::coverage::counts(run) {
            Ok(counts) => (Coverage::of(counts), crate::coverage::note_on_damage(run, counts)),
            Err(error) => {
                (Coverage::default(), Some(format!("The coverage is left out: {error}.")))
            }
        };
        let reading = Reading::of(run, samples, &Scope::default());
        Self { reading, job_size: 1, counters: Counters::default(), coverage, note }
    }
}

impl Results {
    /// Ranks come in order.
    pub fn add(&mut self, share: Share) {
        let Share { mut reading, job_size, counters, coverage, note } = share;
        let (rank, sent) = (reading.part.rank, std::mem::take(&mut reading.part.sent));
        if let Some(rank) = rank.filter(|&rank| rank < job_size && !sent.is_empty()) {
            let new = || Matrix::with_blocks(job_size, MOST_ROWS_OF_MESSAGES);
            self.matrix.get_or_insert_with(new).add(rank, &sent);
        }
        self.overview.add(reading);
        let most = counters::MOST_TRACKS;
        let cut = counters.is_cut.then(|| format!("Only the first {most} counters are shown."));
        note.iter().chain(&cut).for_each(|note| self.overview.note(rank, note));
        self.counters.extend(counters.lines);
        self.coverage.add(coverage);
    }

    pub fn leave_out(&mut self, rank: u32, error: &Error) {
        self.overview.note(Some(rank), &format!("Left out: {error}."));
    }

    pub fn finish(&mut self) {
        self.overview.finish();
    }

    /// The heading, and the sections that have data.
    pub fn describe(
        &self,
        settings: &Settings,
        notes: &[String],
        path: Option<&CriticalPath>,
    ) -> (Heading, Vec<u8>) {
        let (overview, mut sections) = (&self.overview, Vec::new());
        let (out, mut facts) = (&mut sections, facts(overview));
        let mut notes = [notes, &overview.notes()].concat();
        // Without a profile, as for coverage, a few wrapped calls would pass for the whole run.
        if settings.profile {
            views::write(overview, &mut notes, out);
        } else {
            facts.retain(|&(what, _)| what != "Calls");
        }
        if let Some(matrix) = &self.matrix {
            notes.extend(messages(matrix, out));
        }
        if !self.counters.is_empty() {
            fields!(out, "counters": self.counters);
            let most = counters::MOST_RANKS;
            notes.extend((overview.parts.len() > most).then(|| {
                format!("The counters are those of the first {most} ranks. The traces have all.")
            }));
        }
        if let Some(path) = path {
            out.extend_from_slice(b"\"critical\":");
            critical::json::write(path, out).expect("memory takes all");
            out.push(b',');
        }
        if !self.coverage.is_empty() {
            facts.extend(self.coverage.write(out));
        }
        (
            Heading { title: overview.title(), command: overview.command.clone(), facts, notes },
            sections,
        )
    }
}

fn facts(overview: &Overview) -> Vec<(&'static str, String)> {
    let (parts, events) = (&overview.parts, overview.events());
    let calls = [Event::Call, Event::WrappedCall, Event::EmptyPoll].map(|it| events.count(it));
    let hosts = BTreeSet::from_iter(parts.iter().map(|part| &part.host)).len() as u64;
    let counts = [
        ("Hosts", if parts.len() > 1 { hosts } else { 0 }),
        ("Threads", overview.sum(|part| part.threads as u64)),
        ("Calls", calls.into_iter().fold(0, u64::saturating_add)),
        ("Samples", events.count(Event::Sample)),
        ("Kernels", overview.sum(|part| part.kernels.0)),
    ];
    let longest = parts.iter().map(|part| part.run_ns).max().unwrap_or(0);
    let mut facts = vec![("Run time", duration(longest))];
    facts.extend(
        counts.into_iter().filter(|it| it.1 > 0).map(|(what, count)| (what, grouped(count))),
    );
    if let ns @ 1.. = overview.sum(|part| part.mpi_ns) {
        let percent = 100.0 * ns as f64 / overview.sum(|part| part.run_ns).max(1) as f64;
        facts.push(("Time in MPI", format!("{percent:.1}%")));
    }
    if let ns @ 1.. = overview.sum(|part| part.kernels.1) {
        facts.push(("Time in kernels", duration(ns)));
    }
    facts
}

/// Gives a note on those that have no place in the matrix.
fn messages(matrix: &Matrix, out: &mut Vec<u8>) -> Option<String> {
    let blocks = Vec::from_iter((0..matrix.grid.len()).map(|it| ranges(matrix.ranks_of(it))));
    let cells = matrix.grid.iter().enumerate().flat_map(|(from, row)| {
        let used = row.iter().enumerate().filter(|(_, volume)| volume.count > 0);
        used.map(move |(to, volume)| (from, to, volume.count, volume.bytes))
    });
    if matrix.pairs > 0 {
        out.extend_from_slice(b"\"messages\":{");
        fields!(out, "blocks": blocks, "cells": Vec::from_iter(cells));
        close(out, b'}');
    }
    (matrix.elsewhere.count > 0).then(|| {
        let (count, bytes) =
            (counted(matrix.elsewhere.count, "message"), size(matrix.elsewhere.bytes));
        format!("{count} with {bytes} went to another job, or on a communicator that is not known.")
    })
}

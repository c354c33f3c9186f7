//! The results in the text format of Coz, for its viewer.

use std::io::{self, Write};

use rocprof_sys_recording::causal::{PointKind, Progress};

use super::results::{ProcessResult, Trial};
use crate::wording::printable;

pub fn write(runs: &[ProcessResult], out: &mut impl Write) -> io::Result<()> {
    for run in runs {
        writeln!(out, "startup\ttime={}", run.start_ns)?;
        run.trials.iter().try_for_each(|trial| write_trial(trial, out))?;
        writeln!(out, "runtime\ttime={}", run.elapsed_ns)?;
        for (location, count) in &run.samples {
            writeln!(out, "samples\tlocation={}\tcount={count}", printable(location))?;
        }
    }
    Ok(())
}

fn write_trial(trial: &Trial, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "experiment\tselected={}\tspeedup={:.2}\tduration={}\tselected-samples={}",
        printable(&trial.target),
        f64::from(trial.speedup) / 100.0,
        trial.duration_ns,
        trial.selected_samples
    )?;
    for Progress { name, kind, visits, arrivals, in_flight, .. } in &trial.points {
        let name = printable(name);
        match kind {
            PointKind::Throughput => writeln!(out, "throughput-point\tname={name}\tdelta={visits}"),
            PointKind::Latency => writeln!(
                out,
                "latency-point\tname={name}\tarrivals={arrivals}\tdepartures={visits}\t\
                 difference={in_flight}"
            ),
        }?;
    }
    Ok(())
}

//! `report.html`: one page with the results of a process, of a job, or of a series of experiments.
//!
//! This side chooses the data, and keeps them within limits. The scripts in `page/` draw them.

mod causal;
mod counters;
mod coverage;
mod document;
mod results;
mod views;

use rocprof_sys_recording::records::EndCause;
use rocprof_sys_settings::{Mode, Settings};

pub use self::causal::export as export_causal;
pub use self::results::{Results, Share};
use crate::critical::family;
use crate::error::Error;
use crate::job::{Job, Member};
use crate::outputs::Outputs;
use crate::parallel;
use crate::run::Run;

/// A causal run has the page of its series instead.
fn is_wanted(settings: &Settings, has_coverage: bool) -> bool {
    let has_profile = settings.profile && settings.file_output;
    settings.html_output
        && !settings.use_causal
        && (has_profile || has_coverage || settings.critical_trace)
}

pub fn is_wanted_for_job(settings: &Settings) -> bool {
    is_wanted(settings, settings.mode == Mode::Coverage)
}

/// The page of a process that is no rank.
pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let has_coverage = crate::coverage::counts(run).is_ok_and(|it| !it.points.is_empty());
    let is_rank = Member::job_size(run.recording.process(), &run.names).is_some();
    if is_rank || !is_wanted(&run.settings, has_coverage) {
        return Ok(());
    }
    let mut results = Results::default();
    results.add(Share::of(run, &run.samples));
    results.finish();
    let (heading, sections) = results.describe(&run.settings, &[], run.critical_path.as_ref());
    // A script that ends in `exec` leaves the name to its program, which has not started yet.
    let goes_on =
        run.is_at_exit && run.recording.end().is_some_and(|it| it.cause == EndCause::Exec);
    let is_main = !goes_on && family::is_head(&run.path, &run.recording);
    document::write((&run.names, is_main), &heading, sections, outputs)
}

/// The job's profile has gathered the results on its way, if it was written.
pub fn export_job(job: &Job, outputs: &mut Outputs) -> Result<(), Error> {
    let results = job.results.get_or_init(|| {
        let mut results = Results::default();
        for round in job.ranks.chunks(job.workers) {
            let shares = parallel::map(round, job.workers, |rank| {
                job.read(rank).map(|run| Share::of_rank(job, rank, &run))
            });
            for (rank, share) in round.iter().zip(shares) {
                match share {
                    Ok(share) => results.add(share),
                    Err(error) => results.leave_out(rank.number, &error),
                }
            }
        }
        results.finish();
        results
    });
    let (heading, sections) = results.describe(&job.settings, &job.notes, job.critical_path.get());
    document::write((&job.names, true), &heading, sections, outputs)
}

//! The job profile: how the ranks differ, what they spent in MPI, and who sent what to whom.
//!
//! It takes one pass over the ranks, in order. A rank's row of the matrix goes to the JSON file at
//! once, so memory grows with the ranks and with the functions, but not with the pairs of either.

mod digest;
mod groups;
mod json;
pub mod labels;
pub mod matrix;
pub mod notes;
pub mod spread;
mod summary;
mod text;

use std::io::{self, Write};

use rocprof_sys_settings::{Component, Settings};

use self::digest::Digest;
pub use self::digest::{MatrixRow, row};
use self::groups::Groups;
use self::summary::Summary;
use super::unit::Unit;
use crate::error::Error;
use crate::html;
use crate::job::Job;
use crate::outputs::{Format, Outputs};
use crate::parallel;
use crate::progress::Progress;

const NAME: &str = "job-profile";
/// How many ranks each worker digests before they are added up.
const RANKS_IN_A_ROUND: usize = 16;

pub fn is_wanted(settings: &Settings) -> bool {
    let has_files = settings.text_output || settings.json_output || settings.tree_output;
    settings.profile && (settings.cout_output || settings.file_output && has_files)
}

pub fn export(job: &Job, outputs: &mut Outputs) -> Result<(), Error> {
    let settings = &job.settings;
    let (summary, groups) = (Summary::new(job), Groups::new(job));
    let unit = Unit::of(settings, Component::WallClock, 1.0);
    let mut pass = Pass { job, unit: &unit, summary, groups, error: None };
    let mut files = Vec::new();
    if settings.file_output && settings.json_output {
        files.push(job.names.file(NAME, "json"));
        outputs.write(Format::Json, NAME, &files[0], |sink| pass.run(sink))?;
    } else {
        pass.run(&mut io::sink()).ok();
    }
    let Pass { summary, groups, error, .. } = pass;
    if settings.file_output && settings.text_output {
        files.insert(0, job.names.file(NAME, "txt"));
        outputs.write(Format::Text, NAME, &files[0], |sink| text::write(&summary, &unit, sink))?;
    }
    if settings.cout_output {
        super::print(|stdout| text::write(&summary, &unit, stdout))?;
    }
    if let Some(first) = files.first() {
        let second = if files.len() > 1 { " and .json" } else { "" };
        let headline = text::headline(&summary);
        outputs.pointers.push(format!("job profile: {}{second} ({headline})", first.display()));
    }
    groups.map_or(Ok(()), |groups| groups.finish(outputs))?;
    error.map_or(Ok(()), Err)
}

struct Pass<'a> {
    job: &'a Job<'a>,
    unit: &'a Unit,
    summary: Summary<'a>,
    groups: Option<Groups<'a>>,
    /// That of the first rank that could not be read. The others still get their profile.
    error: Option<Error>,
}

impl Pass<'_> {
    fn run(&mut self, json: &mut impl Write) -> io::Result<()> {
        let (job, wants_trees) = (self.job, self.groups.is_some());
        let is_quiet = job.settings.verbose < 0;
        let progress = Progress::new("making the job profile", job.ranks.len(), is_quiet);
        let wants_page = html::is_wanted_for_job(&job.settings);
        let mut results = html::Results::default();
        json::begin(job, self.unit, json)?;
        for round in job.ranks.chunks(job.workers * if wants_trees { 1 } else { RANKS_IN_A_ROUND })
        {
            let digests = parallel::map(round, job.workers, |rank| {
                job.read(rank).map(|run| {
                    let share = wants_page.then(|| html::Share::of_rank(job, rank, &run));
                    (Digest::of(&run, rank.number, job.size, wants_trees), share)
                })
            });
            for (rank, digest) in round.iter().zip(digests) {
                match digest {
                    Ok((digest, share)) => {
                        share.into_iter().for_each(|share| results.add(share));
                        let is_first = self.summary.ranks.is_empty();
                        json::rank(&digest, &rank.host, is_first, self.unit, json)?;
                        self.summary.add(&digest, &rank.host);
                        if let Some(groups) = &mut self.groups {
                            groups.add(digest);
                        }
                    }
                    Err(error) => {
                        self.summary.notes.add(rank.number, &format!("Left out: {error}."));
                        results.leave_out(rank.number, &error);
                        self.error.get_or_insert(error);
                    }
                }
                progress.advance();
            }
        }
        self.summary.finish();
        results.finish();
        job.results.set(results).ok();
        json::end(&self.summary, self.unit, json)
    }
}

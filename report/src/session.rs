//! Exports the recordings of one command: each by itself, and then each job that they form.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::records::EndCause;
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::error::Error;
use crate::job::{self, Member};
use crate::progress::Progress;
use crate::run::{Request, Run};
use crate::wording::{counted, say, size};
use crate::{critical, export, memo, parallel, summary};

/// Past either of these, the job's files would keep its nodes waiting, and are left to the command.
const MOST_RANKS_AT_EXIT: u32 = 2048;
const MOST_BYTES_AT_EXIT: u64 = 2_000_000_000;
/// The number of recordings that pays for a thread.
const RECORDINGS_WORTH_A_THREAD: u64 = 8;

pub struct Session<'a> {
    request: &'a Request,
    has_failed: AtomicBool,
    has_met_a_job: AtomicBool,
}

impl<'a> Session<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, has_failed: false.into(), has_met_a_job: false.into() }
    }

    pub fn fail(&self, error: Error) {
        say([format!("error: {error}")]);
        self.has_failed.store(true, Ordering::Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn export(&self, recordings: &[PathBuf]) {
        if recordings.len() > 1 {
            memo::expect_repetition();
        }
        let workers = parallel::workers(recordings.len() as u64, RECORDINGS_WORTH_A_THREAD);
        let progress = Progress::new("exporting the recordings", recordings.len(), false);
        let ranks = parallel::map(recordings, workers, |path| {
            let member = self.export_process(path, recordings.len() == 1);
            progress.advance();
            member.map_err(|error| self.fail(error)).ok().flatten()
        });
        let ranks = ranks.into_iter().flatten().collect();
        self.for_each_job(ranks, |members, first| self.export_job(members, first));
        if self.request.is_job_only
            && !self.has_met_a_job.load(Ordering::Relaxed)
            && !self.has_failed()
        {
            self.fail(Error::NoJob);
        }
    }

    /// Shows `visit` the ranks of each job, and the first of them.
    pub fn for_each_job(&self, mut ranks: Vec<Member>, visit: impl Fn(&[(u32, PathBuf)], &Member)) {
        ranks.sort_by_cached_key(|member| (member.names.recording(), member.rank));
        for job in ranks.chunk_by(|a, b| a.names == b.names) {
            if let Some([a, b]) = job.array_windows().find(|[a, b]| !a.can_be_with(b)) {
                self.fail(Error::TwoJobs([a.path.clone(), b.path.clone()]));
                continue;
            }
            let members: Vec<_> = job.iter().map(|rank| (rank.rank, rank.path.clone())).collect();
            visit(&members, &job[0]);
        }
    }

    /// Gives the process back if it is a rank whose job is still to be exported.
    fn export_process(&self, path: &Path, is_only: bool) -> Result<Option<Member>, Error> {
        let request = self.request;
        let (member, is_over) = if request.is_job_only {
            (self.member(path)?, false)
        } else {
            let mut run = match Run::read(path, request) {
                // The window may still hold other ranks of its job.
                Err(error @ Error::WindowAfterTheEnd { .. }) => {
                    self.fail(error);
                    return Ok(Some(self.member(path)?).filter(|member| member.size.is_some()));
                }
                run => run?,
            };
            let member = Member::new(run.recording.process(), path, request);
            let is_over = run.recording.end().is_none_or(|end| end.cause != EndCause::Exec);
            if run.settings.critical_trace
                && member.size.is_none()
                && run.window.is_none()
                && (is_over || !request.is_at_exit)
                && critical::family::is_head(path, &run.recording)
            {
                let found = critical::find_for_process(path.into(), request);
                run.critical_path = found.map_err(|error| self.fail(error)).ok();
            }
            let (outputs, errors) = export::all(&run);
            say(summary::lines(
                &run,
                &outputs,
                is_only && !request.is_at_exit || member.is_first(),
            ));
            errors.into_iter().for_each(|error| self.fail(error));
            // The end of the process frees the run in less time.
            if is_only && member.size.is_none() {
                std::mem::forget(run);
            }
            (member, is_over)
        };
        match member.size {
            None => self.export_job(&[(member.rank, member.path.clone())], &member),
            Some(_) if !request.is_at_exit => return Ok(Some(member)),
            Some(size) if is_over && job::export::is_wanted(&member.settings) => {
                self.finish_rank(&member, size);
            }
            Some(_) => {}
        }
        Ok(None)
    }

    fn member(&self, path: &Path) -> Result<Member, Error> {
        Ok(Member::new(Recording::open(path)?.process(), path, self.request))
    }

    /// The last rank to finish exports the job.
    fn finish_rank(&self, member: &Member, ranks: u32) {
        let command = format!("rocprof-sys-report --job-only {}", member.names.folder().display());
        let tell = |line: String| say((member.settings.verbose >= 0).then_some(line));
        let leave = |amount: String| {
            tell(format!("With {amount}, the files of the whole job are left to: {command}"));
        };
        if !member.is_named_by_rank {
            if member.is_first() {
                leave("a launcher that does not tell the ranks".into());
            }
        } else if ranks > MOST_RANKS_AT_EXIT {
            if member.is_first() {
                leave(counted(ranks.into(), "rank"));
            }
        } else if member.finish().unwrap_or(false) {
            let members = member.siblings();
            let lengths = members.iter().filter_map(|(_, path)| Some(path.metadata().ok()?.len()));
            match lengths.sum() {
                bytes if bytes > MOST_BYTES_AT_EXIT => leave(size(bytes) + " of recordings"),
                _ => {
                    use_all_cores();
                    // Which rank is the last is luck, so its settings must not decide.
                    let first = members.iter().find_map(|(_, path)| self.member(path).ok());
                    self.export_job(&members, first.as_ref().unwrap_or(member));
                }
            }
        } else if member.is_first() {
            tell(format!("The last rank to end writes the whole job's files; so does: {command}"));
        }
    }

    fn export_job(&self, members: &[(u32, PathBuf)], first: &Member) {
        let Some((outputs, errors)) = job::export::all(members, &first.settings, self.request)
        else {
            return;
        };
        self.has_met_a_job.store(true, Ordering::Relaxed);
        if first.settings.verbose >= 0 {
            say(outputs.notes.iter().chain(&outputs.pointers));
        }
        errors.into_iter().for_each(|error| self.fail(error));
    }
}

/// A launcher binds a rank to a core, and the other ranks have left theirs. The kernel keeps the
/// process within those that the scheduler gave the job.
fn use_all_cores() {
    let mut all = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|core| all.set(core));
    sched_setaffinity(None, &all).ok();
}

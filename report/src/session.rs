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
use crate::{export, parallel, summary};

/// Past either of these, the job's files would keep its nodes waiting, and are left to the command.
const MOST_RANKS_AT_EXIT: u32 = 2048;
const MOST_BYTES_AT_EXIT: u64 = 2_000_000_000;
/// The number of recordings that pays for a thread.
const RECORDINGS_WORTH_A_THREAD: u64 = 8;

pub struct Session<'a> {
    request: &'a Request,
    has_failed: AtomicBool,
}

impl<'a> Session<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, has_failed: AtomicBool::new(false) }
    }

    pub fn fail(&self, error: Error) {
        say([format!("error: {error}")]);
        self.has_failed.store(true, Ordering::Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn export(&self, recordings: &[PathBuf]) {
        let workers = parallel::workers(recordings.len() as u64, RECORDINGS_WORTH_A_THREAD);
        let progress = Progress::new("exporting the recordings", recordings.len(), false);
        let ranks = parallel::map(recordings, workers, |path| {
            let member = self.export_process(path, recordings.len() == 1);
            progress.advance();
            member.map_err(|error| self.fail(error)).ok().flatten()
        });
        let mut ranks: Vec<_> = ranks.into_iter().flatten().collect();
        ranks.sort_by_cached_key(|member| (member.names.recording(), member.size, member.rank));
        ranks.dedup_by(|a, b| a.path == b.path);
        for job in ranks.chunk_by(|a, b| (&a.names, a.size) == (&b.names, b.size)) {
            let members: Vec<_> = job.iter().map(|rank| (rank.rank, rank.path.clone())).collect();
            self.export_job(&members, &job[0]);
        }
    }

    /// Gives the process back if it is a rank whose job is still to be exported.
    fn export_process(&self, path: &Path, is_only: bool) -> Result<Option<Member>, Error> {
        let request = self.request;
        let (member, is_over) = if request.is_job_only {
            (Member::new(Recording::open(path)?.process(), path, request), false)
        } else {
            let run = Run::read(path, request)?;
            let (outputs, errors) = export::all(&run);
            say(summary::lines(&run, &outputs, is_only && !request.is_at_exit));
            errors.into_iter().for_each(|error| self.fail(error));
            let member = Member::new(run.recording.process(), path, request);
            let is_over = run.recording.end().is_none_or(|end| end.cause != EndCause::Exec);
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

    /// The last rank to finish exports the job.
    fn finish_rank(&self, member: &Member, ranks: u32) {
        let command = format!("rocprof-sys-report --job-only {}", member.names.folder().display());
        let tell = |line: String| say((member.settings.verbose >= 0).then_some(line));
        let too_large = |amount: String| {
            tell(format!("With {amount}, the files of the whole job are left to: {command}"));
        };
        if ranks > MOST_RANKS_AT_EXIT {
            if member.rank == 0 {
                too_large(counted(ranks.into(), "rank"));
            }
        } else if member.finish().unwrap_or(false) {
            let members = member.siblings();
            let lengths = members.iter().filter_map(|(_, path)| Some(path.metadata().ok()?.len()));
            match lengths.sum() {
                bytes if bytes > MOST_BYTES_AT_EXIT => too_large(size(bytes) + " of recordings"),
                _ => {
                    use_all_cores();
                    self.export_job(&members, member);
                }
            }
        } else if member.rank == 0 {
            tell(format!("The last rank to end writes the whole job's files; so does: {command}"));
        }
    }

    fn export_job(&self, members: &[(u32, PathBuf)], first: &Member) {
        let (outputs, errors) = job::export::all(members, &first.settings, self.request);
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

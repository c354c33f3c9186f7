//! Profiles in which equal call paths of several ranks share a row: one for the whole job, or one for
//! each group of consecutive ranks. Only one group is in memory at a time.

use super::digest::Digest;
use super::labels::SharedLabels;
use super::notes::Notes;
use crate::error::Error;
use crate::job::Job;
use crate::labels::Labels;
use crate::outputs::Outputs;
use crate::profile::measured::Measured;
use crate::profile::unit::Unit;
use crate::profile::{Owner, Profile};
use crate::tree::Tree;
use crate::wording::counted;

pub struct Groups<'a> {
    job: &'a Job<'a>,
    count: u32,
    current: Option<Group>,
    written: u64,
    /// With the pointers of the first group only.
    outputs: Outputs,
    error: Option<Error>,
}

#[derive(Default)]
struct Group {
    /// The first and the last.
    ranks: (u32, u32),
    processes: usize,
    pid: u32,
    threads: usize,
    labels: SharedLabels,
    trees: Vec<(Measured, Tree)>,
    notes: Notes,
}

impl<'a> Groups<'a> {
    /// None unless the settings ask for any.
    pub fn new(job: &'a Job<'a>) -> Option<Self> {
        let count = job.settings.node_count.max(job.settings.collapse_processes.into());
        let (current, written, outputs, error) = Default::default();
        (count > 0).then_some(Self { job, count, current, written, outputs, error })
    }

    /// Ranks come in order.
    pub fn add(&mut self, digest: Digest) {
        let Digest { rank, pid, .. } = digest;
        let group_of = |rank| u64::from(rank) * u64::from(self.count) / u64::from(self.job.size);
        if self.current.as_ref().is_some_and(|group| group_of(group.ranks.0) != group_of(rank)) {
            self.write_current();
        }
        if digest.has_samples && self.outputs.notes.is_empty() {
            let note = "The profiles of samples are not merged; each rank has its own.";
            self.outputs.notes.push(note.into());
        }
        let new = || Group { ranks: (rank, rank), pid, ..Group::default() };
        let group = self.current.get_or_insert_with(new);
        (group.ranks.1, group.processes) = (rank, group.processes + 1);
        group.threads = group.threads.max(digest.threads);
        digest.notes.iter().for_each(|note| group.notes.add(rank, note));
        let ids: Vec<_> = digest.labels.iter().map(|label| group.labels.id_of(label)).collect();
        for (measured, tree) in digest.trees {
            let tree = tree.with_keys(|label| ids[label as usize]);
            match group.trees.iter_mut().find(|it| it.0.subject.name == measured.subject.name) {
                Some((_, sum)) => sum.add(tree, digest.folded_paths),
                None => group.trees.push((measured, tree)),
            }
        }
    }

    fn write_current(&mut self) {
        let Some(group) = self.current.take() else { return };
        let (mut settings, (first, last)) = (self.job.settings.clone(), group.ranks);
        // Its single calls have been merged.
        settings.timeline_profile = false;
        let settings = &settings;
        let id = (self.count > 1).then(|| format!("ranks-{first}-{last}"));
        let notes: Vec<_> = self.job.notes.iter().cloned().chain(group.notes.lines()).collect();
        let owner = Owner {
            run: None,
            settings,
            names: &self.job.names.clone().with_id(id),
            notes: &notes,
            ranks: Some(group.ranks),
            job_size: self.job.size,
            processes: group.processes,
            pid: group.pid,
            threads: group.threads,
            last_thread: group.threads.saturating_sub(1) as u32,
        };
        let (labels, mut outputs) = (Labels::of_list(group.labels.all), Outputs::default());
        for (measured, tree) in group.trees {
            let rows = measured.rows(settings, &tree, |label| label);
            let unit = Unit::of(settings, measured.component, 1.0);
            let written =
                Profile::new(owner, measured.subject, unit, &labels, rows).write(&mut outputs);
            self.error = self.error.take().or(written.err());
        }
        if self.written == 0 {
            self.outputs.pointers = outputs.pointers;
        }
        self.written += 1;
    }

    pub fn finish(mut self, outputs: &mut Outputs) -> Result<(), Error> {
        self.write_current();
        let others = match self.written {
            0 | 1 => String::new(),
            written => format!(", and the like for {}", counted(written - 1, "more group")),
        };
        outputs
            .pointers
            .extend(self.outputs.pointers.iter().map(|it| format!("merged {it}{others}")));
        outputs.notes.extend(self.outputs.notes);
        self.error.map_or(Ok(()), Err)
    }
}

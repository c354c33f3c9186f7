//! Finds the recorded process that this one descends from, so that both make one run.
//!
//! The program's environment is not ours to change, so an ancestor is known by its live file.

use rocprof_sys_settings::{LINEAGE, Lineage, Process, has_mpi};

use crate::live_file::{self, Folder};

pub(crate) struct Ancestor {
    pub(crate) lineage: Lineage,
    /// Whether it is under a rank, or is one. A script that goes on to start the rank is not.
    pub(crate) is_of_a_rank: bool,
}

pub(crate) fn find(process: &Process, live_folder: &Folder) -> Option<Ancestor> {
    let launch = process.environment.get(LINEAGE).and_then(Lineage::from_text);
    let launch = launch.map(|lineage| Ancestor { lineage, is_of_a_rank: false });
    if launch.as_ref().is_some_and(|launch| launch.lineage.pid == process.pid) {
        return launch;
    }
    alive(process, live_folder).or(launch)
}

fn alive(process: &Process, live_folder: &Folder) -> Option<Ancestor> {
    let files = Some(live_folder.live_files()).filter(|files| !files.is_empty())?;
    let job = process.job();
    let mut recorded = process.ancestors().filter_map(|pid| {
        let mut names = files.iter().filter(|(owner, _)| *owner == pid).peekable();
        names.peek()?;
        // A killed process may have left a file with the same id.
        let maps = process.proc_file(pid, "maps");
        let (_, name) = names.find(|(_, name)| maps.contains(name))?;
        let mut lineage = live_file::lineage_in(&live_folder.path.join(name))?;
        lineage.pid = pid;
        let is_of_a_rank = job.as_ref().is_some_and(|job| lineage.is_of(job)) && has_mpi(&maps);
        Some(Ancestor { lineage, is_of_a_rank })
    });
    let mut nearest = recorded.next()?;
    nearest.is_of_a_rank |= job.is_some() && recorded.any(|ancestor| ancestor.is_of_a_rank);
    Some(nearest)
}

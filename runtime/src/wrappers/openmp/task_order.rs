//! Ties a task to its creation and to the tasks that it depends on, for the critical path.

use rocprof_sys_recording::facts::Fact;

use crate::wrappers::waits;
use crate::{clock, wrapped};

#[inline(always)]
fn note(fact: impl FnOnce() -> Fact) {
    if waits::is_on() && wrapped::is_recording() {
        wrapped::fact(fact());
    }
}

pub(super) fn created(task: u64) {
    note(|| Fact::TaskCreated { task, time: clock::now() });
}

/// Of the task that was created last.
pub(super) fn depends(address: usize, writes: bool) {
    note(|| Fact::TaskDepends { address: address as u64, writes });
}

/// Of the slice that has just begun.
#[inline(always)]
pub(super) fn runs(task: impl FnOnce() -> u64) {
    note(|| Fact::TaskRuns { task: task() });
}

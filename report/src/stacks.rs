//! Where each thread was when its process was killed, or is now if the process still runs.

use rocprof_sys_recording::live::State;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::EndCause;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};

/// The calls that a thread is in.
#[derive(Default)]
pub struct Stack {
    pub thread: u32,
    /// Innermost first, each with its start.
    pub calls: Vec<(SiteId, u64)>,
    /// When they were closed.
    end: u64,
}

/// The stacks of the threads that are in a call, by index; none if the process ended by itself.
pub fn of(recording: &Recording, state: State) -> Vec<Stack> {
    if recording.end().is_some_and(|end| end.cause != EndCause::Signal) {
        return Vec::new();
    }
    let stack = |thread| {
        let mut last = LastCalls { open: Vec::new(), stack: Stack { thread, ..Stack::default() } };
        recording.replay_stretch(&recording.stretch_between(thread, u64::MAX, u64::MAX), &mut last);
        last.stack
    };
    let mut stacks: Vec<Stack> = recording.threads().map(|thread| stack(thread.index)).collect();
    stacks.retain(|stack| !stack.calls.is_empty());
    // Recovery closes all live threads at one time. Any other has left through `pthread_exit`.
    if matches!(state, State::Running | State::Recovered) {
        let end = stacks.iter().map(|stack| stack.end).max();
        stacks.retain(|stack| Some(stack.end) == end);
    }
    stacks
}

/// Finds the calls that are left unfinished with nothing after them.
struct LastCalls {
    open: Vec<(SiteId, u64)>,
    stack: Stack,
}

impl Observer for LastCalls {
    fn enter(&mut self, site: SiteId, time: u64, _how: Entry) {
        self.open.push((site, time));
        self.stack.calls.clear();
    }

    fn leave(&mut self, time: u64, how: Exit) {
        self.stack.calls.extend(self.open.pop());
        self.stack.end = time;
        if how != Exit::Unfinished {
            self.stack.calls.clear();
        }
    }
}

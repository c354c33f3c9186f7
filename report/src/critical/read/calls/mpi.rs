//! The calls of MPI that can wait. A wait may begin before its call, with polls or with a probe.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;

use super::{Calls, Open, SHORTEST_UNKNOWN_NS};
use crate::critical::edges::mpi::SHORTEST_HOLD_NS;
use crate::critical::graph::{Kind, NO_SITE};
use crate::critical::roles::Role;

/// What a call needs of other ranks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    None,
    /// A library may hold it up until the receiver comes.
    Send,
    /// It completes a send, a collective or a request of another kind.
    Completion,
    Certain,
}

impl Traffic {
    pub fn of(fact: Fact) -> Self {
        match fact {
            Fact::Receive { .. } | Fact::Collective { request: 0, .. } => Self::Certain,
            Fact::Send { request: 0, .. } => Self::Send,
            Fact::Completed { .. } => Self::Completion,
            _ => Self::None,
        }
    }
}

/// Waiting that the next call may go on with.
#[derive(Clone, Copy)]
struct Lead {
    start: u64,
    end: u64,
    /// The call and its caller.
    sites: (SiteId, SiteId),
}

#[derive(Default)]
pub struct State {
    lead: Option<Lead>,
    last_polled: Option<SiteId>,
}

impl Calls {
    pub fn polled(&mut self, site: SiteId) {
        self.mpi.last_polled = Some(site);
    }

    pub fn spun(&mut self, start: u64, end: u64, caller: SiteId) {
        let start = self.take_lead(start).unwrap_or(start);
        let sites = (self.mpi.last_polled.unwrap_or(NO_SITE), caller);
        self.mpi.lead = Some(Lead { start, end, sites });
    }

    /// The start of the waiting that goes on at `time`.
    fn take_lead(&mut self, time: u64) -> Option<u64> {
        let lead =
            self.mpi.lead.take_if(|lead| time.saturating_sub(lead.end) < SHORTEST_UNKNOWN_NS);
        self.end_lead();
        lead.map(|lead| lead.start.min(time))
    }

    /// The thread has gone on to something else, so nothing says what it was waiting for.
    pub(super) fn end_lead(&mut self) {
        if let Some(Lead { start, end, sites }) = self.mpi.lead.take()
            && self.waits.last().is_none_or(|last| last.end < end)
        {
            self.add_wait(sites, start, end);
        }
    }

    pub(super) fn leave_mpi(&mut self, call: &Open, end: u64, is_finished: bool) {
        self.clues.calls_mpi = true;
        let sites = (call.site, call.caller);
        if call.role == Role::MpiProbe {
            let start = self.take_lead(call.start).unwrap_or(call.start);
            self.mpi.lead = Some(Lead { start, end, sites });
        } else if let Role::MpiBracket(which) = call.role {
            self.end_lead();
            self.wait(call, end).explain();
            self.clues.mpi_brackets[usize::from(which)] = Some(self.last_wait());
        } else if call.traffic == Traffic::Send && is_finished {
            self.end_lead();
            if end - call.start >= SHORTEST_HOLD_NS {
                self.wait(call, end).explain();
            }
        } else if call.traffic != Traffic::None || !is_finished {
            let lead = self.take_lead(call.start);
            let wait = self.add_wait(sites, lead.unwrap_or(call.start), end);
            wait.has_polled = lead.is_some();
            let is_in_doubt = call.traffic == Traffic::Certain || !is_finished;
            wait.kind = is_in_doubt.then_some(Kind::Unknown);
        } else if call.role == Role::MpiUnmatched {
            self.end_lead();
            self.wait(call, end);
        }
    }
}

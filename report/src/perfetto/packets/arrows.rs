//! Weaves the ends of arrows into the events of a thread.
//!
//! An arrow starts at the slice of the call that sends. It ends at an instant at the end of the call
//! that receives: Perfetto turns an arrow round if it leads to a slice that began earlier, as a
//! receive that waits does. A send whose slice is dropped gets an instant too, as does a launch.

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_settings::Category;

use super::Packets;
use crate::labels::LabelId;
use crate::perfetto::protobuf::Message;
use crate::perfetto::schema::event;

/// What an arrow takes in the trace, if both of its ends are instants.
pub const ARROW_BYTES: u64 = 56;

/// In this order, ends follow the events of a trace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArrowEnd {
    pub thread: u32,
    pub time: u64,
    /// The call that sends; `None` at the receiving end.
    pub sender: Option<SiteId>,
    /// Whether the arrow leads to a device, and is no message.
    pub is_launch: bool,
    pub arrow: u64,
}

pub(super) struct State<'a> {
    /// Those of the threads to come.
    later: &'a [ArrowEnd],
    /// Those of this thread that are still to be written.
    ends: &'a [ArrowEnd],
    /// The time of the first of those.
    pub due: u64,
    event: Vec<u8>,
}

impl<'a> State<'a> {
    pub fn new(ends: &'a [ArrowEnd]) -> Self {
        Self { later: ends, ends: &[], due: u64::MAX, event: Vec::new() }
    }

    pub fn begin_thread(&mut self, index: u32) {
        let rest = &self.later[self.later.partition_point(|end| end.thread < index)..];
        (self.ends, self.later) = rest.split_at(rest.partition_point(|end| end.thread == index));
        self.take(0);
    }

    fn take(&mut self, count: usize) -> &'a [ArrowEnd] {
        let taken = self.ends.split_off(..count).unwrap_or_default();
        self.due = self.ends.first().map_or(u64::MAX, |end| end.time);
        taken
    }
}

impl Packets<'_> {
    /// Writes the instants that come before an event at `time`.
    #[inline(never)]
    pub(super) fn arrows_before(&mut self, time: u64) {
        let is_before =
            |end: &&ArrowEnd| end.time < time || end.time == time && end.sender.is_none();
        let ends = self.arrows.take(self.arrows.ends.iter().take_while(is_before).count());
        let is_one_launch =
            |a: &ArrowEnd, b: &ArrowEnd| a.is_launch && *a == ArrowEnd { arrow: a.arrow, ..*b };
        for ends in ends.chunk_by(is_one_launch) {
            let end = &ends[0];
            if let Some(site) = end.sender.filter(|_| end.is_launch) {
                let names = self.intern(site);
                self.with_arrows(event::INSTANT, names, event::FLOW, end.time, ends);
                continue;
            }
            // No label has a number this high.
            let (id, text, field) = match end.sender {
                Some(_) => (LabelId::MAX, "message sent", event::FLOW),
                None => (LabelId::MAX - 1, "message received", event::TERMINATING_FLOW),
            };
            let names = self.intern_text(id, text, Category::MPI.name());
            self.with_arrows(event::INSTANT, names, field, end.time, ends);
        }
    }

    /// Writes the begin of a slice if arrows start there, and says whether it has.
    #[inline(never)]
    pub(super) fn begin_with_arrows(&mut self, site: SiteId, time: u64) -> bool {
        self.arrows_before(time);
        let is_its = |end: &&ArrowEnd| end.time == time && end.sender == Some(site);
        let ends = self.arrows.take(self.arrows.ends.iter().take_while(is_its).count());
        if !ends.is_empty() {
            let names = self.intern(site);
            self.with_arrows(event::BEGIN, names, event::FLOW, time, ends);
        }
        !ends.is_empty()
    }

    fn with_arrows(
        &mut self,
        kind: u64,
        (name, category): (u64, u64),
        field: u32,
        time: u64,
        ends: &[ArrowEnd],
    ) {
        let mut bytes = std::mem::take(&mut self.arrows.event);
        bytes.clear();
        let mut message = Message(&mut bytes);
        message.number(event::TYPE, kind).number(event::NAME_IID, name);
        message.number(event::CATEGORY_IID, category);
        ends.iter().for_each(|end| _ = message.fixed(field, end.arrow));
        // What is due next comes after this event.
        let due = std::mem::replace(&mut self.arrows.due, u64::MAX);
        self.append_event(time, &bytes);
        (self.arrows.due, self.arrows.event) = (due, bytes);
    }
}

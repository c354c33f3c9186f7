//! The end of a slice that has facts. In an MPI program most do, so it allocates nothing.

use rocprof_sys_recording::Value;

use super::{Annotation, Packets, annotate};
use crate::facts::{CallFacts, Name};
use crate::perfetto::devices::flow_ids;
use crate::perfetto::protobuf::{Message, message_key, put_varint, varint_key};
use crate::perfetto::schema::{TRACE_PACKET, annotation, event, interned, packet};

const _: () = assert!(Name::COUNT <= u64::BITS as usize);

pub(super) struct State {
    /// A bit for each name that the sequence knows.
    pub interned: u64,
    event: Vec<u8>,
    process_uuid: u64,
}

impl State {
    pub fn new(process_uuid: u64) -> Self {
        Self { interned: 0, event: Vec::new(), process_uuid }
    }
}

impl Packets<'_> {
    /// As [`Self::annotated_end`]. Arrows lead to the activities that last at least `shortest` ticks.
    pub fn end_with_facts(
        &mut self,
        time: u64,
        facts: &CallFacts,
        others: &[Annotation],
        shortest: u64,
    ) {
        let (mut event, mut used) = (std::mem::take(&mut self.facts.event), 0u64);
        event.clear();
        event.extend_from_slice(&[varint_key(event::TYPE), event::END as u8]);
        if let Some(correlation) = facts.launched() {
            for id in flow_ids(self.run, self.facts.process_uuid, correlation, shortest) {
                Message(&mut event).fixed(event::FLOW, id);
            }
        }
        if self.run.settings.perfetto_annotations {
            facts.values(&self.run.communicators, |name, value| {
                used |= 1 << name.index();
                put_annotation(name, value, &mut event);
            });
        }
        if !others.is_empty() {
            annotate(&mut Message(&mut event), others);
        }
        if used & !self.facts.interned != 0 {
            self.intern_names(used & !self.facts.interned);
        }
        self.append_event(time, &event);
        self.facts.event = event;
    }

    #[cold]
    fn intern_names(&mut self, bits: u64) {
        self.facts.interned |= bits;
        for name in Name::all().filter(|name| bits >> name.index() & 1 == 1) {
            self.define(interned::ANNOTATION_NAMES, number_of(name).into(), name.text());
        }
    }

    pub(super) fn append_event(&mut self, time: u64, event: &[u8]) {
        let fields = [
            (varint_key(packet::TIMESTAMP), self.step_to(time)),
            (varint_key(packet::SEQUENCE_ID), self.sequence),
            (message_key(packet::TRACK_EVENT), event.len() as u64),
        ];
        let (mut head, mut length) = ([0; 48], 0);
        for (key, number) in fields {
            head[length] = key;
            length += 1 + put_varint(&mut head[length + 1..], number);
        }
        let mut frame = [message_key(TRACE_PACKET); 16];
        let frame_length = 1 + put_varint(&mut frame[1..], (length + event.len()) as u64);
        [&frame[..frame_length], &head[..length], event].into_iter().for_each(|it| self.append(it));
    }
}

fn number_of(name: Name) -> u8 {
    name.index() + 1
}

#[inline]
fn put_annotation(name: Name, value: Value<'_>, event: &mut Vec<u8>) {
    let (key, number) = match value {
        Value::Unsigned(number) => (varint_key(annotation::UNSIGNED), number),
        Value::Signed(number) => (varint_key(annotation::SIGNED), number.cast_unsigned()),
        Value::Pointer(address) => (varint_key(annotation::POINTER), address),
        Value::Float(_) | Value::Text(_) => unreachable!("facts are whole numbers"),
    };
    let start = event.len();
    event.extend_from_slice(&[0; 16]);
    let (head, room) = event[start..].split_at_mut(5);
    let length = put_varint(room, number);
    let [framing, name_key] = [message_key(event::ANNOTATION), varint_key(annotation::NAME_IID)];
    head.copy_from_slice(&[framing, 3 + length as u8, name_key, number_of(name), key]);
    event.truncate(start + 5 + length);
}

//! The critical path: a track with a slice for each stretch, and an arrow wherever it changes place.

use rocprof_sys_recording::records::Process;

use super::protobuf::Message;
use super::schema::{TRACE_PACKET, annotation, event, packet, track};
use super::tracks::{self, PROCESS_SEQUENCE};
use crate::critical::{CriticalPath, Strand, Stretch};
use crate::labels::hash_of;

const TRACK: &str = "Critical path";
const CATEGORY: &str = "critical_path";

/// The packets, which come after those of the threads. `has_track` says whether the trace has a thread.
pub fn packets(path: &CriticalPath, has_track: impl Fn(&Process, u32) -> bool) -> Vec<u8> {
    let (first, mut out) = (&path.processes[0], Vec::new());
    let uuid = hash_of(&format!("{} {TRACK}", tracks::thread_uuid(first, 0)));
    Message(&mut out).nested(TRACE_PACKET, |message| {
        message.number(packet::TIMESTAMP, 0).number(packet::SEQUENCE_ID, PROCESS_SEQUENCE);
        message.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
            descriptor.number(track::UUID, uuid).text(track::NAME, TRACK);
        });
    });
    let track_of = |strand: usize| {
        let Strand { process, thread, .. } = path.strands[strand];
        let process = &path.processes[process];
        let thread = thread.filter(|&thread| has_track(process, thread));
        thread.map_or(uuid, |thread| tracks::thread_uuid(process, thread))
    };
    let mut earlier: Option<&Stretch> = None;
    for (number, stretch) in (1..).zip(&path.stretches) {
        let (start, arrow) = (path.start_ns + stretch.start_ns, uuid.wrapping_add(number));
        if let Some(earlier) = earlier {
            put(&mut out, start, event::INSTANT, track_of(earlier.strands[2]), |it| {
                it.text(event::NAME, "critical path leaves").fixed(event::FLOW, arrow);
            });
            put(&mut out, start, event::END, uuid, |_| {});
        }
        put(&mut out, start, event::BEGIN, uuid, |it| describe(path, stretch, it));
        if earlier.replace(stretch).is_some() {
            put(&mut out, start, event::INSTANT, track_of(stretch.strands[0]), |it| {
                it.text(event::NAME, "critical path enters").fixed(event::TERMINATING_FLOW, arrow);
            });
        }
    }
    if earlier.is_some() {
        put(&mut out, path.start_ns + path.length_ns, event::END, uuid, |_| {});
    }
    out
}

fn describe(path: &CriticalPath, stretch: &Stretch, begin: &mut Message) {
    let (strand, (function, ns)) = (&path.strands[stretch.strands[1]].name, &stretch.function);
    let mostly = if stretch.switches > 0 { "mostly " } else { "" };
    begin.text(event::NAME, &format!("{mostly}{strand}: {function}"));
    for (name, number) in [("function_ns", *ns), ("switches", stretch.switches)] {
        begin.nested(event::ANNOTATION, |it| {
            it.text(annotation::NAME, name).number(annotation::UNSIGNED, number);
        });
    }
}

fn put(out: &mut Vec<u8>, ns: u64, kind: u64, track: u64, fill: impl FnOnce(&mut Message)) {
    Message(out).nested(TRACE_PACKET, |message| {
        message.number(packet::TIMESTAMP, ns).number(packet::SEQUENCE_ID, PROCESS_SEQUENCE);
        message.nested(packet::TRACK_EVENT, |message| {
            message.number(event::TYPE, kind).number(event::TRACK_UUID, track);
            if kind != event::END {
                message.text(event::CATEGORY, CATEGORY);
            }
            fill(message);
        });
    });
}

//! The counter tracks, within their share of the budget.

use std::io::{self, Write};

use super::protobuf::Message;
use super::schema::{TRACE_PACKET, counter, event, packet, track};
use super::tracks::{PROCESS_SEQUENCE, process_uuid};
use crate::counters::{self, Track};
use crate::labels::hash_of;
use crate::run::Run;

const BUFFER_BYTES: usize = 1 << 17;
/// The tracks take at most one part in this many of the trace's budget.
const PARTS_OF_THE_BUDGET: u64 = 8;

/// Writes the tracks, and returns their size and a note if they leave values out.
pub fn write(run: &Run, budget: u64, sink: &mut impl Write) -> io::Result<(u64, Option<String>)> {
    let (share, budget) = (budget.div_ceil(PARTS_OF_THE_BUDGET), run.settings.trace_budget_mb);
    let stride = match share {
        0 => 1,
        _ => write_tracks(run, 1, &mut io::sink())?.div_ceil(share).max(1),
    };
    let note = (stride > 1).then(|| {
        format!(
            "To stay within {budget} MB (ROCPROFSYS_TRACE_BUDGET_MB), the counter tracks show one \
             value in {stride}. For every value of a time window: rocprof-sys-report --from SECONDS \
             --to SECONDS {}",
            run.path.display()
        )
    });
    Ok((write_tracks(run, stride, sink)?, note))
}

fn write_tracks(run: &Run, stride: u64, sink: &mut impl Write) -> io::Result<u64> {
    let mut writer = Writer { run, sink, out: Vec::new(), written: Ok(0) };
    counters::replay(run, stride, |track, time, value| writer.add(track, time, value));
    writer.drain();
    writer.written
}

struct Writer<'a, W> {
    run: &'a Run,
    sink: &'a mut W,
    out: Vec<u8>,
    written: io::Result<u64>,
}

impl<W: Write> Writer<'_, W> {
    fn add(&mut self, track: &mut Track, time: u64, value: f64) {
        let run = self.run;
        let uuid = *track.handle.get_or_insert_with(|| self.describe(&track.name, track.unit.0));
        self.packet(|message| {
            message.number(packet::TIMESTAMP, run.timeline.ns(time));
            message.nested(packet::TRACK_EVENT, |message| {
                message.number(event::TYPE, counter::EVENT_TYPE).number(event::TRACK_UUID, uuid);
                message.double(counter::DOUBLE_VALUE, value);
            });
        });
        if self.out.len() >= BUFFER_BYTES {
            self.drain();
        }
    }

    /// Gives the uuid of the new track.
    fn describe(&mut self, name: &str, unit: &str) -> u64 {
        let process = process_uuid(self.run);
        let uuid = hash_of(&format!("{process} counter {name}"));
        self.packet(|message| {
            message.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
                descriptor.number(track::UUID, uuid).text(track::NAME, name);
                descriptor.number(track::PARENT_UUID, process);
                descriptor.nested(track::COUNTER, |message| {
                    message.text(counter::UNIT_NAME, unit);
                });
            });
        });
        uuid
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        Message(&mut self.out).nested(TRACE_PACKET, |message| {
            fill(message.number(packet::SEQUENCE_ID, PROCESS_SEQUENCE));
        });
    }

    fn drain(&mut self) {
        if let Ok(bytes) = self.written {
            self.written = self.sink.write_all(&self.out).map(|()| bytes + self.out.len() as u64);
        }
        self.out.clear();
    }
}

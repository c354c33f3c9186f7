//! A track for each series of samples.
//!
//! A sample's stack lasts from the sample before it to itself. A frame that stays at one address, as
//! do all its callers, is one slice however many samples meet it.

use std::io::{self, Write};

use rocprof_sys_recording::samples::Trigger;
use rustc_hash::FxHashMap;

use super::protobuf::Message;
use super::schema::{TRACE_PACKET, annotation, defaults, event, interned, packet, track};
use super::slices::DEEPEST_SLICE;
use super::tracks;
use crate::labels::hash_of;
use crate::run::Run;
use crate::samples::{Address, LocationId, Series};
use crate::wording::counted;

/// Above the sequences of the threads. All tracks share it, so that each name is written once.
const SEQUENCE: u64 = 1 << 30;
const BUFFER_BYTES: usize = 1 << 17;
/// About what the two packets of a call take.
const BYTES_OF_A_CALL: u64 = 32;
/// Samples whose times are further apart than they weigh, by this much, do not touch.
const GAP_NS: u64 = 1_000_000;

/// Writes the tracks, and returns their size and notes on what they leave out.
pub fn write(
    run: &Run,
    budget: u64,
    bytes_written: u64,
    sink: &mut impl Write,
) -> io::Result<(u64, Vec<String>)> {
    let mut notes = Vec::new();
    let stride = stride(run, budget, bytes_written)?;
    if stride > 1 {
        notes.push(format!(
            "To stay within {} MB (ROCPROFSYS_TRACE_BUDGET_MB), the trace shows one sample in \
             {stride}. The profiles are not affected. For every sample of a time window: \
             rocprof-sys-report --from SECONDS --to SECONDS {}",
            run.settings.trace_budget_mb,
            run.path.display()
        ));
    }
    let (bytes, too_deep) = write_tracks(run, stride, sink)?;
    if too_deep > 0 {
        notes.push(format!(
            "Perfetto nests no deeper than 512 levels, so the trace lacks the innermost frames of \
             {}. The profiles are not affected.",
            counted(too_deep, "sample")
        ));
    }
    Ok((bytes, notes))
}

/// One in how many samples fits. Samples and calls can each claim half of the budget.
fn stride(run: &Run, budget: u64, bytes_written: u64) -> io::Result<u64> {
    /// Only a frame with very long names takes more, and then only once.
    const AMPLE_FOR_A_FRAME: u64 = 200;
    let samples = &run.samples;
    if budget == 0 || samples.series.is_empty() {
        return Ok(1);
    }
    let calls: u64 = run.tree.paths().map(|node| node.stats.count).sum();
    let share = budget - calls.saturating_mul(BYTES_OF_A_CALL).clamp(budget / 50, budget / 2);
    let share = share.saturating_sub(bytes_written).max(share / 2).max(1);
    let inlined = (0..samples.locations.len()).map(|id| samples.shown(id as LocationId).len());
    if samples.frames() * inlined.max().unwrap_or(1) as u64 * AMPLE_FOR_A_FRAME < share {
        return Ok(1);
    }
    let longest = samples.series.iter().map(|series| series.count).max().unwrap_or(0);
    let mut stride = 1;
    loop {
        let (bytes, _) = write_tracks(run, stride, &mut io::sink())?;
        if bytes <= share || stride >= longest {
            return Ok(stride);
        }
        stride = (stride * bytes).div_ceil(share).min(longest);
    }
}

/// Returns the bytes written and the number of samples that were too deep.
fn write_tracks(run: &Run, stride: u64, sink: &mut impl Write) -> io::Result<(u64, u64)> {
    let (from, to) = run.bounds();
    let ns = |ticks: u64| run.timeline.ns(ticks.clamp(run.start_time(), run.end_time()));
    let (from_ns, to_ns) = (ns(from), ns(to));
    let (mut bytes, mut too_deep, mut result) = (0, 0, Ok(()));
    let mut drain = |out: &mut Vec<u8>| {
        if result.is_ok() {
            result = sink.write_all(out);
        }
        bytes += out.len() as u64;
        out.clear();
    };
    let mut track = Tracks::new(run);
    for series in &run.samples.series {
        track.series = *series;
        if !run.settings.records_named(track.category()) {
            continue;
        }
        let (mut seen, mut wall_ns) = (0, 0u64);
        run.samples.replay(&run.recording, series, |sample, stack| {
            (seen, wall_ns) = (seen + 1, wall_ns.saturating_add(sample.wall_ns));
            if seen % stride != 0 && seen != series.count {
                return;
            }
            let end = run.timeline.ns(sample.time);
            let start = end.saturating_sub(std::mem::take(&mut wall_ns));
            if start < to_ns && end > from_ns {
                too_deep += u64::from(!track.show(stack, start.max(from_ns), end.min(to_ns)));
            }
            if track.out.len() >= BUFFER_BYTES {
                drain(&mut track.out);
            }
        });
        track.finish();
        drain(&mut track.out);
    }
    result.map(|()| (bytes, too_deep))
}

/// A location, and which of its frames.
type FrameId = (LocationId, usize);

/// Writes one track after another.
struct Tracks<'a> {
    run: &'a Run,
    /// The kernel's id of each thread, by index.
    /// That of the track which is being written.
    series: Series,
    out: Vec<u8>,
    /// Where the last sample ended; `None` before the first.
    now_ns: Option<u64>,
    open: Vec<FrameId>,
    /// The event that begins each frame's slice, for each trigger.
    begins: [FxHashMap<FrameId, Vec<u8>>; Trigger::ALL.len()],
    interned: FxHashMap<(u32, String), u64>,
}

impl<'a> Tracks<'a> {
    fn new(run: &'a Run) -> Self {
        Self {
            run,
            series: Series::default(),
            out: Vec::new(),
            now_ns: None,
            open: Vec::new(),
            begins: Default::default(),
            interned: FxHashMap::default(),
        }
    }

    fn category(&self) -> &'static str {
        if self.series.trigger == Trigger::Overflow {
            "overflow_sampling"
        } else {
            "timer_sampling"
        }
    }

    /// Returns whether all of the stack has found room.
    fn show(&mut self, stack: &[LocationId], start: u64, end: u64) -> bool {
        let samples = &self.run.samples;
        let now = self.now_ns.unwrap_or_else(|| self.start(start));
        let start = if start > now + GAP_NS { start } else { now };
        let frames =
            stack.iter().flat_map(|&at| (0..samples.shown(at).len()).map(move |k| (at, k)));
        let same = frames.clone().zip(&self.open).take_while(|(new, open)| new == *open).count();
        self.close_down_to(if start == now { same } else { 0 }, now);
        self.now_ns = Some(end.max(start));
        for frame in frames.skip(self.open.len()) {
            // The slice around all samples takes a level.
            if self.open.len() + 1 == DEEPEST_SLICE {
                return false;
            }
            let trigger = self.series.trigger as usize;
            if !self.begins[trigger].contains_key(&frame) {
                let begin = self.begin_of(frame);
                self.begins[trigger].insert(frame, begin);
            }
            put_event(&mut self.out, start, &self.begins[trigger][&frame]);
            self.open.push(frame);
        }
        true
    }

    fn close_down_to(&mut self, depth: usize, ns: u64) {
        for _ in self.open.drain(depth..) {
            put_event(&mut self.out, ns, &END);
        }
    }

    fn finish(&mut self) {
        if let Some(now) = self.now_ns.take() {
            self.close_down_to(0, now);
            put_event(&mut self.out, now, &END);
        }
    }

    /// Describes the track, and begins the slice around all samples at `ns`, which it returns.
    fn start(&mut self, ns: u64) -> u64 {
        let (run, Series { thread, trigger, .. }) = (self.run, self.series);
        let all = &run.samples.series;
        let has_both = all[all.partition_point(|other| other.thread < thread)].trigger != trigger;
        let counter = run.samples.sampler(trigger).map_or("", |sampler| &sampler.event);
        let (kind, outermost) = match trigger {
            Trigger::Overflow => (" Overflow", format!("{counter} samples [rocprof-sys]")),
            Trigger::RealTime if has_both => (" Realtime", "samples [rocprof-sys]".into()),
            _ => ("", "samples [rocprof-sys]".into()),
        };
        let tid = self.run.recording.thread(thread).map_or(0, |it| it.tid);
        let name = format!("Thread {thread}{kind} (S) {tid}");
        let process = tracks::process_uuid(run);
        let uuid = hash_of(&format!("{process} {name}"));
        let is_first = self.interned.is_empty();
        self.packet(|message| {
            if is_first {
                message.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
            }
            message.nested(packet::DEFAULTS, |message| {
                message.nested(defaults::TRACK_EVENT, |message| {
                    message.number(defaults::TRACK_UUID, uuid);
                });
            });
        });
        self.packet(|message| {
            message.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
                descriptor.number(track::UUID, uuid).number(track::PARENT_UUID, process);
                descriptor.text(track::NAME, &name);
            });
        });
        let begin = self.begin(&outermost, &[]);
        put_event(&mut self.out, ns, &begin);
        ns
    }

    fn begin_of(&mut self, (id, level): FrameId) -> Vec<u8> {
        let samples = &self.run.samples;
        let location = &samples.locations[id as usize];
        let name_of = |level: usize| &samples.labels.get(location.frames[level].label).name;
        let line_of = |level: usize| {
            let frame = &location.frames[level];
            format!("{}@{}:{}", name_of(level), frame.file, frame.line)
        };
        let mut annotations: Vec<(String, String)> = Vec::new();
        let mut add = |name: &str, text| annotations.push((name.into(), text));
        match location.address {
            Address::InFile(index, address) => {
                let file = &samples.files.all()[index];
                add("file", file.path.to_string_lossy().into());
                add("pc", format!("{:#x}", address.wrapping_add(file.bias)));
                add("line_address", format!("{address:#x}"));
            }
            Address::Elsewhere(address) => add("pc", format!("{address:#x}")),
            Address::MissingCallers => {}
        }
        let levels = (0..location.frames.len()).filter(|&k| !location.frames[k].file.is_empty());
        if self.run.settings.sampling_include_inlines {
            levels.filter(|&k| k == level).for_each(|k| add("lineinfo", line_of(k)));
            add("inlined", (level > 0).to_string());
        } else {
            levels.for_each(|k| add(&format!("lineinfo-{k}"), line_of(k)));
        }
        annotations.retain(|_| self.run.settings.perfetto_annotations);
        self.begin(name_of(level), &annotations)
    }

    fn begin(&mut self, name: &str, annotations: &[(String, String)]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut message = Message(&mut bytes);
        message.number(event::TYPE, event::BEGIN);
        message.number(event::NAME_IID, self.intern(interned::NAMES, name));
        message.number(event::CATEGORY_IID, self.intern(interned::CATEGORIES, self.category()));
        for (name, text) in annotations {
            let name = self.intern(interned::ANNOTATION_NAMES, name);
            let text = self.intern(interned::ANNOTATION_STRINGS, text);
            message.nested(event::ANNOTATION, |message| {
                message.number(annotation::NAME_IID, name).number(annotation::STRING_IID, text);
            });
        }
        bytes
    }

    fn intern(&mut self, table: u32, text: &str) -> u64 {
        let next = self.interned.len() as u64 + 1;
        let number = *self.interned.entry((table, text.to_owned())).or_insert(next);
        if number == next {
            self.packet(|message| {
                message.nested(packet::INTERNED_DATA, |data| {
                    data.nested(table, |entry| {
                        entry.number(interned::IID, number).text(interned::TEXT, text);
                    });
                });
            });
        }
        number
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        Message(&mut self.out).nested(TRACE_PACKET, |message| {
            fill(message.number(packet::SEQUENCE_ID, SEQUENCE));
        });
    }
}

/// The event that ends a slice.
const END: [u8; 2] = [super::protobuf::varint_key(event::TYPE), event::END as u8];

fn put_event(out: &mut Vec<u8>, ns: u64, event: &[u8]) {
    Message(out).nested(TRACE_PACKET, |message| {
        message.number(packet::TIMESTAMP, ns).number(packet::SEQUENCE_ID, SEQUENCE);
        message.bytes(packet::TRACK_EVENT, event);
    });
}

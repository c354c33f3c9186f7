//! The samples as a gzipped `perftools.profiles.Profile`, with lines and inlined calls.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use rocprof_sys_recording::samples::Trigger;
use rustc_hash::FxHashMap;

use super::{Address, LocationId, Series, Weight, name_of};
use crate::error::Error;
use crate::outputs::{Format, Outputs};
use crate::perfetto::protobuf::Message;
use crate::run::Run;

// The fields of a profile, from pprof's `proto/profile.proto`. Those of its parts are named where
// they are written.
const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const MAPPING: u32 = 3;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING_TABLE: u32 = 6;
const TIME_NANOS: u32 = 9;
const DURATION_NANOS: u32 = 10;
const PERIOD_TYPE: u32 = 11;
const PERIOD: u32 = 12;
const COMMENT: u32 = 13;

/// Equal stacks are summed until the different ones have this many frames. Readers sum the rest.
const MOST_FRAMES_HELD: usize = 1 << 21;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let is_wanted = run.settings.profile && run.settings.file_output;
    for trigger in Trigger::ALL {
        if is_wanted && run.samples.of_trigger(trigger).next().is_some() {
            let path = run.names.file(&format!("sampling_{}", name_of(trigger)), "pprof");
            outputs.write(Format::Protobuf, "pprof", &path, |sink| write(run, trigger, sink))?;
        }
    }
    Ok(())
}

fn write(run: &Run, trigger: Trigger, sink: impl Write) -> io::Result<()> {
    let mut profile = Profile {
        run,
        out: GzEncoder::new(sink, Compression::fast()),
        pending: Vec::new(),
        strings: FxHashMap::default(),
        is_used: vec![false; run.samples.locations.len()],
    };
    profile.header(trigger);
    for series in run.samples.of_trigger(trigger) {
        profile.samples(series)?;
    }
    profile.locations();
    profile.flush()?;
    profile.out.finish().map(drop)
}

struct Profile<'a, W: Write> {
    run: &'a Run,
    out: GzEncoder<W>,
    pending: Vec<u8>,
    strings: FxHashMap<String, u64>,
    is_used: Vec<bool>,
}

impl<W: Write> Profile<'_, W> {
    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&std::mem::take(&mut self.pending))
    }

    fn string(&mut self, text: &str) -> u64 {
        self.strings.get(text).copied().unwrap_or_else(|| {
            Message(&mut self.pending).text(STRING_TABLE, text);
            self.strings.insert(text.to_owned(), self.strings.len() as u64);
            self.strings.len() as u64 - 1
        })
    }

    /// Adds a message whose fields from 1 on are these numbers.
    fn numbers(&mut self, field: u32, values: &[u64]) {
        Message(&mut self.pending).nested(field, |message| put_numbers(message, values));
    }

    fn header(&mut self, trigger: Trigger) {
        let (run, sampler) = (self.run, self.run.samples.sampler(trigger));
        self.string("");
        let own = match trigger {
            Trigger::CpuTime => ["cpu", "nanoseconds"],
            Trigger::RealTime => ["wall", "nanoseconds"],
            Trigger::Overflow => match sampler.filter(|sampler| sampler.period > 0) {
                Some(sampler) => [&sampler.event, "count"],
                None => ["overflows", "count"],
            },
        };
        let count = ["samples", "count"];
        for (field, type_and_unit) in [(SAMPLE_TYPE, count), (SAMPLE_TYPE, own), (PERIOD_TYPE, own)]
        {
            let type_and_unit = type_and_unit.map(|text| self.string(text));
            self.numbers(field, &type_and_unit);
        }
        Message(&mut self.pending)
            .number(PERIOD, sampler.map_or(0, |sampler| sampler.period))
            .number(TIME_NANOS, run.timebase.realtime_ns(run.start_time()))
            .number(DURATION_NANOS, run.ns_at(run.end_time()));
        for note in &run.notes {
            let note = self.string(note);
            Message(&mut self.pending).number(COMMENT, note);
        }
    }

    fn samples(&mut self, series: &Series) -> io::Result<()> {
        let run = self.run;
        let key_and_text = ["thread", &series.thread.to_string()].map(|text| self.string(text));
        let (mut held, mut result) = (FxHashMap::<Box<[LocationId]>, [u64; 2]>::default(), Ok(()));
        let mut frames = 0;
        run.samples.replay(&run.recording, series, |sample, stack| {
            let [count, weight] = held.entry(stack.into()).or_default();
            frames += if *count == 0 { stack.len() } else { 0 };
            *count += 1;
            *weight = weight.saturating_add(run.samples.weigh(sample, Weight::Own));
            if frames >= MOST_FRAMES_HELD {
                frames = 0;
                let stacks = std::mem::take(&mut held);
                if result.is_ok() {
                    result = self.stacks(stacks, key_and_text);
                }
            }
        });
        result.and_then(|()| self.stacks(held, key_and_text))
    }

    fn stacks(
        &mut self,
        stacks: FxHashMap<Box<[LocationId]>, [u64; 2]>,
        key_and_text: [u64; 2],
    ) -> io::Result<()> {
        const LOCATION_IDS: u32 = 1;
        const VALUES: u32 = 2;
        const LABEL: u32 = 3;
        for (stack, values) in stacks {
            stack.iter().for_each(|&location| self.is_used[location as usize] = true);
            Message(&mut self.pending).nested(SAMPLE, |sample| {
                sample.packed(LOCATION_IDS, stack.iter().rev().map(|&id| u64::from(id) + 1));
                sample.packed(VALUES, values);
                sample.nested(LABEL, |label| put_numbers(label, &key_and_text));
            });
        }
        self.flush()
    }

    /// The locations that the samples use, with their functions and mappings.
    fn locations(&mut self) {
        const LINE: u32 = 4;
        let (run, samples) = (self.run, &self.run.samples);
        let (mut functions, mut mappings) = (FxHashMap::default(), BTreeMap::new());
        let is_used = std::mem::take(&mut self.is_used);
        for ((id, location), _) in (1..).zip(&samples.locations).zip(is_used).filter(|(_, is)| *is)
        {
            let (mapping, address) = match location.address {
                Address::InFile(index, address) => {
                    let file = &samples.files.all()[index];
                    let in_memory = |address: u64| address.wrapping_add(file.bias);
                    let span = location
                        .segment
                        .as_ref()
                        .map_or([file.start, file.end, 0], |(range, offset)| {
                            [in_memory(range.start), in_memory(range.end), *offset]
                        });
                    // The first mapping is taken for the program.
                    let is_library = file.path != run.recording.process().executable;
                    let next = mappings.len() as u64 + 1;
                    (*mappings.entry((is_library, index, span)).or_insert(next), in_memory(address))
                }
                Address::Elsewhere(address) => (0, address),
                Address::MissingCallers => (0, 0),
            };
            let mut lines = Vec::new();
            for frame in location.frames.iter().rev() {
                let next = functions.len() as u64 + 1;
                let function = *functions.entry((frame.label, &frame.file)).or_insert(next);
                if function == next {
                    let name = self.string(&samples.labels.get(frame.label).name);
                    // With no system name, pprof does not try to demangle the name again.
                    let (system_name, file) = (0, self.string(&frame.file));
                    self.numbers(FUNCTION, &[function, name, system_name, file]);
                }
                lines.push([function, frame.line.into()]);
            }
            Message(&mut self.pending).nested(LOCATION, |message| {
                put_numbers(message, &[id, mapping, address]);
                for function_and_line in &lines {
                    message.nested(LINE, |line| put_numbers(line, function_and_line));
                }
            });
        }
        for ((_, index, [start, limit, offset]), id) in mappings {
            let file = &samples.files.all()[index];
            let [path, build_id] =
                [&*file.path.to_string_lossy(), &file.build_id].map(|text| self.string(text));
            // It has functions, files, lines and inlined calls: no reader need look for them.
            self.numbers(MAPPING, &[id, start, limit, offset, path, build_id, 1, 1, 1, 1]);
        }
    }
}

fn put_numbers(message: &mut Message, values: &[u64]) {
    for (field, &value) in (1..).zip(values) {
        message.number(field, value);
    }
}

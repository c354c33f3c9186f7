//! Encodes the events of one thread after another, and streams them to a file.

mod arrows;
mod facts;

use std::borrow::Cow;
use std::io::{self, Write};

use rocprof_sys_recording::Value;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Thread;
use rustc_hash::FxHashMap;

pub use self::arrows::{ARROW_BYTES, ArrowEnd};
use super::protobuf::{Message, message_key, put_varint, varint_key};
use super::schema::{TRACE_PACKET, annotation, event, interned, packet};
use super::tracks;
use crate::annotations::Annotated;
use crate::labels::LabelId;
use crate::run::Run;

/// Small enough to stay in the nearest cache.
const BUFFER_BYTES: usize = 1 << 13;
/// Room for a packet that is made from a [`Template`].
const PACKET_ROOM: usize = 48;

/// A named value of a slice.
pub struct Annotation<'a> {
    pub name: Cow<'a, str>,
    pub value: Annotated<'a>,
}

/// All of a packet that follows its time.
#[derive(Clone, Copy, Default)]
struct Template {
    bytes: [u8; 24],
    length: u32,
}

impl Template {
    fn new(sequence: u64, fill: impl FnOnce(&mut Message)) -> Self {
        let mut bytes = Vec::new();
        Message(&mut bytes).number(packet::SEQUENCE_ID, sequence).nested(packet::TRACK_EVENT, fill);
        let mut template = Self { length: bytes.len() as u32, ..Self::default() };
        template.bytes[..bytes.len()].copy_from_slice(&bytes);
        template
    }
}

pub struct Packets<'a> {
    run: &'a Run,
    sink: &'a mut dyn Write,
    arrows: arrows::State<'a>,
    /// The first write that failed. Nothing is written after it.
    result: io::Result<()>,
    buffer: Box<[u8]>,
    filled: usize,
    sequence: u64,
    /// The time of the sequence's last packet.
    last_ns: u64,
    end: Template,
    begins: FxHashMap<SiteId, Template>,
    /// What the sequence has interned.
    names: FxHashMap<LabelId, u64>,
    categories: Vec<&'a str>,
    facts: facts::State,
}

impl<'a> Packets<'a> {
    pub fn new(run: &'a Run, arrows: &'a [ArrowEnd], sink: &'a mut dyn Write) -> Self {
        Self {
            run,
            sink,
            arrows: arrows::State::new(arrows),
            result: Ok(()),
            buffer: vec![0; BUFFER_BYTES + PACKET_ROOM].into(),
            filled: 0,
            sequence: 0,
            last_ns: 0,
            end: Template::default(),
            begins: FxHashMap::default(),
            names: FxHashMap::default(),
            categories: Vec::new(),
            facts: facts::State::new(tracks::process_uuid(run)),
        }
    }

    pub fn begin_thread(&mut self, thread: &Thread) {
        self.arrows_before(u64::MAX);
        self.arrows.begin_thread(thread.index);
        let mut bytes = Vec::new();
        self.sequence = tracks::begin_thread(self.run, thread, &mut bytes);
        self.append(&bytes);
        self.last_ns = 0;
        self.end = Template::new(self.sequence, |message| {
            message.number(event::TYPE, event::END);
        });
        self.begins.clear();
        self.names.clear();
        self.categories.clear();
        self.facts.interned = 0;
    }

    #[inline(always)]
    pub fn begin(&mut self, site: SiteId, time: u64) {
        if time >= self.arrows.due && self.begin_with_arrows(site, time) {
            return;
        }
        let template = self.begins.get(&site).copied().unwrap_or_else(|| self.new_begin(site));
        self.stamp(&template, time);
    }

    #[inline(always)]
    pub fn end(&mut self, time: u64) {
        self.stamp(&{ self.end }, time);
    }

    /// Perfetto adds the annotations of an end to those of its slice.
    pub fn annotated_end(&mut self, time: u64, annotations: &[Annotation]) {
        self.event(time, |message| annotate(message.number(event::TYPE, event::END), annotations));
    }

    pub fn instant(&mut self, site: SiteId, time: u64) {
        let (name, category) = self.intern(site);
        self.event(time, |message| {
            message.number(event::TYPE, event::INSTANT).number(event::NAME_IID, name);
            message.number(event::CATEGORY_IID, category);
        });
    }

    /// An instant that is ours and not the program's.
    pub fn remark(&mut self, text: &str, time: u64) {
        self.event(time, |message| {
            message.number(event::TYPE, event::INSTANT).text(event::NAME, text);
            message.text(event::CATEGORY, tracks::OWN_CATEGORY);
        });
    }

    pub fn has_failed(&self) -> bool {
        self.result.is_err()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.arrows_before(u64::MAX);
        self.flush();
        self.result
    }

    #[inline(always)]
    fn step_to(&mut self, time: u64) -> u64 {
        if time >= self.arrows.due {
            self.arrows_before(time);
        }
        let ns = self.run.timeline.ns(time).max(self.last_ns);
        ns - std::mem::replace(&mut self.last_ns, ns)
    }

    #[inline(always)]
    fn stamp(&mut self, template: &Template, time: u64) {
        let step = self.step_to(time);
        let room = &mut self.buffer[self.filled..][..PACKET_ROOM];
        let rest = 3 + put_varint(&mut room[3..], step);
        let length = rest + template.length as usize;
        room[0] = message_key(TRACE_PACKET);
        room[1] = length as u8 - 2;
        room[2] = varint_key(packet::TIMESTAMP);
        room[rest..][..template.bytes.len()].copy_from_slice(&template.bytes);
        self.filled += length;
        if self.filled >= BUFFER_BYTES {
            self.flush();
        }
    }

    #[cold]
    fn new_begin(&mut self, site: SiteId) -> Template {
        let (name, category) = self.intern(site);
        let template = Template::new(self.sequence, |message| {
            message.number(event::TYPE, event::BEGIN).number(event::NAME_IID, name);
            message.number(event::CATEGORY_IID, category);
        });
        self.begins.insert(site, template);
        template
    }

    /// The numbers that stand for a site's name and category in this sequence.
    fn intern(&mut self, site: SiteId) -> (u64, u64) {
        let id = self.run.labels.id_of(site);
        let label = self.run.labels.get(id);
        self.intern_text(id, &label.text, &label.category)
    }

    fn intern_text(&mut self, id: LabelId, text: &str, category: &'a str) -> (u64, u64) {
        let name = self.names.get(&id).copied().unwrap_or_else(|| {
            self.names.insert(id, self.names.len() as u64 + 1);
            self.define(interned::NAMES, self.names.len() as u64, text)
        });
        let known = self.categories.iter().position(|known| *known == category);
        let category = known.map(|index| index as u64 + 1).unwrap_or_else(|| {
            self.categories.push(category);
            self.define(interned::CATEGORIES, self.categories.len() as u64, category)
        });
        (name, category)
    }

    fn define(&mut self, table: u32, number: u64, text: &str) -> u64 {
        self.packet(|message| {
            message.nested(packet::INTERNED_DATA, |data| {
                data.nested(table, |entry| {
                    entry.number(interned::IID, number).text(interned::TEXT, text);
                });
            });
        });
        number
    }

    fn event(&mut self, time: u64, fill: impl FnOnce(&mut Message)) {
        let step = self.step_to(time);
        self.packet(|message| {
            message.number(packet::TIMESTAMP, step).nested(packet::TRACK_EVENT, fill);
        });
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        let mut bytes = Vec::with_capacity(128);
        Message(&mut bytes).nested(TRACE_PACKET, |message| {
            fill(message.number(packet::SEQUENCE_ID, self.sequence))
        });
        self.append(&bytes);
    }

    fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(BUFFER_BYTES - self.filled));
            self.buffer[self.filled..][..part.len()].copy_from_slice(part);
            (self.filled, bytes) = (self.filled + part.len(), rest);
            if self.filled == BUFFER_BYTES {
                self.flush();
            }
        }
    }

    #[cold]
    fn flush(&mut self) {
        if self.result.is_ok() {
            self.result = self.sink.write_all(&self.buffer[..self.filled]);
        }
        self.filled = 0;
    }
}

/// Gives an annotation its value.
#[inline]
pub fn put_value(message: &mut Message, value: Value<'_>) {
    match value {
        Value::Unsigned(number) => message.number(annotation::UNSIGNED, number),
        Value::Signed(number) => message.number(annotation::SIGNED, number as u64),
        Value::Float(number) => message.double(annotation::DOUBLE, number),
        Value::Pointer(address) => message.number(annotation::POINTER, address),
        Value::Text(text) => message.text(annotation::STRING, &String::from_utf8_lossy(text)),
    };
}

fn annotate(message: &mut Message, annotations: &[Annotation]) {
    let mut uses = FxHashMap::default();
    for Annotation { name, value } in annotations {
        // Perfetto keeps one value for each name, and a push and its pop may both give one.
        let name = match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
            1 => Cow::from(&**name),
            count => format!("{name}_{count}").into(),
        };
        message.nested(event::ANNOTATION, |message| {
            put_value(message.text(annotation::NAME, &name), value.value());
        });
    }
}

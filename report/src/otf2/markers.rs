//! The markers: remarks at a time or over a span, which viewers draw above the events.

use std::fs::File;
use std::io;

use super::chunks::Chunks;
use super::records::put_record;
use super::schema::{marker, severity};

#[derive(Clone, Copy)]
pub enum Kind {
    Note,
    Muted,
    Gap,
    Instant,
}

/// The group and the category of each [`Kind`].
const KINDS: [(&str, &str, u8); 4] = [
    ("rocprof-sys", "note", severity::MEDIUM),
    ("rocprof-sys", "muted", severity::LOW),
    ("rocprof-sys", "missing events", severity::HIGH),
    ("program", "instant", severity::NONE),
];

#[derive(Clone, Copy)]
pub enum Scope {
    Job,
    Group(u32),
    Location(u64),
}

pub struct Markers {
    chunks: Chunks<File>,
    encoded: Vec<u8>,
}

impl Markers {
    pub fn new(file: File, chunk_size: usize) -> Self {
        let mut encoded = Vec::new();
        for kind in (0u32..).zip(KINDS) {
            put_record(marker::DEFINITION, kind, &mut encoded);
        }
        let mut chunks = Chunks::new(file, chunk_size);
        chunks.add(&encoded);
        Self { chunks, encoded }
    }

    pub fn add(&mut self, kind: Kind, scope: Scope, (from, to): (u64, u64), text: &str) {
        let scope = match scope {
            Scope::Job => (marker::GLOBAL, 0),
            Scope::Group(group) => (marker::OF_A_GROUP, group.into()),
            Scope::Location(location) => (marker::OF_A_LOCATION, location),
        };
        self.encoded.clear();
        let fields = (from, to.saturating_sub(from), kind as u32, scope, text);
        put_record(marker::MARKER, fields, &mut self.encoded);
        self.chunks.add(&self.encoded);
    }

    pub fn finish(self) -> io::Result<u64> {
        self.chunks.finish()
    }
}

//! The small file that a reader opens first.

use super::chunks::SMALLEST_CHUNK;
use super::records::{Each, Field, Raw};
use super::schema::{VERSION, frame};

const ANCHOR_FORMAT: u8 = 3;
const TRACE_FORMAT: u8 = 2;
const PLAIN_FILES: u8 = 1;
const NOT_COMPRESSED: u8 = 1;
/// Of the way in which our recordings become OTF2.
const LAYOUT_VERSION: &str = "1";

pub struct Anchor<'a> {
    pub definition_chunk: usize,
    pub locations: u64,
    pub definitions: u64,
    pub description: &'a str,
    /// Whether no message or collective is missing, so that a tool may pair them by their order.
    pub has_all_messages: bool,
    pub id: u64,
}

impl Anchor<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let full = |number: u64| Raw(number.to_le_bytes());
        let count = |number: usize| Raw((number as u32).to_le_bytes());
        let properties = [
            ("ROCPROFSYS::VERSION", LAYOUT_VERSION),
            (
                "OTF2::MPI_COMMUNICATION_COMPLETE",
                if self.has_all_messages { "true" } else { "false" },
            ),
        ];
        let (machine, creator) = ("", concat!("rocprof-sys ", env!("CARGO_PKG_VERSION")));
        let (snapshots, thumbnails) = (count(0), count(0));
        let mut out = vec![frame::CHUNK, frame::LITTLE_ENDIAN];
        ("OTF2", ANCHOR_FORMAT, TRACE_FORMAT, VERSION).put(&mut out);
        (full(SMALLEST_CHUNK as u64), full(self.definition_chunk as u64)).put(&mut out);
        (PLAIN_FILES, NOT_COMPRESSED, full(self.locations), full(self.definitions)).put(&mut out);
        (machine, creator, self.description).put(&mut out);
        (count(properties.len()), Each(properties.into_iter())).put(&mut out);
        (full(self.id), snapshots, thumbnails, frame::END_OF_FILE, frame::END_OF_CHUNK)
            .put(&mut out);
        out
    }
}

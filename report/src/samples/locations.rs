//! Turns the addresses of a sample into places in files, which do not depend on where a file lay.

use std::ops::Range;
use std::sync::Arc;

use rocprof_sys_recording::samples::{MappedFiles, Sample};

use crate::labels::LabelId;

/// The index of a location.
pub type LocationId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// The index of a mapped file, and an address as that file gives it.
    InFile(usize, u64),
    /// In generated code, for example.
    Elsewhere(u64),
    /// Stands for the outer frames that a stack lacks, so that no function passes for a first one.
    MissingCallers,
}

/// An instruction that samples have met.
pub struct Location {
    pub address: Address,
    /// Its function, and then the calls that were inlined there.
    pub frames: Vec<Frame>,
    /// The addresses in the file of the segment that holds it, and that segment's offset.
    pub segment: Option<(Range<u64>, u64)>,
}

pub struct Frame {
    pub label: LabelId,
    /// Empty when unknown.
    pub file: Arc<str>,
    /// 0 when unknown.
    pub line: u32,
}

/// Locates the samples of one thread. Most frames are those of the sample before, so it keeps them.
pub struct Locator<'a> {
    files: &'a MappedFiles,
    shows_runtime: bool,
    known: Vec<Known>,
    stack: Vec<LocationId>,
}

struct Known {
    address: u64,
    /// From this time on, another file may lie there.
    until: u64,
    /// `None` for a frame that is not shown.
    location: Option<LocationId>,
}

impl<'a> Locator<'a> {
    pub fn new(files: &'a MappedFiles, shows_runtime: bool) -> Self {
        Self { files, shows_runtime, known: Vec::new(), stack: Vec::new() }
    }

    pub fn locate(
        &mut self,
        sample: &Sample<'_>,
        mut id_of: impl FnMut(Address) -> Option<LocationId>,
    ) -> &[LocationId] {
        let holds = |(known, address): &(&Known, &u64)| {
            known.address == **address && sample.time < known.until
        };
        let shared = self.known.iter().zip(sample.frames).take_while(holds).count();
        self.known.truncate(shared);
        for &address in &sample.frames[shared..] {
            let (until, location) = match self.files.find(address, sample.time) {
                Some(index) => {
                    let file = &self.files.all()[index];
                    let in_file = Address::InFile(index, address.wrapping_sub(file.bias));
                    let shown = (self.shows_runtime || !file.is_runtime).then_some(in_file);
                    (file.unloaded.unwrap_or(u64::MAX), shown.and_then(&mut id_of))
                }
                None => (0, id_of(Address::Elsewhere(address))),
            };
            self.known.push(Known { address, until, location });
        }
        self.stack.clear();
        if !sample.is_whole || self.known.iter().all(|known| known.location.is_none()) {
            self.stack.extend(id_of(Address::MissingCallers));
        }
        self.stack.extend(self.known.iter().filter_map(|known| known.location));
        &self.stack
    }
}

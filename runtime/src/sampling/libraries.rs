//! The ELF files of the process, in a list that the handler reads without the dynamic linker's lock.

use std::ffi::CString;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

use rocprof_sys_recording::records;
use rocprof_sys_recording::samples::MappedFile;

use super::Sampler;
use crate::image::Image;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{clock, modules};

const NT_GNU_BUILD_ID: u32 = 3;

static LIBRARIES: Roll<Library> = Roll::new();
/// Changes with the list, which makes the unwinders forget what they know. Never 0 once it is used.
static EPOCH: AtomicU32 = AtomicU32::new(0);
/// The length of the dynamic linker's list at the last update, and its count of unloaded files.
static LISTED: AtomicUsize = AtomicUsize::new(0);
static UNLOADED: AtomicU64 = AtomicU64::new(0);

/// A file at one place. If it comes back to that place, it has the same entry.
pub(crate) struct Library {
    name: CString,
    record: MappedFile,
    /// Where its `.eh_frame_hdr` lies; empty if it has none.
    pub(super) frame_index: Range<u64>,
    /// The first bytes there. They show whether the file is still in its place, since it is struck off
    /// only when the next one is loaded.
    pub(super) fingerprint: [u8; 20],
    /// 0 while it is not.
    loaded: AtomicU64,
}

pub(super) fn epoch() -> u32 {
    EPOCH.load(Ordering::Acquire)
}

pub(crate) fn at(address: u64) -> Option<&'static Library> {
    LIBRARIES.iter().find(|library| library.range().contains(&address) && library.is_loaded())
}

/// In the order of their first loading, which starts with the executable.
pub(crate) fn all() -> impl Iterator<Item = &'static Library> {
    LIBRARIES.iter()
}

pub(super) fn loaded_records() -> Vec<MappedFile> {
    LIBRARIES.iter().filter(|library| library.is_loaded()).map(Library::current_record).collect()
}

/// Takes in what was loaded and unloaded since the last call. The arguments are [`Image::all`]'s.
pub(crate) fn update(images: &[Image], unloaded: u64) {
    if !super::takes_stacks() && !crate::wrappers::openmp::is_on() {
        return;
    }
    let registry = WIPED.registry.lock();
    let listed = LISTED.swap(images.len(), Ordering::Relaxed);
    let is_same_list = UNLOADED.swap(unloaded, Ordering::Relaxed) == unloaded;
    let (now, mut news) = (clock::now(), Vec::new());
    for library in LIBRARIES.iter().filter(|library| !is_same_list && library.is_loaded()) {
        if !images.iter().any(|image| library.is(image)) {
            news.push(MappedFile { unloaded: Some(now), ..library.current_record() });
            library.loaded.store(0, Ordering::Release);
        }
    }
    for image in images.iter().skip(if is_same_list { listed } else { 0 }) {
        let known = LIBRARIES.iter().find(|library| library.is(image));
        let library = known.unwrap_or_else(|| LIBRARIES.push(Library::new(image), &registry));
        if !library.is_loaded() {
            library.loaded.store(now, Ordering::Release);
            news.push(library.current_record());
        }
    }
    if !news.is_empty() {
        EPOCH.fetch_add(1, Ordering::Release);
        let mut block = Vec::new();
        records::append_block(&news, &mut block);
        Sampler::current().into_iter().for_each(|sampler| sampler.process.append(&block));
    }
}

fn build_id_of(image: &Image) -> String {
    let bytes = image.note(b"GNU", NT_GNU_BUILD_ID).unwrap_or_default().iter();
    let digits = bytes.flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn frame_index_of(image: &Image) -> Option<(Range<u64>, [u8; 20])> {
    let index = image.segments(libc::PT_GNU_EH_FRAME).next()?;
    let is_loaded =
        index.len() >= 20 && image.contains(index.start) && image.contains(index.end - 1);
    // SAFETY: the bytes lie in a loaded segment.
    let fingerprint = is_loaded.then(|| unsafe { (index.start as *const [u8; 20]).read() })?;
    Some((index.start as u64..index.end as u64, fingerprint))
}

impl Library {
    fn new(image: &Image) -> Self {
        let segments = || image.segments(libc::PT_LOAD);
        let mut record = MappedFile {
            build_id: build_id_of(image),
            bias: image.base as u64,
            start: segments().map(|segment| segment.start as u64).min().unwrap_or(0),
            end: segments().map(|segment| segment.end as u64).max().unwrap_or(0),
            is_runtime: image.is_runtime(),
            ..MappedFile::default()
        };
        // SAFETY: the call only reads the auxiliary vector.
        if record.start == unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } {
            record.path = "[vdso]".into();
            // SAFETY: the kernel maps that file whole, and its section headers come last.
            record.contents = unsafe {
                let header = &*(record.start as *const libc::Elf64_Ehdr);
                let length = header.e_shoff + u64::from(header.e_shnum * header.e_shentsize);
                std::slice::from_raw_parts(record.start as *const u8, length as usize).to_vec()
            };
        } else {
            record.path = modules::path_of(image);
            if let Ok(status) = rustix::fs::stat(&record.path) {
                record.size = status.st_size as u64;
                let seconds_ns = (status.st_mtime as u64).wrapping_mul(1_000_000_000);
                record.modified_ns = seconds_ns.wrapping_add(status.st_mtime_nsec);
            }
        }
        let (frame_index, fingerprint) = frame_index_of(image).unwrap_or_default();
        Self {
            name: image.name.into(),
            record,
            frame_index,
            fingerprint,
            loaded: AtomicU64::new(0),
        }
    }

    fn is(&self, image: &Image) -> bool {
        self.record.bias == image.base as u64
            && *self.name == *image.name
            && self.record.build_id == build_id_of(image)
            && self.fingerprint == frame_index_of(image).unwrap_or_default().1
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.loaded.load(Ordering::Acquire) != 0
    }

    pub(crate) fn current_record(&self) -> MappedFile {
        MappedFile { loaded: self.loaded.load(Ordering::Acquire), ..self.record.clone() }
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.record.start..self.record.end
    }

    pub(crate) fn file_name(&self) -> Option<&str> {
        self.record.path.file_name()?.to_str()
    }
}

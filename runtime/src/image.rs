//! The ELF files that are loaded into this process, as the dynamic linker lists them.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use libc::Elf64_Phdr;

/// A loaded executable or library. Valid until the program unloads it.
#[derive(Clone)]
pub(crate) struct Image {
    /// What to add to an address in the file.
    pub(crate) base: usize,
    /// Empty for the executable.
    pub(crate) name: &'static CStr,
    pub(crate) headers: &'static [Elf64_Phdr],
}

impl Image {
    /// All of them in search order, and how many were ever unloaded.
    ///
    /// This takes a lock of the dynamic linker. Call it only from constructors and destructors,
    /// during which no other thread loads or unloads anything.
    pub(crate) fn all() -> (Vec<Image>, u64) {
        let mut list = (Vec::new(), 0);
        Self::visit(&mut |image, unloaded| {
            list.0.push(image);
            list.1 = unloaded;
            false
        });
        list
    }

    /// The first answer that an image gives. It takes the same lock, and holds it while it asks, so any
    /// function may call it that the program has called.
    pub(crate) fn first<T>(mut ask: impl FnMut(&Image) -> Option<T>) -> Option<T> {
        let mut answer = None;
        Self::visit(&mut |image, _| {
            answer = ask(&image);
            answer.is_some()
        });
        answer
    }

    /// Goes on until `stops` says so.
    fn visit(mut stops: &mut dyn FnMut(Image, u64) -> bool) {
        extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, stops: *mut c_void) -> c_int {
            // SAFETY: `stops` is the closure below; the dynamic linker passes a valid record.
            unsafe {
                let (stops, info) = (&mut *stops.cast::<&mut dyn FnMut(_, _) -> bool>(), &*info);
                let image = Image {
                    base: info.dlpi_addr as usize,
                    name: CStr::from_ptr(info.dlpi_name),
                    headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                };
                stops(image, info.dlpi_subs).into()
            }
        }
        // SAFETY: `call` takes a pointer to exactly this reference.
        unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut stops).cast()) };
    }

    fn range(&self, header: &Elf64_Phdr) -> Range<usize> {
        let start = self.base.wrapping_add(header.p_vaddr as usize);
        start..start + header.p_memsz as usize
    }

    /// Where the segments of one `PT_` type lie in memory.
    pub(crate) fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        let headers = self.headers.iter().filter(move |header| header.p_type == kind);
        headers.map(|header| self.range(header))
    }

    fn segment_at(&self, address: usize) -> Option<&Elf64_Phdr> {
        let mut loaded = self.headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        loaded.find(|header| self.range(header).contains(&address))
    }

    /// Whether its file is called so, as `libnuma` is. A Python wheel adds a hash to its copy's name.
    pub(crate) fn is_library(&self, name: &str) -> bool {
        let file = self.name.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_hashed = |rest: &[u8]| {
            rest.len() > 8 && rest[0] == b'-' && rest[1..9].iter().all(u8::is_ascii_hexdigit)
        };
        file.strip_prefix(name.as_bytes())
            .is_some_and(|rest| rest.starts_with(b".so") || is_hashed(rest))
    }

    pub(crate) fn contains(&self, address: usize) -> bool {
        self.segment_at(address).is_some()
    }

    pub(crate) fn is_writable(&self, address: usize) -> bool {
        self.segment_at(address).is_some_and(|header| header.p_flags & libc::PF_W != 0)
    }

    /// Where the byte at `address` lies in the file.
    pub(crate) fn file_offset(&self, address: usize) -> Option<u64> {
        let header = self.segment_at(address)?;
        Some(header.p_offset + (address - self.range(header).start) as u64)
    }

    /// The contents of the loaded note with this name, less its zero byte, and type.
    pub(crate) fn note(&self, name: &[u8], kind: u32) -> Option<&[u8]> {
        let mut segments = self.headers.iter().filter(|header| header.p_type == libc::PT_NOTE);
        segments.find_map(|header| {
            let range = Some(self.range(header)).filter(|range| self.contains(range.start))?;
            // SAFETY: the notes lie in a loaded segment.
            let notes =
                unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) };
            find_note(notes, if header.p_align == 8 { 8 } else { 4 }, name, kind)
        })
    }

    /// Whether this is the runtime itself.
    pub(crate) fn is_runtime(&self) -> bool {
        self.contains((Self::all as *const ()).addr())
    }
}

fn find_note<'a>(mut notes: &'a [u8], align: usize, name: &[u8], kind: u32) -> Option<&'a [u8]> {
    const HEADER_LENGTH: usize = 12;
    loop {
        let word = |index: usize| Some(u32::from_le_bytes(*notes.as_chunks().0.get(index)?));
        let name_end = HEADER_LENGTH + word(0)? as usize;
        let start = name_end.next_multiple_of(align);
        let end = start + word(1)? as usize;
        if word(2)? == kind && notes.get(HEADER_LENGTH..name_end)?.strip_suffix(b"\0") == Some(name)
        {
            return notes.get(start..end);
        }
        notes = notes.get(end.next_multiple_of(align)..)?;
    }
}

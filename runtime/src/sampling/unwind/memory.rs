//! Reads memory that may not be there: a stack can hold anything.

use std::ops::Range;
use std::os::fd::OwnedFd;

use rocprof_sys_recording::OwnStack;
use rustix::fs::{Mode, OFlags};

use super::{RSP, Registers};
use crate::mapping::is_readable;

const PAGE: u64 = crate::mapping::PAGE as u64;
const RED_ZONE: u64 = 128;

pub(in crate::sampling) trait Memory {
    fn read(&mut self, address: u64, out: &mut [u8]) -> Option<()>;

    /// Says that the thread has a frame in the file at `range`, whose tables will be read next.
    fn enter_file(&mut self, _range: Range<u64>) {}

    #[inline]
    fn bytes<const N: usize>(&mut self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    #[inline]
    fn word(&mut self, address: u64) -> Option<u64> {
        self.bytes(address).map(u64::from_le_bytes)
    }
}

/// For a thread that walks its own stack, which cannot go away meanwhile. Nor can the files in it.
pub(in crate::sampling) struct OwnMemory {
    stack: Range<u64>,
    file: Range<u64>,
    /// The pages that were last found to be readable.
    checked: Range<u64>,
}

impl OwnMemory {
    pub(in crate::sampling) fn new(stack: OwnStack, registers: &Registers) -> Self {
        let pointer =
            registers.get(RSP).filter(|pointer| (stack.low..stack.high).contains(pointer));
        let low = |pointer: u64| pointer.saturating_sub(RED_ZONE).max(pointer & !(PAGE - 1));
        Self { stack: pointer.map_or(0..0, |it| low(it)..stack.high), file: 0..0, checked: 0..0 }
    }

    #[cold]
    fn check(&mut self, wanted: Range<u64>) -> Option<()> {
        let pages = wanted.start & !(PAGE - 1)..wanted.end.checked_next_multiple_of(PAGE)?;
        pages.clone().step_by(PAGE as usize).all(is_readable).then(|| self.checked = pages)
    }
}

impl Memory for OwnMemory {
    #[inline]
    fn read(&mut self, address: u64, out: &mut [u8]) -> Option<()> {
        let end = address.checked_add(out.len() as u64)?;
        let holds = |range: &Range<u64>| range.start <= address && end <= range.end;
        if !holds(&self.stack) && !holds(&self.file) && !holds(&self.checked) {
            self.check(address..end)?;
        }
        // SAFETY: the bytes are mapped and readable, and are not those of `out`.
        unsafe { out.as_mut_ptr().copy_from_nonoverlapping(address as *const u8, out.len()) };
        Some(())
    }

    fn enter_file(&mut self, range: Range<u64>) {
        self.file = range;
    }
}

/// For the stack of another thread, which may wake at any time and unmap anything.
pub(in crate::sampling) struct OthersMemory {
    file: OwnedFd,
    page: Vec<u8>,
    page_address: Option<u64>,
}

impl OthersMemory {
    pub(in crate::sampling) fn open() -> rustix::io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(c"/proc/thread-self/mem", flags, Mode::empty())?;
        Ok(Self { file, page: vec![0; PAGE as usize], page_address: None })
    }

    /// Drops what was read for an earlier stack.
    pub(in crate::sampling) fn forget(&mut self) {
        self.page_address = None;
    }
}

impl Memory for OthersMemory {
    fn read(&mut self, mut address: u64, out: &mut [u8]) -> Option<()> {
        for byte in out {
            let page = address & !(PAGE - 1);
            if self.page_address != Some(page) {
                let length = rustix::io::pread(&self.file, &mut self.page[..], page);
                self.page_address = Some(page).filter(|_| length == Ok(self.page.len()));
            }
            *byte = self.page[(address - self.page_address?) as usize];
            address = address.checked_add(1)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use rustix::mm::{MprotectFlags, mprotect};

    use super::*;
    use crate::mapping::Mapping;

    #[test]
    fn a_word_that_reaches_into_a_guard_page_is_not_read() {
        let pages = Mapping::anonymous(2 * PAGE as usize).unwrap();
        let guard = pages.start().wrapping_add(PAGE as usize);
        // SAFETY: the pages are this test's own.
        unsafe {
            guard.sub(8).write(7);
            mprotect(guard.cast(), PAGE as usize, MprotectFlags::empty()).unwrap();
        }
        let guard = guard.expose_provenance() as u64;
        let mut memory = OwnMemory::new(OwnStack::default(), &Registers::default());
        let words = [guard - 8, guard - 7, guard, 0, 1 << 63, !0].map(|it| memory.word(it));
        assert_eq!(words, [Some(7), None, None, None, None, None]);
    }
}

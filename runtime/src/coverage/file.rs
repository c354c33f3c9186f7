//! Maps a module's counters onto their entry in the file of counters.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rocprof_sys_recording::coverage::EntryHeader;
use rustix::mm::{self, MapFlags, ProtFlags};

use super::Counted;

pub(super) fn map_counters(module: Counted, path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    // Forked processes share the file. Some file systems have no locks, and must do without.
    let _ = file.lock();
    let header = EntryHeader::of(module.table(), module.descriptor.coverage.point_count);
    let entry = find_or_add(&file, header, module.table());
    // A mapping would keep the lock after the file is closed.
    let _ = file.unlock();
    let offset = entry? + header.counters_offset();

    let range = module.counters();
    // SAFETY: these pages hold only the module's counters, which change only by increments.
    let counters =
        unsafe { std::slice::from_raw_parts(range.start as *const AtomicU64, range.len() / 8) };
    // What resolvers and the constructors of other modules have run so far.
    let values = counters.iter().map(|counter| counter.load(Ordering::Relaxed));
    let early: Vec<(usize, u64)> = values.enumerate().filter(|&(_, count)| count > 0).collect();

    let access = ProtFlags::READ | ProtFlags::WRITE;
    // A failed fixed mapping can leave a hole, so the file is mapped elsewhere and then moved.
    // SAFETY: the new pages replace just the counters, and stay until the module is unmapped.
    unsafe {
        let pages =
            mm::mmap(std::ptr::null_mut(), range.len(), access, MapFlags::SHARED, &file, offset)?;
        mm::mremap_fixed(
            pages,
            range.len(),
            range.len(),
            mm::MremapFlags::MAYMOVE,
            range.start as _,
        )?;
    }
    for (index, count) in early {
        counters[index].fetch_add(count, Ordering::Relaxed);
    }
    Ok(())
}

/// The offset of the module's entry. Its header is written last, so an entry that has one is whole.
fn find_or_add(file: &File, header: EntryHeader, table: &[u8]) -> io::Result<u64> {
    let mut start = 0;
    let mut bytes = [0; EntryHeader::LENGTH];
    while let Some(found) =
        file.read_exact_at(&mut bytes, start).ok().and_then(|()| EntryHeader::parse(&bytes))
    {
        if found == header {
            return Ok(start);
        }
        start += found.entry_length();
    }
    let added = add(file, start, header, table);
    if added.is_err() {
        let _ = file.set_len(start);
    }
    added.map(|()| start)
}

fn add(file: &File, start: u64, header: EntryHeader, table: &[u8]) -> io::Result<()> {
    file.write_all_at(table, start + EntryHeader::LENGTH as u64)?;
    // Written and not left as a hole: a store that a full disk cannot back is a `SIGBUS`.
    let zeros = vec![0; 1 << 18];
    let end = start + header.entry_length();
    for at in (start + header.counters_offset()..end).step_by(zeros.len()) {
        file.write_all_at(&zeros[..zeros.len().min((end - at) as usize)], at)?;
    }
    file.write_all_at(&header.to_bytes(), start)
}

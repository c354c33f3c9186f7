//! The `ring_buffer` policy: drops the oldest events of a recording.
//!
//! The rest is copied to a new file, which is renamed into place, so the recording is whole at every
//! instant. Each byte is copied once on average.

use std::os::fd::OwnedFd;
use std::path::Path;

use rocprof_sys_recording::block::{
    ACTIVITIES, EVENTS, FILE_HEADER, HEADER_LENGTH, Header, SAMPLES,
};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::journal::write_all;

const WINDOW: usize = 1 << 20;

/// Keeps the events in the last `bytes` of the file, and all other blocks. Returns the new length.
pub(crate) fn keep_newest(path: &Path, bytes: u64) -> Result<u64> {
    let old = fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
    let status = fs::fstat(&old)?;
    let temporary = path.with_added_extension("part");
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let new = fs::open(&temporary, flags, Mode::from_raw_mode(status.st_mode))?;
    let replace = || {
        let length = copy_kept(&old, status.st_size as u64, bytes, &new)?;
        fs::rename(&temporary, path).map(|()| length)
    };
    replace().inspect_err(|_| _ = fs::unlink(&temporary))
}

fn copy_kept(old: &OwnedFd, old_length: u64, bytes: u64, new: &OwnedFd) -> Result<u64> {
    let mut window = vec![0; WINDOW];
    let mut new_length = 0;
    let mut copy = |mut start: u64, end: u64| {
        new_length += end - start;
        while start < end {
            let wanted = WINDOW.min((end - start) as usize);
            let count = rustix::io::pread(old, &mut window[..wanted], start)?;
            if count == 0 {
                return Err(Errno::IO);
            }
            write_all(new, &window[..count])?;
            start += count as u64;
        }
        Ok(())
    };

    let (mut kept_from, mut offset) = (0, FILE_HEADER.len() as u64);
    while offset + bytes < old_length {
        let mut header = [0; HEADER_LENGTH];
        rustix::io::pread(old, &mut header, offset)?;
        let header = Header::parse(&header).ok_or(Errno::IO)?;
        if matches!(header.kind, EVENTS | SAMPLES | ACTIVITIES) {
            copy(kept_from, offset)?;
            kept_from = offset + header.block_length();
        }
        offset += header.block_length();
    }
    copy(kept_from.min(old_length), old_length)?;
    Ok(new_length)
}

//! Creates the process's live file, and hands out its buffers.

use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rocprof_sys_recording::live::{BUFFER_LENGTH, FIRST_BUFFER, FileHeader, MAGIC, NAME_PARTS};
use rocprof_sys_settings::Lineage;
use rustix::fs::{self, Dir, FallocateFlags, FlockOperation, Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::mapping::Mapping;
use crate::signal;

/// What is left to the program in a folder that the user did not choose. MPI needs `/dev/shm` too.
const SPARE_BYTES: u64 = 32 << 20;
const OPEN: OFlags = OFlags::RDWR.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);

/// Where a live file may go.
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) is_users_choice: bool,
}

impl Folder {
    /// The id of the process and the name of each live file in it.
    pub(crate) fn live_files(&self) -> Vec<(u32, String)> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let entries = fs::open(&self.path, flags, Mode::empty()).and_then(Dir::new);
        let parse = |entry: fs::DirEntry| {
            let ([prefix, suffix], name) = (NAME_PARTS, entry.file_name().to_str().ok()?);
            let (pid, _) = name.strip_prefix(prefix)?.strip_suffix(suffix)?.split_once('-')?;
            Some((pid.parse().ok()?, name.to_owned()))
        };
        entries.into_iter().flatten().map_while(Result::ok).filter_map(parse).collect()
    }
}

/// What another process has left in its live file.
pub(crate) fn lineage_in(path: &Path) -> Option<Lineage> {
    let (file, mut bytes) = (fs::open(path, OPEN, Mode::empty()).ok()?, Vec::new());
    std::fs::File::from(file).take(FIRST_BUFFER as u64).read_to_end(&mut bytes).ok()?;
    let text = bytes.get(size_of::<FileHeader>()..).filter(|_| bytes.starts_with(&MAGIC))?;
    Lineage::from_text(std::ffi::CStr::from_bytes_until_nul(text).ok()?.to_str().ok()?)
}

pub(crate) struct LiveFile {
    path: PathBuf,
    inode: u64,
    length: u64,
    spare_bytes: u64,
    /// Keeps the `flock` that shows the process to be alive, with no descriptor open.
    _lock: Mapping,
}

impl LiveFile {
    /// Creates it in the first of `folders` that has room. An error is that of the first.
    pub(crate) fn create(
        folders: &[Folder],
        pid: u32,
        start: u64,
        lineage: &Lineage,
    ) -> Result<Self> {
        let mut header = FileHeader { magic: MAGIC, pid: pid.into(), start }.to_bytes();
        let text = lineage.to_text().filter(|text| header.len() + text.len() < FIRST_BUFFER);
        header.extend(text.unwrap_or_default().bytes().chain([0]));
        let [prefix, suffix] = NAME_PARTS;
        let name = format!("{prefix}{pid}-{:x}{suffix}", crate::clock::read().realtime_ns);
        let mut first_error = None;
        for folder in folders {
            match Self::create_in(folder, &name, &header).inspect_err(|&e| signal::discard_for(e)) {
                Ok(live_file) => return Ok(live_file),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or(Errno::NOENT))
    }

    fn create_in(folder: &Folder, name: &str, header: &[u8]) -> Result<Self> {
        let path = folder.path.join(name);
        let spare_bytes = if folder.is_users_choice { 0 } else { SPARE_BYTES };
        let private = Mode::RUSR | Mode::WUSR;
        let file = fs::open(&path, OPEN | OFlags::CREATE | OFlags::EXCL, private)?;
        let prepare = || {
            check_room(&file, spare_bytes)?;
            // The program's umask may have taken the owner's rights.
            fs::fchmod(&file, private)?;
            rustix::io::write(&file, header)?;
            fs::flock(&file, FlockOperation::LockShared)?;
            let lock = Mapping::shared(file.as_fd(), 0, FIRST_BUFFER)?;
            lock.keep_from_children()?;
            Ok((fs::fstat(&file)?.st_ino, lock))
        };
        let (inode, lock) = prepare().inspect_err(|_| _ = fs::unlink(&path))?;
        Ok(Self { path, inode, length: FIRST_BUFFER as u64, spare_bytes, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Grows the file by one buffer, all of whose blocks exist before it is mapped.
    pub(crate) fn add_buffer(&mut self) -> Result<Mapping> {
        let file = fs::open(&self.path, OPEN, Mode::empty())?;
        if fs::fstat(&file)?.st_ino != self.inode {
            return Err(Errno::NOENT);
        }
        check_room(&file, self.spare_bytes)?;
        allocate(&file, self.length).inspect_err(|&error| signal::discard_for(error))?;
        let mapping = Mapping::shared(file.as_fd(), self.length, BUFFER_LENGTH)?;
        self.length += BUFFER_LENGTH as u64;
        Ok(mapping)
    }

    pub(crate) fn remove(self) {
        let _ = fs::unlink(&self.path);
    }
}

fn check_room(file: &OwnedFd, spare_bytes: u64) -> Result<()> {
    let system = fs::fstatfs(file)?;
    let free = system.f_bavail.saturating_mul(system.f_bsize as u64);
    // A file system without a limit counts no blocks.
    let has_room = system.f_blocks == 0 || free >= spare_bytes + BUFFER_LENGTH as u64;
    if has_room { Ok(()) } else { Err(Errno::NOSPC) }
}

fn allocate(file: &OwnedFd, offset: u64) -> Result<()> {
    match fs::fallocate(file, FallocateFlags::empty(), offset, BUFFER_LENGTH as u64) {
        Err(Errno::OPNOTSUPP) => match rustix::io::pwrite(file, &vec![0; BUFFER_LENGTH], offset)? {
            BUFFER_LENGTH => Ok(()),
            _ => Err(Errno::NOSPC),
        },
        result => result,
    }
}

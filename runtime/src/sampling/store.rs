//! A thread's samples, on their way to the recording.

use std::ops::{Deref, DerefMut};

use rocprof_sys_recording::samples::{Codec, Sample};

use crate::process::Process;
use crate::spool::Spool;

pub(super) struct Store {
    spool: Spool,
    codec: Codec,
}

impl Store {
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        Some(Self { spool: Spool::new(process)?, codec: Codec::default() })
    }

    /// Safe in the handler. False if there is no room.
    pub(super) fn push(&mut self, sample: &Sample<'_>) -> bool {
        if self.spool.starts_block() {
            self.codec.reset();
        }
        self.spool.push(|out| self.codec.put(sample, out))
    }
}

impl Deref for Store {
    type Target = Spool;

    fn deref(&self) -> &Spool {
        &self.spool
    }
}

impl DerefMut for Store {
    fn deref_mut(&mut self) -> &mut Spool {
        &mut self.spool
    }
}

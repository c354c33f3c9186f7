//! The blocks of a recording that are not events. Each holds one or more records of its kind.
//!
//! A new kind of data is a new record with a number of its own in the list at the end.

use std::path::PathBuf;

use crate::block::{HEADER_LENGTH, Header};
use crate::causal::{CausalTotals, Experiment, Target};
use crate::devices::{ClockPair, Device, DeviceCounter, Dropped, Kernel, Lane};
use crate::facts::Communicator;
use crate::metrics::{ProcessMetric, Reading, ThreadMetrics};
use crate::probe::SiteId;
use crate::samples::{MappedFile, Sampler};
use crate::site_table::{self, Row};
use crate::wire::{Field, choice, record};

/// What a kind of block holds.
pub trait Record: Field {
    /// The kind of its blocks.
    const KIND: u16;

    /// Appends a block that holds this record.
    fn append_block(&self, out: &mut Vec<u8>) {
        append_block(std::slice::from_ref(self), out);
    }
}

/// Appends a block that holds all of `records`, or nothing if there are none.
pub fn append_block<R: Record>(records: &[R], out: &mut Vec<u8>) {
    if records.is_empty() {
        return;
    }
    let start = out.len();
    out.resize(start + HEADER_LENGTH, 0);
    records.iter().for_each(|record| record.put(out));
    Header { kind: R::KIND, ..Header::default() }.seal(&mut out[start..]);
}

record! {
    /// Who was recorded. A later one replaces an earlier one.
    Process {
        /// The process id.
        pid: u32,
        /// The process id of the parent.
        parent_pid: u32,
        /// The rank in an MPI or Slurm job.
        rank: Option<u32>,
        /// The number of ranks in that job.
        rank_count: Option<u32>,
        /// The name of the host.
        host: String,
        /// The path of the executable.
        executable: PathBuf,
        /// The arguments, from the program's name on.
        command_line: Vec<String>,
        /// The working directory at the start.
        working_directory: PathBuf,
        /// The environment at the start.
        environment: Vec<(String, String)>,
        /// The settings that differ from their defaults.
        settings: Vec<(String, String)>,
        /// The time at which recording began.
        start: u64,
        /// The file that holds the events that are not packed yet.
        live_file: PathBuf,
        /// The same for all ranks of a job, and for no other job's; empty if the launcher gives none.
        job: String,
        /// The process id of a recorded ancestor, which counts if the parent is not recorded.
        ancestor_pid: Option<u32>,
    }
}

record! {
    /// The clocks read at one moment. Two of them give the length of a tick.
    Clock {
        /// The clock of the events.
        ticks: u64,
        /// `CLOCK_MONOTONIC`.
        monotonic_ns: u64,
        /// `CLOCK_REALTIME`.
        realtime_ns: u64,
    }
}

record! {
    /// A rewritten file that the process loaded.
    Module {
        /// Where it was loaded from.
        path: PathBuf,
        /// The number in the process of its first site.
        first_site: SiteId,
        /// The number of its sites.
        site_count: u32,
        /// The file offset of its site table, which names the sites that a killed process did not.
        table_offset: u64,
        /// The length of that table.
        table_length: u32,
        /// The stored checksum of that table.
        table_checksum: u32,
    }
}

choice! {
    /// What a [`Site`] stands for.
    SiteKind {
        /// An instrumented function.
        Function = 0,
        /// An instrumented loop.
        Loop = 1,
        /// A region or instant that the program names.
        Region = 2,
        /// The name of an annotation.
        Annotation = 3,
        /// The name of a component, whose values are read after an entry and before its exit.
        Component = 4,
        /// A function of a library that the runtime wraps. Its calls have [`crate::facts`].
        Wrapped = 5,
        /// An amount of bytes that rises and falls. Its values hold from the start of their call.
        Level = 6,
    }
}

record! {
    /// The name of a site that events refer to.
    Site {
        /// Its number in the process.
        id: SiteId,
        /// What it stands for.
        kind: SiteKind,
        /// Its name; for a loop, that of its function.
        name: String,
        /// Whether the name is shown as it stands, and not demangled or decorated.
        literal: bool,
        /// Its category; empty for `host`, which instrumented code has.
        category: String,
        /// The source file; empty if unknown.
        file: String,
        /// The source line; 0 if unknown.
        line: u32,
        /// The address in the original file.
        address: u64,
    }
}

impl Site {
    /// The site that a row of a site table describes.
    pub fn from_row(id: SiteId, row: &Row<'_>) -> Self {
        let is_loop = row.flags & site_table::LOOP != 0;
        Self {
            id,
            kind: if is_loop { SiteKind::Loop } else { SiteKind::Function },
            name: String::from_utf8_lossy(row.name).into_owned(),
            literal: row.flags & site_table::LITERAL != 0,
            category: String::new(),
            file: String::from_utf8_lossy(row.file).into_owned(),
            line: row.line,
            address: row.address,
        }
    }
}

record! {
    /// The code that a [`Site`] is named after, once the report has found its source line.
    Place {
        /// The site.
        site: SiteId,
        /// The file that holds the code.
        file: MappedFile,
        /// The address in that file.
        address: u64,
    }
}

record! {
    /// A thread. A later record with the same index replaces an earlier one.
    Thread {
        /// Its number in the process; 0 is the main thread.
        index: u32,
        /// The kernel's id.
        tid: u32,
        /// The kernel's name for it.
        name: String,
    }
}

record! {
    /// What the calls that create and join a thread know it by.
    ///
    /// A later thread can get the same handle. This one is from the last such creation that began
    /// before its first event.
    ThreadHandle {
        /// Its number in the process.
        thread: u32,
        /// Its `pthread_t`, which those calls have as their [`crate::facts::Fact::Object`].
        handle: u64,
    }
}

record! {
    /// A site was muted, or is recorded again.
    Muting {
        /// The site.
        site: SiteId,
        /// When its gate changed.
        time: u64,
        /// Whether its calls are left out from then on.
        muted: bool,
    }
}

record! {
    /// Something that the reader of the outputs must know, such as that events were discarded.
    Note {
        /// A whole sentence.
        text: String,
    }
}

choice! {
    /// What ended a recording.
    EndCause {
        /// `exit`, or the return from `main`.
        Exit = 0,
        /// `_exit` or one of its kin.
        ImmediateExit = 1,
        /// A fatal signal.
        Signal = 2,
        /// `exec`, which failed if any block follows.
        Exec = 3,
        /// The program asked for it.
        Finalize = 4,
    }
}

record! {
    /// The recording is whole. Without this record the process was killed, or still runs.
    End {
        /// When it ended.
        time: u64,
        /// Why.
        cause: EndCause,
        /// The number of the signal, if that is the cause.
        signal: u32,
        /// The peak resident memory.
        peak_memory_bytes: u64,
        /// The CPU time in the program.
        user_ns: u64,
        /// The CPU time in the kernel.
        system_ns: u64,
    }
}

record! {
    /// The process was killed, and all that its live file held has been appended since.
    Recovered {
        /// When the calls that were open are taken to have ended.
        time: u64,
    }
}

macro_rules! kinds {
    ($($record:ident = $kind:literal,)*) => {
        $(impl Record for $record {
            const KIND: u16 = $kind;
        })*

        /// Whether this release knows blocks of `kind`.
        pub fn is_known(kind: u16) -> bool {
            use crate::block::{ACTIVITIES, EVENTS, SAMPLES};
            matches!(kind, EVENTS | SAMPLES | ACTIVITIES $(| $record::KIND)*)
        }
    };
}

kinds! {
    Process = 2,
    Clock = 3,
    Module = 4,
    Site = 5,
    Thread = 6,
    Muting = 7,
    Note = 8,
    End = 9,
    MappedFile = 11,
    Sampler = 12,
    ThreadMetrics = 13,
    ProcessMetric = 14,
    Reading = 15,
    Communicator = 16,
    Recovered = 20,
    ThreadHandle = 21,
    Place = 24,
    Device = 26,
    Lane = 27,
    Kernel = 28,
    DeviceCounter = 29,
    ClockPair = 30,
    Dropped = 31,
    Target = 40,
    Experiment = 41,
    CausalTotals = 42,
}

//! uftrace and LLVM XRay on the call loop, and how many calls each really recorded: a peer that
//! drops calls in silence would look fast.

use std::fs;

use rocprof_sys_harness::{Command, Scratch};

use crate::call_loop;

/// Patches every function of an unmodified program.
pub const UFTRACE_RECORD: &str = "record --no-libcall --no-event -P .";

/// In both of XRay's formats.
const XRAY_FILE_HEADER: usize = 32;

#[derive(Clone, Copy)]
pub enum Peer {
    Uftrace,
    XrayBasic,
    XrayFlightRecorder,
}

impl Peer {
    pub const ALL: [Self; 3] = [Self::Uftrace, Self::XrayBasic, Self::XrayFlightRecorder];

    pub fn name(self) -> &'static str {
        match self {
            Self::Uftrace => "uftrace",
            Self::XrayBasic => "XRay, basic mode",
            Self::XrayFlightRecorder => "XRay, flight recorder mode",
        }
    }

    /// XRay needs the program rebuilt.
    pub fn prepare(scratch: &Scratch) {
        let xray = "clang -fxray-instrument -fxray-instruction-threshold=1";
        call_loop::compile(scratch, xray, "xray-basic");
        call_loop::compile(scratch, &format!("{xray} -DXRAY_FLIGHT_RECORDER"), "xray-fdr");
    }

    /// Starts from an empty log folder.
    pub fn command(self, scratch: &Scratch) -> Command {
        let logs = scratch.path(self.log_folder());
        if logs.exists() {
            fs::remove_dir_all(&logs).expect("removing old logs");
        }
        fs::create_dir(&logs).expect("creating the log folder");
        let log_base = format!("xray_logfile_base={}/xray-log.", self.log_folder());
        match self {
            Self::Uftrace => scratch.tool("uftrace").words(UFTRACE_RECORD).args([
                "-d",
                self.log_folder(),
                "./plain",
            ]),
            Self::XrayBasic => scratch
                .command("./xray-basic")
                .env("XRAY_OPTIONS", format!("patch_premain=true xray_mode=xray-basic {log_base}"))
                .env("XRAY_BASIC_OPTIONS", "func_duration_threshold_us=0"),
            Self::XrayFlightRecorder => scratch.command("./xray-fdr").env("XRAY_OPTIONS", log_base),
        }
    }

    pub fn log_folder(self) -> &'static str {
        match self {
            Self::Uftrace => "uftrace.logs",
            Self::XrayBasic => "xray-basic.logs",
            Self::XrayFlightRecorder => "xray-fdr.logs",
        }
    }

    /// The calls in the last run's logs, and the logs' size in bytes.
    pub fn recorded(self, scratch: &Scratch) -> (u64, u64) {
        let files: Vec<_> = fs::read_dir(scratch.path(self.log_folder()))
            .expect("the log folder")
            .flatten()
            .collect();
        let records =
            || fs::read(files[0].path()).expect("reading the log").split_off(XRAY_FILE_HEADER);
        let calls = match self {
            Self::Uftrace => {
                let report = scratch
                    .tool("uftrace")
                    .args(["report", "-f", "call", "-d", self.log_folder()])
                    .succeed();
                let leaf = report.stdout.lines().find_map(|line| line.trim().strip_suffix(" leaf"));
                leaf.map_or(0, |count| count.trim().parse().expect("a count"))
            }
            Self::XrayBasic => basic_entries(&records()),
            Self::XrayFlightRecorder => flight_recorder_entries(&records()),
        };
        (calls, files.iter().map(|file| crate::measure::file_size(file.path())).sum())
    }
}

/// A record is 32 bytes, of which the fourth is 0 for an entry.
fn basic_entries(records: &[u8]) -> u64 {
    records.chunks_exact(32).filter(|record| record[3] == 0).count() as u64
}

/// The low bit marks 16 bytes of metadata; otherwise 8 bytes follow whose low four bits are 0 for an entry.
fn flight_recorder_entries(records: &[u8]) -> u64 {
    let (mut at, mut entries) = (0, 0);
    while let Some(first) = records.get(at) {
        entries += u64::from(first & 0xf == 0);
        at += if first & 1 == 1 { 16 } else { 8 };
    }
    entries
}

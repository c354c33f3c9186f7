//! Choosing a process's output folder and id, so that nothing is ever overwritten.
//!
//! A name belongs to whoever creates its recording. All of it rests on `O_EXCL`, which is atomic
//! on NFS and Lustre too.
//!
//! The ranks of a job agree through a *ticket*: a hidden file in the output path, named after the
//! job. The rank that creates it takes a folder that no other job has, and writes into the ticket
//! what the others need to derive that folder's name. A rank that finds its own recording there
//! already is on the job's second program, as under `mpirun script.sh`, and goes on to the next ticket.
//!
//! A process with a [`Lineage`] takes the time of launch from there and, unless it is a rank, the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, thread};

use crate::{Job, LaunchTime, Lineage, OutputNames, Process, Settings, expand, has_mpi};

const TICKET_VERSION: &str = "1";
/// A rank that has not written its ticket after this many pauses has died.
const TICKET_PAUSES: u32 = 3000;
const TICKET_PAUSE: Duration = Duration::from_millis(10);

/// A file or folder of the output could not be created.
#[derive(Debug)]
pub struct ClaimError {
    path: PathBuf,
    cause: io::Error,
}

impl fmt::Display for ClaimError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, cause } = self;
        write!(
            f,
            "cannot create {}: {cause}; set ROCPROFSYS_OUTPUT_PATH to a folder that can be written",
            path.display()
        )
    }
}

impl std::error::Error for ClaimError {}

/// An empty recording, created for this process and no other.
#[derive(Clone, Debug)]
pub struct Claim {
    names: OutputNames,
    recording: PathBuf,
    rank: Option<u32>,
    lineage: Lineage,
}

impl Claim {
    /// Creates the output folder and an empty recording in it.
    pub fn new(settings: &Settings, process: &Process) -> Result<Self, ClaimError> {
        if let Some(job) = process.job() {
            return Self::for_rank(settings, process, &job);
        }
        let home = Place::inherited(settings, process).home(settings, process, None)?;
        if !settings.use_pid
            && let Some(claim) = home.take(None)?
        {
            return Ok(claim);
        }
        home.for_child(process.pid)
    }

    /// The same for a program that a rank has started, which its environment makes look like that rank.
    pub fn under_rank(settings: &Settings, process: &Process) -> Result<Self, ClaimError> {
        let rank = process.job().map(|job| job.rank);
        Place::inherited(settings, process).home(settings, process, rank)?.for_child(process.pid)
    }

    /// Creates a recording beside this one for a forked child.
    pub fn for_child(&self, pid: u32) -> Result<Self, ClaimError> {
        let id = self.rank.map_or_else(|| pid.to_string(), |rank| format!("{rank}-{pid}"));
        // A process id comes again after `exec`, in containers and on other nodes.
        let mut attempt = 1;
        loop {
            let id = if attempt == 1 { id.clone() } else { format!("{id}_{attempt}") };
            if let Some(claim) = self.take(Some(id))? {
                return Ok(claim);
            }
            attempt += 1;
        }
    }

    /// The path of the recording, which stays valid when the program changes its directory.
    pub fn recording(&self) -> &Path {
        &self.recording
    }

    /// The names of the outputs.
    pub fn names(&self) -> &OutputNames {
        &self.names
    }

    /// What the programs that this process starts need to write beside it.
    pub fn lineage(&self) -> &Lineage {
        &self.lineage
    }

    fn for_rank(settings: &Settings, process: &Process, job: &Job) -> Result<Self, ClaimError> {
        let launch_time = process.lineage.as_ref().map_or(process.launch_time, |it| it.launch_time);
        let series = series_of(process, job);
        // The ranks on other hosts may have no lineage, and all must find the same ticket.
        let process = &Process { launch_time, lineage: None, ..process.clone() };
        let mut program = 1;
        loop {
            let place = if job.size == 1 {
                Place::take_for(job, settings, process)?
            } else {
                let ticket = ticket_path(settings, process, job, &series, program);
                Place::agree(&ticket, job, settings, process)?
            };
            let home = place.home(settings, process, Some(job.rank))?;
            if let Some(claim) = home.take(Some(job.rank.to_string()))? {
                return Ok(claim);
            }
            program += 1;
        }
    }

    fn take(&self, id: Option<String>) -> Result<Option<Self>, ClaimError> {
        let names = self.names.clone().with_id(id);
        // People delete a large recording and keep what was made of it.
        if names.file("metadata", "json").exists() {
            return Ok(None);
        }
        let recording = names.recording();
        Ok(create_new(&recording)?.map(|_| Self { names, recording, ..self.clone() }))
    }
}

/// What it takes, beside the settings, to name a folder.
#[derive(Clone, Copy)]
struct Place {
    launch_time: LaunchTime,
    /// Counts the jobs that wanted the same folder, from 1.
    attempt: u32,
}

impl Place {
    fn first(process: &Process) -> Self {
        Self { launch_time: process.launch_time, attempt: 1 }
    }

    fn inherited(settings: &Settings, process: &Process) -> Self {
        let of = |lineage: &Lineage| Self {
            launch_time: lineage.launch_time,
            attempt: if lineage.has_output_path_of(settings) { lineage.attempt } else { 1 },
        };
        process.lineage.as_ref().map_or(Self::first(process), of)
    }

    /// The place in the ticket. The first rank to come chooses it.
    fn agree(
        ticket: &Path,
        job: &Job,
        settings: &Settings,
        process: &Process,
    ) -> Result<Self, ClaimError> {
        create_folder(ticket.parent().unwrap_or(ticket))?;
        for _ in 0..TICKET_PAUSES {
            if let Some(mut file) = create_new(ticket)? {
                let written = Self::take_for(job, settings, process).and_then(|place| {
                    let written = file.write_all(place.to_ticket().as_bytes());
                    written
                        .map(|()| place)
                        .map_err(|cause| ClaimError { path: ticket.into(), cause })
                });
                // The other ranks must not wait for a ticket that will never be written.
                return written.inspect_err(|_| drop(fs::remove_file(ticket)));
            }
            if let Some(place) = Self::from_ticket(&fs::read_to_string(ticket).unwrap_or_default())
            {
                return Ok(place);
            }
            thread::sleep(TICKET_PAUSE);
        }
        Self::take_for(job, settings, process)
    }

    /// The first folder that no job owns, which `job` now does.
    fn take_for(job: &Job, settings: &Settings, process: &Process) -> Result<Self, ClaimError> {
        let mut place = Self::first(process);
        loop {
            let names = place.home(settings, process, None)?.names;
            if let Some(mut file) = create_new(&names.job_file())? {
                let text = format!(
                    "ranks: {}\ncommand: {}\nstarted: {} by process {}\n",
                    job.size,
                    process.command.join(" "),
                    process.launch_time.format("%F %T %z"),
                    process.pid
                );
                file.write_all(text.as_bytes()).ok();
                return Ok(place);
            }
            place.attempt += 1;
        }
    }

    /// Creates the folder. The claim has no id, and no recording yet.
    fn home(
        self,
        settings: &Settings,
        process: &Process,
        rank: Option<u32>,
    ) -> Result<Claim, ClaimError> {
        let process = &Process { launch_time: self.launch_time, ..process.clone() };
        let own = || process.directory.join(expand(&settings.output_path, process, settings));
        let inherited = process.lineage.as_ref().and_then(|lineage| lineage.root_for(settings));
        let mut folder = inherited.map_or_else(own, Path::to_owned);
        let mut lineage = Lineage::new(settings, process, folder.clone());
        lineage.attempt = self.attempt;
        let time = self.launch_time.format(&settings.time_format);
        let time = time.trim_start_matches('/');
        match (settings.time_output, self.attempt) {
            (true, 1) => folder.push(time),
            (true, attempt) => folder.push(format!("{time}_{attempt}")),
            (false, 1) => {}
            (false, attempt) => folder.push(format!("run_{attempt}")),
        }
        let prefix = expand(&settings.output_prefix, process, settings);
        let (subfolder, prefix) = prefix.rsplit_once('/').unwrap_or(("", &prefix));
        folder.push(subfolder.trim_start_matches('/'));
        let dash = if prefix.ends_with(char::is_alphanumeric) { "-" } else { "" };
        let folder: PathBuf = folder.components().collect();
        create_folder(&folder)?;
        let names = OutputNames { folder, prefix: format!("{prefix}{dash}"), id: None };
        Ok(Claim { recording: names.recording(), names, rank, lineage })
    }

    fn to_ticket(self) -> String {
        let LaunchTime { unix_seconds, utc_offset } = self.launch_time;
        format!("{TICKET_VERSION} {unix_seconds} {utc_offset} {}\n", self.attempt)
    }

    fn from_ticket(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.strip_suffix('\n')?.split(' ').collect();
        let [TICKET_VERSION, seconds, offset, attempt] = fields[..] else { return None };
        let launch_time =
            LaunchTime { unix_seconds: seconds.parse().ok()?, utc_offset: offset.parse().ok()? };
        Some(Self { launch_time, attempt: attempt.parse().ok()? })
    }
}

/// Which programs of the other ranks this one can form a job with. A recorded script need not start
/// the same helpers on every rank, and only programs of MPI may differ in name.
fn series_of(process: &Process, job: &Job) -> String {
    match &process.lineage {
        Some(script) if script.is_of(job) && script.pid != process.pid => {
            let program = process.command.first().and_then(|path| path.rsplit('/').next());
            let is_of_mpi = has_mpi(&process.proc_file(process.pid, "maps"));
            format!("/{}", program.filter(|_| !is_of_mpi).unwrap_or_default())
        }
        _ => String::new(),
    }
}

/// The ticket lies in the longest part of the output path that does not depend on the time.
fn ticket_path(
    settings: &Settings,
    process: &Process,
    job: &Job,
    series: &str,
    program: u32,
) -> PathBuf {
    let timeless = match settings.output_path.split_once("%launch_time%") {
        Some((before, _)) => before.trim_end_matches(|c| c != '/'),
        None => &settings.output_path,
    };
    let job = md5::compute(format!("{} {}{series}", job.size, job.identity));
    let folder = process.directory.join(expand(timeless, process, settings));
    folder.join(format!(".rocprofsys-job-{job:x}-{program}"))
}

fn create_folder(path: &Path) -> Result<(), ClaimError> {
    fs::create_dir_all(path).map_err(|cause| ClaimError { path: path.to_owned(), cause })
}

/// `None` if the file exists.
fn create_new(path: &Path) -> Result<Option<File>, ClaimError> {
    match File::create_new(path) {
        Ok(file) => Ok(Some(file)),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(cause) => Err(ClaimError { path: path.to_owned(), cause }),
    }
}

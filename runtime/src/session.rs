//! The start of the runtime, and what it settles for the process and all its forked children.

use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rocprof_sys_recording::records::{self, Clock};
use rocprof_sys_recording::site_table::Preamble;
use rocprof_sys_settings::{self as settings, Claim, Settings};

use crate::image::Image;
use crate::live_file::Folder;
use crate::modules::{self, Rewritten};
use crate::process::Process;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{
    ancestry, api, clock, components, console, exporter, hooks, shelter, signal, threads, wiped,
};

static SESSION: OnceLock<Session> = OnceLock::new();

/// A process with no rewritten file is left alone until it asks to be recorded: it may be any child
/// of a program that the runtime was preloaded into, or have settings to give first.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static COMMAND: OnceLock<Vec<String>> = OnceLock::new();
static ADDED_DEFAULTS: Roll<(String, String)> = Roll::new();

pub(crate) struct Session {
    pub(crate) settings: Settings,
    /// The recording of the first process, beside which its children get theirs.
    pub(crate) claim: Claim,
    /// The first process, but for its time and live file.
    pub(crate) record: records::Process,
    pub(crate) first_clock: Clock,
    pub(crate) live_folders: Vec<Folder>,
    pub(crate) report_commands: Vec<PathBuf>,
}

/// None before the start, and for ever if nothing is recorded.
#[inline]
pub(crate) fn current() -> Option<&'static Session> {
    SESSION.get()
}

/// The same, but a process whose start was deferred starts now.
#[inline]
pub(crate) fn start_if_deferred() -> Option<&'static Session> {
    if IS_DEFERRED.load(Ordering::Acquire) {
        shelter::run(|| {
            // A thread that has an event meanwhile waits for this lock, and then finds the process.
            let mut has_tried = WIPED.birth.lock();
            if IS_DEFERRED.load(Ordering::Acquire) && !std::mem::replace(&mut *has_tried, true) {
                without_cancellation(|| start(Image::all()));
                IS_DEFERRED.store(false, Ordering::Release);
            }
        });
        crate::sampling::handler::let_through();
    }
    current()
}

/// Adds to the embedded defaults. False once it is too late for that.
pub(crate) fn add_default(name: &str, value: &str) -> bool {
    let is_in_time = IS_DEFERRED.load(Ordering::Acquire);
    if is_in_time {
        ADDED_DEFAULTS.push((name.to_owned(), value.to_owned()), &WIPED.registry.lock());
    }
    is_in_time
}

/// Every rewritten file depends on the runtime, so this runs before their constructors.
#[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
#[cfg_attr(test, expect(dead_code))]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char) = on_load;

unsafe extern "C" fn on_load(count: c_int, arguments: *const *const c_char) {
    // SAFETY: glibc passes the program's arguments to constructors. The program has had them
    // already if this is a `dlopen`, and may have removed some.
    construct(|| unsafe {
        let arguments = (0..count as usize).map(|index| arguments.add(index).read());
        let arguments = arguments.take_while(|argument| !argument.is_null());
        arguments.map(|text| CStr::from_ptr(text).to_string_lossy().into_owned()).collect()
    });
}

/// For a library that asks for its tool only once, perhaps in a constructor that runs before ours.
pub(crate) fn construct_early() {
    construct(|| {
        let text = without_cancellation(|| std::fs::read("/proc/self/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&text).split_terminator('\0').map(str::to_owned).collect()
    });
}

fn construct(command: impl FnOnce() -> Vec<String>) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, Ordering::Relaxed) {
        return;
    }
    shelter::start();
    let is_launched_plain = shelter::run(|| {
        COMMAND.get_or_init(command);
        without_cancellation(start_or_defer)
    });
    crate::sampling::handler::let_through();
    if is_launched_plain == Some(true)
        && let Some(program) = COMMAND.get().and_then(|command| command.first())
    {
        api::lifetime::open_root(program.as_bytes());
    }
}

/// True for a program that `rocprof-sys-run` started, and in which nothing was rewritten.
fn start_or_defer() -> bool {
    wiped::start();
    console::start();
    api::user_library::bind();
    let images = Image::all();
    if images.0.iter().any(Rewritten::is_marked) {
        start(images);
        return false;
    }
    let is_watched = settings::watches_every_process(|name| std::env::var(name).ok());
    if !is_watched && std::env::var(settings::LAUNCHED_PID) != Ok(std::process::id().to_string()) {
        IS_DEFERRED.store(true, Ordering::Release);
        return false;
    }
    start(images);
    if let Some(Session { settings, record, .. }) = current()
        && settings.verbose >= 0
        && !settings.use_sampling
        && !settings.use_causal
        && record.rank.is_none_or(|rank| rank == 0)
    {
        console::say(format_args!(
            "{} was not rewritten, so only its regions and its calls of libraries such as MPI are \
             recorded. For its functions, use rocprof-sys-instrument",
            record.executable.display()
        ));
    }
    true
}

/// For code that uses `std::fs`, whose calls of libc are cancellation points.
pub(crate) fn without_cancellation<T>(work: impl FnOnce() -> T) -> T {
    const PTHREAD_CANCEL_DISABLE: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int;
    }
    let mut old = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut old);
    let result = work();
    pthread_setcancelstate(old, &mut 0);
    result
}

fn start((images, unloaded): (Vec<Image>, u64)) {
    let command = COMMAND.get().cloned().unwrap_or_default();
    let rewritten: Vec<_> = images.iter().filter_map(Rewritten::find).collect();
    let preambles: Vec<_> = rewritten.iter().map(|module| module.table.preamble()).collect();
    let Some(session) = Session::new(command, &images, &preambles) else { return };
    let session = SESSION.get_or_init(|| session);

    threads::start();
    crate::causal::start(session);
    api::switches::start(&session.settings);
    crate::counters::start(session);
    components::start(&session.settings);
    if Process::start_first(session) {
        crate::sampling::prepare(session, &images, unloaded);
        hooks::start(session, &images, unloaded);
        crate::devices::start(session);
        crate::coverage::start();
        rewritten.iter().for_each(Rewritten::register);
    }
}

impl Session {
    fn new(command: Vec<String>, images: &[Image], preambles: &[Preamble]) -> Option<Self> {
        let embedded = apply_defaults(preambles);
        let mut process = settings::Process::current(command);
        let settings::Resolved { settings, messages, .. } = settings::resolve(&process, &embedded);
        if !settings.enabled {
            return None;
        }
        let job = process.job();
        // Every rank has the same settings, and one is enough to say what is wrong with them.
        if job.as_ref().is_none_or(|job| job.rank == 0) {
            messages.iter().for_each(console::say);
            for (name, value) in settings.stored().iter().filter(|_| settings.verbose > 0) {
                console::say(format_args!("setting {name}={value}"));
            }
        }
        clock::start(settings.clock);
        let first_clock = clock::read();
        let live_folders = live_folders(&settings, &process);
        // Causal results gather by program, over many runs.
        let ancestor =
            (!settings.use_causal).then(|| ancestry::find(&process, &live_folders[0])).flatten();
        let is_under_rank = ancestor.as_ref().is_some_and(|ancestor| ancestor.is_of_a_rank);
        process.lineage = ancestor.map(|ancestor| ancestor.lineage);
        let claim = if is_under_rank { Claim::under_rank } else { Claim::new };
        let claim = claim(&settings, &process).inspect_err(|error| {
            signal::discard_for(rustix::io::Errno::FBIG);
            console::warn(format_args!("{error}. The program runs unrecorded"));
        });
        let claim = claim.ok()?;

        let path_of = |image: Option<&Image>| image.map(modules::path_of).unwrap_or_default();
        let report_commands = exporter::candidates(
            preambles.iter().map(|preamble| preamble.report_command.clone()).collect(),
            &path_of(images.iter().find(|image| image.is_runtime())),
            process.environment.get("PATH").unwrap_or_default(),
        );
        let record = records::Process {
            pid: process.pid,
            parent_pid: process.parent,
            ancestor_pid: process.lineage.map(|it| it.pid).filter(|&pid| pid != process.pid),
            rank: job.as_ref().map(|job| job.rank),
            rank_count: job.as_ref().map(|job| job.size),
            job: job.as_ref().map(|job| job.fingerprint()).unwrap_or_default(),
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            executable: path_of(images.first()),
            environment: process.environment.iter().map(|(n, v)| (n.into(), v.into())).collect(),
            command_line: process.command,
            working_directory: process.directory,
            settings: settings.stored(),
            ..records::Process::default()
        };
        Some(Self { settings, claim, record, first_clock, live_folders, report_commands })
    }
}

/// Puts the embedded variables that are not settings into the environment, and returns the others.
/// Where files disagree, the first in the search order wins.
fn apply_defaults(preambles: &[Preamble]) -> Vec<(String, String)> {
    let mut embedded: Vec<(String, String)> = Vec::new();
    for (name, value) in
        preambles.iter().flat_map(|preamble| &preamble.defaults).chain(ADDED_DEFAULTS.iter())
    {
        let is_variable = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
        if name.starts_with(settings::PREFIX) {
            if embedded.iter().all(|(other, _)| other != name) {
                embedded.push((name.clone(), value.clone()));
            }
        } else if is_variable && std::env::var_os(name).is_none() {
            // SAFETY: this is a constructor, or the program has asked for it; only after a `dlopen`
            // can there be another thread that does not expect it.
            unsafe { std::env::set_var(name, value) };
        }
    }
    embedded
}

/// Memory first. `$TMPDIR` comes last, because on clusters it is often a shared file system.
fn live_folders(settings: &Settings, process: &settings::Process) -> Vec<Folder> {
    let folder = |path: &str, is_users_choice| Folder {
        path: process.directory.join(path),
        is_users_choice,
    };
    if !settings.tmpdir.is_empty() {
        return vec![folder(&settings::expand(&settings.tmpdir, process, settings), true)];
    }
    let temporary = process.environment.get("TMPDIR").filter(|path| !path.is_empty());
    ["/dev/shm", "/tmp"].into_iter().chain(temporary).map(|path| folder(path, false)).collect()
}

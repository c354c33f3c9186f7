//! The ranges and marks of ROCTx, from `libroctx64` or `librocprofiler-sdk-roctx`.
//!
//! The wrappers record them, with or without the SDK, and go on to the library for its result. The
//! SDK's back end adds only the calls that no wrapper has seen; see [`is_in_wrapper`].
#![allow(non_snake_case, reason = "the wrappers have the names of ROCTx")]

mod ranges;

use std::cell::Cell;
use std::ffi::c_char;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_recording::probe::{Kind, SiteId};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::{Category, Domain, Settings};

use super::callbacks;
use super::forward::{Wrapper, wrappers};
use super::stack::Stack;
use crate::devices::BackEnd;
use crate::hooks::got::Hook;
use crate::session::Session;
use crate::{clock, local, names, shelter, threads, wrapped};

const MARKER: Category = Category::named("rocm_marker_api");
const OPERATIONS: [&str; 3] = ["roctxMarkA", "roctxRangePushA", "roctxRangeStartA"];

/// In the order of [`OPERATIONS`].
#[derive(Clone, Copy)]
enum Operation {
    Mark,
    Push,
    Start,
}

/// Whether each of those is recorded.
static IS_KEPT: OnceLock<[bool; 3]> = OnceLock::new();
static IS_PAUSED: AtomicBool = AtomicBool::new(false);

pub(crate) const BACK_END: BackEnd = BackEnd { start: choose, seal: ranges::seal, ..BackEnd::IDLE };

/// Starts as all zeros.
pub(crate) struct OfThread {
    /// The ranges that the thread is in; None for one that is not recorded.
    pushed: Stack<Option<SiteId>>,
    is_in_wrapper: Cell<bool>,
}

// The calls themselves are not recorded, so their category has no effect.
wrappers! { HOOKS in HOST:
    roctxMarkA(message) => |it, [message]: [usize; 1]| { mark(text(message)); forward(it, [message]) },
    roctxRangePushA(message) => |it, [message]: [usize; 1]| {
        // The library starts at its first call, which is no part of the range.
        let depth = forward(it, [message]);
        push(text(message));
        depth
    },
    roctxRangePop() => |it, none: [usize; 0]| { pop(); forward(it, none) },
    roctxRangeStartA(message) => |it, [message]: [usize; 1]| {
        let id = forward(it, [message]);
        start(text(message), id as u64);
        id
    },
    roctxRangeStop(id) => |it, [id]: [usize; 1]| { stop(id as u64); forward(it, [id]) },
    roctxProfilerPause(thread) => |it, thread| { set_paused(true); forward(it, thread) },
    roctxProfilerResume(thread) => |it, thread| { set_paused(false); forward(it, thread) },
    roctxNameOsThread(name) => |it, [name]: [usize; 1]| {
        names::c_text(name as *const c_char).into_iter().for_each(name_thread);
        forward(it, [name])
    },
}

fn is_wanted(settings: &Settings) -> bool {
    settings.traces(Domain::MarkerApi) && settings.records(MARKER)
}

pub(crate) fn hooks(settings: &Settings) -> &'static [Hook] {
    if is_wanted(settings) { HOOKS } else { &[] }
}

fn choose(session: &'static Session) {
    if is_wanted(&session.settings) {
        let operations = session.settings.operations(Domain::MarkerApi);
        IS_KEPT.get_or_init(|| OPERATIONS.map(|name| operations.keeps(name)));
    }
}

/// # Safety
/// These are the original's arguments.
unsafe fn forward<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    let flag = &local::current().roctx.is_in_wrapper;
    let before = flag.replace(true);
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    flag.set(before);
    result
}

/// # Safety
/// `message` is null or a string that outlasts the call.
unsafe fn text<'a>(message: usize) -> &'a [u8] {
    // SAFETY: as the caller promises.
    unsafe { names::c_text(message as *const c_char) }.unwrap_or_default()
}

/// Whether the call that the library is reporting has been recorded already.
pub(crate) fn is_in_wrapper() -> bool {
    local::current().roctx.is_in_wrapper.get()
}

/// None if it is not to be recorded now.
fn site(operation: Operation, text: &[u8]) -> Option<SiteId> {
    let is_on = IS_KEPT.get()?[operation as usize] && !IS_PAUSED.load(Relaxed);
    let text = if text.is_empty() { OPERATIONS[operation as usize].as_bytes() } else { text };
    (is_on && wrapped::is_recording())
        .then(|| names::intern(SiteKind::Region, MARKER.name(), text))?
}

pub(crate) fn mark(text: &[u8]) {
    site(Operation::Mark, text).inspect(|&site| callbacks::record(Kind::Mark, site, clock::now()));
}

pub(crate) fn push(text: &[u8]) {
    let site = site(Operation::Push, text);
    local::current().roctx.pushed.push(site);
    site.inspect(|&site| callbacks::record(Kind::RegionBegin, site, clock::now()));
}

pub(crate) fn pop() {
    let site = local::current().roctx.pushed.pop().flatten();
    site.inspect(|&site| callbacks::record(Kind::RegionEnd, site, clock::now()));
}

pub(crate) fn start(text: &[u8], id: u64) {
    site(Operation::Start, text).inspect(|&site| ranges::start(site, id));
}

pub(crate) fn stop(id: u64) {
    ranges::stop(id);
}

/// For all threads, as the SDK's contexts are.
pub(crate) fn set_paused(is_paused: bool) {
    IS_PAUSED.store(is_paused, Relaxed);
}

/// The name is for the outputs alone: the kernel's stays.
pub(crate) fn name_thread(name: &[u8]) {
    if IS_KEPT.get().is_some() {
        shelter::run(|| {
            threads::current().map(|it| it.fix_name(String::from_utf8_lossy(name).into()))
        });
    }
}

/// The calling thread is exiting.
pub(crate) fn end_thread() {
    local::current().roctx.pushed.free();
}

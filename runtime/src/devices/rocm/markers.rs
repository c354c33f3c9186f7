//! ROCTx as the SDK reports it: the pauses, and the calls that no wrapper of an import has seen.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_rocm::abi::{self, CallRecord};
use rocprof_sys_rocm::{Context, Error, Sdk};

use crate::wrappers::roctx;
use crate::{local, names};

static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// What is done at the entry of a function, or at its exit, with the first argument and the result.
type Action = (bool, fn(u64, u64));

pub(super) fn is_paused() -> bool {
    IS_PAUSED.load(Relaxed)
}

fn pause(is_paused: bool) {
    IS_PAUSED.store(is_paused, Relaxed);
    roctx::set_paused(is_paused);
}

fn action(function: &str) -> Option<Action> {
    fn text<'a>(message: u64) -> &'a [u8] {
        // SAFETY: only the functions that take null or a string come here, while their call lasts.
        unsafe { names::c_text(message as *const _) }.unwrap_or_default()
    }
    fn unless_wrapped(record: impl FnOnce()) {
        if !roctx::is_in_wrapper() {
            record();
        }
    }
    let (at_entry, at_exit) = (true, false);
    Some(match function {
        "roctxProfilerPause" => (at_entry, |_, _| pause(true)),
        "roctxProfilerResume" => (at_exit, |_, _| pause(false)),
        "roctxMarkA" => (at_entry, |message, _| unless_wrapped(|| roctx::mark(text(message)))),
        "roctxRangePushA" => (at_exit, |message, _| unless_wrapped(|| roctx::push(text(message)))),
        "roctxRangePop" => (at_entry, |_, _| unless_wrapped(roctx::pop)),
        "roctxRangeStartA" => {
            (at_exit, |message, id| unless_wrapped(|| roctx::start(text(message), id)))
        }
        "roctxRangeStop" => (at_entry, |id, _| unless_wrapped(|| roctx::stop(id))),
        _ => return None,
    })
}

pub(super) fn trace(sdk: &Sdk, context: Context, with_ranges: bool) -> Result<(), Error> {
    for name in ["MARKER_CONTROL_API"].into_iter().chain(with_ranges.then_some("MARKER_CORE_API")) {
        let kind = sdk.callback_kind(name)?;
        let known = sdk
            .operations(kind)?
            .into_iter()
            .filter_map(|(number, name)| Some((number, action(&name)?)));
        let actions: *const Vec<(i32, Action)> = Box::leak(Box::new(known.collect()));
        sdk.trace_calls(context, kind, &[], (on_call, on_call), actions.expose_provenance())?;
    }
    Ok(())
}

/// # Safety
/// The SDK passes a record of a call of ROCTx, and the address of the actions of its kind.
unsafe extern "C" fn on_call<Record: CallRecord>(record: Record, _word: *mut u64, actions: usize) {
    // SAFETY: as the caller promises.
    let (call, actions) = (record.into_call(), unsafe { &*(actions as *const Vec<(i32, Action)>) });
    let is_entry = call.phase == abi::CALLBACK_PHASE_ENTER;
    let due = actions
        .iter()
        .find(|(operation, (at_entry, _))| (*operation, *at_entry) == (call.operation, is_entry));
    if let Some((_, (_, act))) = due.filter(|_| !local::current().is_inside.get()) {
        // SAFETY: the data begins with its size, and has room for an argument and a result.
        let word = |offset| unsafe { call.payload.add(offset).cast::<u64>().read() };
        act(word(abi::MARKER_ARGUMENTS), word(word(0) as usize - abi::MARKER_RESULT_FROM_END));
    }
}

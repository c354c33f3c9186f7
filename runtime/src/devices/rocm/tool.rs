//! What the runtime asks of the SDK as it starts, and what it does as that ends.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use rocprof_sys_rocm::abi::Tool;
use rocprof_sys_rocm::{Context, Error, Reader, Sdk};
use rocprof_sys_settings::{Domain, Settings};

use super::{AGENTS, OWNER, SDK, activities, calls, catalogue, counters, flusher};
use super::{give_up, launches, markers, mask_for_new_thread, unseen};
use crate::process::Process;
use crate::{local, session, signal};

/// About 300 dispatches. The GPU's completions wait while they are read, and a kill loses them.
const BUFFER_BYTES: usize = 64 << 10;

/// Counters belong to dispatches, so they need those.
pub(super) fn traces(settings: &Settings, domain: Domain) -> bool {
    let is_counted = settings.use_rocm && !settings.rocm_events.is_empty();
    settings.traces(domain) || domain == Domain::KernelDispatch && is_counted
}

pub(super) extern "C" fn configure(
    _version: u32,
    _text: *const c_char,
    _place: u32,
    _id: *mut c_void,
) -> &'static Tool {
    &Tool { size: size_of::<Tool>(), initialize, finalize, tool_data: 0 }
}

/// Runs inside [`Sdk::start`].
extern "C" fn initialize(_finalize: *const c_void, _data: *mut c_void) -> c_int {
    if let Some((sdk, session)) = SDK.get().zip(session::current())
        && let Err(error) = ask(sdk, &session.settings)
    {
        give_up("ROCm", error);
    }
    0
}

/// Runs at `exit`, once the SDK has waited for the GPUs, and before it destroys its buffer.
extern "C" fn finalize(_data: *mut c_void) {
    unseen(flusher::flush_for_the_last_time);
}

fn ask(sdk: &'static Sdk, settings: &'static Settings) -> Result<(), Error> {
    sdk.watch_threads(before_thread, after_thread)?;
    let context = sdk.context()?;
    let follows_launches =
        [Domain::KernelDispatch, Domain::MemoryCopy].iter().any(|&it| traces(settings, it));
    let (mut reader, mut buffer) = (Reader::new(sdk.version), None);
    for &domain in Domain::ALL {
        let (name, is_traced) = (domain.name().to_ascii_uppercase(), traces(settings, domain));
        let outcome = match domain {
            // Pausing works whatever is traced.
            Domain::MarkerApi => markers::trace(sdk, context, is_traced),
            Domain::HipRuntimeApi if follows_launches => {
                calls::trace(sdk, context, settings, domain)
            }
            _ if !is_traced => Ok(()),
            Domain::KernelDispatch
            | Domain::MemoryCopy
            | Domain::MemoryAllocation
            | Domain::ScratchMemory
            | Domain::PageMigration => {
                let made =
                    buffer.map_or_else(|| sdk.buffer(context, BUFFER_BYTES, activities::take), Ok);
                let asked =
                    made.and_then(|made| reader.ask(sdk, context, *buffer.insert(made), &name));
                asked.and_then(|()| prepare(sdk, context, domain))
            }
            _ => calls::trace(sdk, context, settings, domain),
        };
        if let Err(error) = outcome {
            give_up(&format!("The domain {}", domain.name()), error);
        }
    }
    activities::start(reader, settings);
    if let Some(buffer) = buffer {
        flusher::prepare(sdk.flusher()?, buffer);
    }
    if follows_launches {
        launches::start(settings);
        sdk.trace_launches(context, launches::on_launch)?;
    }
    if !settings.rocm_events.is_empty() {
        counters::trace(sdk, context);
    }
    sdk.activate(context)
}

fn prepare(sdk: &Sdk, context: Context, domain: Domain) -> Result<(), Error> {
    if domain == Domain::KernelDispatch { catalogue::trace_kernels(sdk, context) } else { Ok(()) }
}

/// Runs when HSA has started. Before that, to ask an old SDK for the GPUs could end the process.
pub(super) fn meet_gpus(sdk: &'static Sdk) {
    let Some(process) = Process::of_memory_or_new() else { return };
    if OWNER.compare_exchange(0, process.pid, Relaxed, Relaxed).is_err() {
        return;
    }
    match sdk.agents_of_running_driver() {
        Ok(agents) => {
            counters::choose(sdk, AGENTS.get_or_init(|| agents), &process.session.settings)
        }
        Err(error) => give_up("What the GPUs do", error),
    }
    // From here on, the end of the recording asks for what is missing.
    activities::record(|_, _, _| {});
    flusher::start();
}

/// The SDK starts threads later too, as in the child of a `fork`. That is done [`unseen`] as well.
extern "C" fn before_thread(_library: c_int, _data: usize) {
    let local = local::current();
    local.rocm.before_thread.set((mask_for_new_thread(), local.is_inside.get()));
    local.set_inside(true);
}

extern "C" fn after_thread(_library: c_int, _data: usize) {
    let local = local::current();
    let (mask, was_inside) = local.rocm.before_thread.get();
    local.set_inside(was_inside);
    signal::change_mask(libc::SIG_SETMASK, mask);
}

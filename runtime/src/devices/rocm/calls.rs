//! The calls of HIP, HSA, RCCL, rocDecode and rocJPEG, with their arguments.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use rocprof_sys_recording::probe::{Kind, SiteId, Slot, ValueType, frame_of};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_rocm::abi::{self, Call, CallRecord};
use rocprof_sys_rocm::{Argument, ArgumentType, Context, Error, Sdk};
use rocprof_sys_settings::{Domain, Settings};

use super::{markers, rccl, streams, unseen};
use crate::wrappers::forward::annotate_with_text;
use crate::{clock, local, names, probe, wrapped};

/// One domain, with its functions by their numbers.
struct Api {
    sdk: &'static Sdk,
    domain: Domain,
    functions: Vec<Option<Function>>,
}

struct Function {
    name: String,
    is_recorded: bool,
    /// From its first call on. It is never freed.
    plan: AtomicPtr<Plan>,
}

/// What to do at each call of a function.
struct Plan {
    /// None if it is only followed for its stream.
    site: Option<SiteId>,
    annotations: Vec<Annotation>,
    stream_use: Option<streams::Use>,
    exchange: Option<rccl::Exchange>,
}

struct Annotation {
    key: SiteId,
    argument: Argument,
}

/// What the SDK keeps for us from a call's entry to its exit.
#[derive(Clone, Copy)]
#[repr(C)]
struct Open {
    frame: u32,
    outer_stream: streams::Number,
    is_recorded: bool,
}

/// Asks for the calls that are recorded. Of HIP it takes all, because they tell the streams.
pub(super) fn trace(
    sdk: &'static Sdk,
    context: Context,
    settings: &Settings,
    domain: Domain,
) -> Result<(), Error> {
    let kind = sdk.callback_kind(&domain.name().to_ascii_uppercase())?;
    let (chosen, is_on) = (
        settings.operations(domain),
        settings.traces(domain) && settings.records(domain.category()),
    );
    let (mut functions, mut wanted) = (Vec::new(), Vec::new());
    for (operation, name) in sdk.operations(kind)? {
        let is_recorded = is_on && chosen.keeps(&name);
        if let Ok(place) = usize::try_from(operation)
            && (is_recorded || domain == Domain::HipRuntimeApi)
        {
            functions.resize_with(functions.len().max(place + 1), || None);
            functions[place] =
                Some(Function { name, is_recorded, plan: AtomicPtr::new(null_mut()) });
            wanted.push(operation);
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let api: *const Api = Box::leak(Box::new(Api { sdk, domain, functions }));
    sdk.trace_calls(context, kind, &wanted, (on_call, on_call), api.expose_provenance())
}

/// # Safety
/// The SDK passes a record of a call, the word that it keeps for it, and the address of an [`Api`].
unsafe extern "C" fn on_call<Record: CallRecord>(record: Record, word: *mut u64, api: usize) {
    // SAFETY: as the caller promises.
    let (call, api) = (record.into_call(), unsafe { &*(api as *const Api) });
    if local::current().is_inside.get() {
        return;
    }
    let Some(plan) = api.plan(&call) else { return };
    // SAFETY: the plan is that of this function, and the word has room for what its entry writes.
    unsafe {
        match call.phase {
            abi::CALLBACK_PHASE_ENTER => word.cast::<Open>().write(plan.enter(&call)),
            _ => plan.leave(&call, word.cast::<Open>().read()),
        }
    }
}

impl Api {
    #[inline(always)]
    fn plan(&self, call: &Call) -> Option<&Plan> {
        let function = self.functions.get(call.operation as usize)?.as_ref()?;
        // SAFETY: a plan is never freed.
        let known = unsafe { function.plan.load(Ordering::Acquire).as_ref() };
        known.or_else(|| unseen(|| self.make_plan(function, call)))
    }

    /// Two threads may both make it. Neither waits, as one may hold a lock of ROCm's.
    #[cold]
    fn make_plan(&self, function: &Function, call: &Call) -> &'static Plan {
        let (name, category) = (&function.name, self.domain.category().name());
        let arguments = self.sdk.arguments(call.kind, call.operation, name).unwrap_or_default();
        let intern = || names::intern(SiteKind::Wrapped, category, name.as_bytes());
        let site = function.is_recorded.then(intern).flatten();
        let shown = arguments.iter().filter(|_| site.is_some());
        let plan = Box::leak(Box::new(Plan {
            site,
            annotations: shown.flat_map(Annotation::of).collect(),
            stream_use: (self.domain == Domain::HipRuntimeApi)
                .then(|| streams::Use::of(name, &arguments)),
            exchange: rccl::Exchange::of(name, &arguments),
        }));
        function.plan.store(plan, Ordering::Release);
        plan
    }
}

impl Plan {
    /// # Safety
    /// It is a call of this plan's function.
    #[inline(always)]
    unsafe fn enter(&self, call: &Call) -> Open {
        let thread = &local::current().rocm;
        let site = self.site.filter(|_| wrapped::is_recording() && !markers::is_paused());
        let open = Open {
            frame: frame_of_wrapper(call),
            outer_stream: thread.stream.get(),
            is_recorded: site.is_some(),
        };
        if let Some(site) = site {
            probe::put(Slot::new(Kind::Enter, site, clock::now(), open.frame));
            thread.open_calls.update(|count| count.wrapping_add(1));
            thread
                .open_exchanges
                .update(|count| count.wrapping_add(self.exchange.is_some().into()));
        }
        // SAFETY: as the caller promises.
        unsafe {
            self.annotations
                .iter()
                .filter(|_| open.is_recorded)
                .for_each(|it| it.record(call.payload));
            self.stream_use.iter().for_each(|it| it.enter(call.payload, open.is_recorded));
        }
        open
    }

    /// # Safety
    /// It is the call that gave `open`.
    #[inline(always)]
    unsafe fn leave(&self, call: &Call, open: Open) {
        let thread = &local::current().rocm;
        // SAFETY: as the caller promises.
        self.stream_use.iter().for_each(|it| unsafe { it.leave(call.payload, open.is_recorded) });
        thread.stream.set(open.outer_stream);
        if let Some(site) = self.site.filter(|_| open.is_recorded) {
            thread
                .open_exchanges
                .update(|count| count.wrapping_sub(self.exchange.is_some().into()));
            if let Some(exchange) =
                self.exchange.as_ref().filter(|_| thread.open_exchanges.get() == 0)
            {
                // SAFETY: as the caller promises.
                unsafe { exchange.record(call.payload) };
            }
            probe::put(Slot::new(Kind::Leave, site, clock::now(), open.frame));
            thread.open_calls.update(|count| count.wrapping_sub(1));
        }
    }
}

/// The call's data lies in the frame of the SDK's wrapper: below its caller's, and above those of all
/// that runs within the call. The callback's own frame may be deeper than those.
#[inline(always)]
fn frame_of_wrapper(call: &Call) -> u32 {
    const MOST_WORDS: u32 = 2048;
    let (own, of_data) = (wrapped::own_frame(), frame_of(call.payload.addr() as u64));
    if of_data.wrapping_sub(own) < MOST_WORDS { of_data } else { own }
}

impl Annotation {
    /// Dimensions become three numbers, which unlike a text need no shelter.
    fn of(argument: &Argument) -> Vec<Self> {
        let part = |(axis, place): (char, usize)| Argument {
            name: format!("{}_{axis}", argument.name),
            kind: ArgumentType::Unsigned(4),
            offset: argument.offset + 4 * place,
        };
        let parts = match argument.kind {
            ArgumentType::Dimensions => ['x', 'y', 'z'].into_iter().zip(0..).map(part).collect(),
            _ => vec![argument.clone()],
        };
        let with_key = |argument: Argument| {
            Some(Self {
                key: names::intern(SiteKind::Annotation, "", argument.name.as_bytes())?,
                argument,
            })
        };
        parts.into_iter().filter_map(with_key).collect()
    }

    /// # Safety
    /// The data is that of a call with this argument.
    #[inline(always)]
    unsafe fn record(&self, data: *const u8) {
        // SAFETY: as the caller promises.
        let bits = unsafe { self.argument.read(data) };
        let value_type = match self.argument.kind {
            ArgumentType::Signed(_) => ValueType::Signed,
            ArgumentType::Unsigned(_) => ValueType::Unsigned,
            ArgumentType::Text if bits != 0 => {
                // SAFETY: the function takes a string.
                let text = unsafe { names::c_text(bits as *const _) };
                return annotate_with_text(&self.argument.name, text.unwrap_or_default());
            }
            _ => ValueType::Pointer,
        };
        probe::put(Slot::value(self.key, value_type, bits));
    }
}

//! The counters of `ROCM_EVENTS`, which the GPUs read for each dispatch.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_recording::devices::{CounterId, DeviceCounter, Work};
use rocprof_sys_rocm::abi::{CountedDispatch, CounterValue, Handle, Status};
use rocprof_sys_rocm::{Agent, Context, Counter, Error, Place, Sdk, Span};
use rocprof_sys_settings::{DeviceEvent, Settings, closest, did_you_mean};

use super::catalogue::Track;
use super::{activities, give_up, launches};

/// The function that tells a value's counter. It is there if the SDK has agreed to count.
static COUNTER_OF: OnceLock<extern "C" fn(u64, &mut Handle) -> Status> = OnceLock::new();
static GPUS: OnceLock<Vec<OfGpu>> = OnceLock::new();

struct OfGpu {
    agent: Handle,
    set: Handle,
    chosen: Vec<Chosen>,
}

struct Chosen {
    counter: Counter,
    event: &'static DeviceEvent,
    id: OnceLock<CounterId>,
    has_told_of_instance: AtomicBool,
}

pub(super) fn trace(sdk: &Sdk, context: Context) {
    let asked = sdk
        .counter_of_value()
        .and_then(|it| sdk.count_dispatches(context, on_dispatch, on_values).map(|()| it));
    match asked {
        Ok(function) => _ = COUNTER_OF.set(function),
        Err(error) => give_up("ROCPROFSYS_ROCM_EVENTS", error),
    }
}

/// Whatever a GPU cannot count is left out with a note, and the rest is counted.
pub(super) fn choose(sdk: &Sdk, agents: &[Agent], settings: &'static Settings) {
    if COUNTER_OF.get().is_none() {
        return;
    }
    let (events, gpus) = (&settings.rocm_events, || agents.iter().filter(|agent| agent.is_gpu));
    for event in events {
        if let Some(device) = event.device.filter(|&device| gpus().all(|gpu| gpu.index != device)) {
            give_up(
                &format!("The counter {}", event.label()),
                format_args!("there is no GPU {device}"),
            );
        }
    }
    // The same mistake for eight GPUs is one note.
    let mut refusals: Vec<(String, String, Vec<String>)> = Vec::new();
    let mut refuse = |gpu: &Agent, event: &DeviceEvent, cause: String| match refusals
        .iter_mut()
        .find(|it| (&it.0, &it.1) == (&event.label(), &cause))
    {
        Some((.., indices)) => indices.push(gpu.index.to_string()),
        None => refusals.push((event.label(), cause, vec![gpu.index.to_string()])),
    };
    GPUS.get_or_init(|| {
        gpus().filter_map(|gpu| OfGpu::new(sdk, gpu, events, &mut refuse)).collect()
    });
    for (label, cause, indices) in refusals {
        give_up(&format!("The counter {label} of GPU {}", indices.join(", ")), cause);
    }
}

impl OfGpu {
    fn new(
        sdk: &Sdk,
        gpu: &Agent,
        events: &'static [DeviceEvent],
        refuse: &mut impl FnMut(&Agent, &DeviceEvent, String),
    ) -> Option<Self> {
        let offered = std::cell::LazyCell::new(|| sdk.counters(gpu.id));
        let mut result = Self { agent: gpu.id, set: 0, chosen: Vec::new() };
        for event in events.iter().filter(|event| event.device.is_none_or(|it| it == gpu.index)) {
            let offered = offered.as_ref().map_err(Error::to_string);
            if let Err(cause) = offered.and_then(|offered| result.add(sdk, gpu, offered, event)) {
                refuse(gpu, event, cause);
            }
        }
        (!result.chosen.is_empty()).then_some(result)
    }

    fn add(
        &mut self,
        sdk: &Sdk,
        gpu: &Agent,
        offered: &[Counter],
        event: &'static DeviceEvent,
    ) -> Result<(), String> {
        let counter = offered
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(&event.name))
            .ok_or_else(|| {
                let names = || offered.iter().map(|it| it.name.as_str());
                let meant =
                    closest(&event.name, names()).or(closest(&event.name.to_uppercase(), names()));
                let remedy = meant.map_or("; rocprof-sys-avail -H lists them".into(), |it| {
                    did_you_mean(Some(it))
                });
                format!("{} has no such counter{remedy}", gpu.name)
            })?;
        if self
            .chosen
            .iter()
            .any(|it| (it.counter.id, it.event.instance) == (counter.id, event.instance))
        {
            return Ok(());
        }
        let ids: Vec<_> = self.chosen.iter().map(|it| it.counter.id).chain([counter.id]).collect();
        self.set = sdk.counter_set(gpu.id, &ids).map_err(|error| match self.chosen.len() {
            0 => error.to_string(),
            _ => format!("it needs a run without the counters before it: {error}"),
        })?;
        let (id, has_told_of_instance) = Default::default();
        self.chosen.push(Chosen { counter: counter.clone(), event, id, has_told_of_instance });
        Ok(())
    }

    fn of(dispatch: &CountedDispatch) -> Option<&'static Self> {
        GPUS.get()?.iter().find(|gpu| gpu.agent == dispatch.dispatch_info.agent_id)
    }
}

extern "C" fn on_dispatch(
    dispatch: CountedDispatch,
    set: &mut Handle,
    _word: *mut u64,
    _own: *mut c_void,
) {
    if let Some(gpu) = OfGpu::of(&dispatch).filter(|_| launches::are_recorded()) {
        *set = gpu.set;
    }
}

/// # Safety
/// The SDK passes that many values.
unsafe extern "C" fn on_values(
    dispatch: CountedDispatch,
    values: *const CounterValue,
    count: usize,
    _word: u64,
    _own: *mut c_void,
) {
    let Some((gpu, counter_of)) = OfGpu::of(&dispatch).zip(COUNTER_OF.get()).filter(|_| count > 0)
    else {
        return;
    };
    // SAFETY: as the caller promises.
    let (values, info) =
        (unsafe { std::slice::from_raw_parts(values, count) }, &dispatch.dispatch_info);
    let (start, end) = (dispatch.start_timestamp, dispatch.end_timestamp);
    let span = Span { start, end, thread: 0, correlation: dispatch.correlation };
    let mut lacking = None;
    activities::record(|batch, catalogue, clock| {
        let Some(device) = catalogue.device(batch, Place::Agent(gpu.agent)).filter(|_| start != 0)
        else {
            return batch.dropped(
                gpu.chosen.len() as u64,
                "rocprofiler-sdk had no times for their counters",
            );
        };
        let (lane, kernel) = (
            catalogue.lane(batch, device, Track::Queue(info.queue_id)),
            catalogue.kernel(batch, info.kernel_id),
        );
        for chosen in &gpu.chosen {
            // The SDK's function only takes a number apart.
            let is_its = |value: &&CounterValue| {
                let mut id = Handle::MAX;
                counter_of(value.id, &mut id);
                id == chosen.counter.id
            };
            let mut instances = values.iter().filter(is_its).map(|value| value.counter_value);
            let value = match chosen.event.instance {
                Some(instance) => instances.clone().nth(instance as usize),
                None => instances.by_ref().reduce(|sum, value| sum + value),
            };
            let Some(value) = value else {
                if lacking.is_none() && !chosen.has_told_of_instance.swap(true, Relaxed) {
                    lacking = Some((chosen.event, device.agent.index, instances.count()));
                }
                continue;
            };
            let counter = *chosen.id.get_or_init(|| {
                let Counter { name, description, block, expression, .. } = chosen.counter.clone();
                let (name, category) = (
                    DeviceEvent { name, ..chosen.event.clone() }.label(),
                    "rocm_counter_collection".into(),
                );
                batch.counter(DeviceCounter {
                    id: 0,
                    device: device.id,
                    name,
                    category,
                    description,
                    block,
                    expression,
                })
            });
            let work = Work::Counter { counter, kernel, dispatch: info.dispatch_id, value };
            batch.push(&activities::activity(span, clock, lane, None, work));
        }
    });
    if let Some((event, gpu, instances)) = lacking {
        crate::shelter::run(|| {
            let what = format!("The counter {} of GPU {gpu}", event.label());
            give_up(&what, format_args!("it has {instances} instances, which are counted from 0"));
        });
    }
}

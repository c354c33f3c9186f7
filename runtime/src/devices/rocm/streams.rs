//! Which stream of HIP a launch goes to, and what a call that synchronises waits for.
//!
//! Both follow from the arguments of the calls. The SDK has a service for streams only since version 1,
//! and that throws an exception at a stream whose creation it has not seen, such as `hipStreamPerThread`.

use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::Relaxed};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_rocm::{Argument, ArgumentType, abi};

use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{local, shelter, wrapped};

/// A stream's place in [`STREAMS`], counted from 1; 0 is none. The outputs count from 0.
pub(super) type Number = u16;

/// The work of further ones is shown by its queue. One at the address of a destroyed one is the same.
const MOST_STREAMS: usize = 1024;

static STREAMS: Roll<Stream> = Roll::new();
/// An event, and the last launch before it in its stream. Events that share a place forget each other.
static EVENTS: [(AtomicU64, AtomicU64); 1024] =
    [const { (AtomicU64::new(0), AtomicU64::new(0)) }; 1024];

/// Each device has a null stream, and one more for each thread.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key {
    handle: u64,
    device: u16,
    thread: usize,
}

#[derive(Default)]
struct Stream {
    key: Key,
    /// HIP's number of it.
    device: AtomicU16,
    /// The correlation of the last launch.
    last: AtomicU64,
    /// Those that the next launch has been told to wait for.
    after: [AtomicU64; 4],
}

/// What a function of HIP has to do with streams.
pub(super) struct Use {
    role: Role,
    /// Without one, it means the null stream.
    stream: Option<Argument>,
    /// The event, device or new stream.
    subject: Option<Argument>,
    /// Whether the null stream is the thread's own.
    is_per_thread: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Other,
    /// It launches on a stream that none of its arguments is.
    HidesStream,
    CreatesStream,
    SetsDevice,
    RecordsEvent,
    FollowsEvent,
    AwaitsEvent,
    AwaitsStream,
    AwaitsDevice,
    AwaitsOwnCopy,
}

/// So that the null stream of the first device is stream 0, as it is for ROCm's own tools.
pub(super) fn start() {
    number_of(Key::default());
}

fn stream(number: Number) -> Option<&'static Stream> {
    STREAMS.get(usize::from(number).wrapping_sub(1))
}

#[inline]
fn number_of(key: Key) -> Number {
    let find = || STREAMS.iter().position(|stream| stream.key == key);
    let add = || {
        let registry = WIPED.registry.lock();
        let device = local::current().rocm.device.get().into();
        find().unwrap_or_else(|| {
            STREAMS.push(Stream { key, device, ..Stream::default() }, &registry);
            STREAMS.len() - 1
        })
    };
    let place = find().or_else(|| (STREAMS.len() < MOST_STREAMS).then(|| shelter::run(add))?);
    place.map_or(0, |place| place as Number + 1)
}

fn place_of(event: u64) -> &'static (AtomicU64, AtomicU64) {
    &EVENTS[(event.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize]
}

/// The last launch before an event, or 0.
fn launch_before(event: u64) -> u64 {
    let (known, correlation) = place_of(event);
    let is_it = || known.load(Relaxed) == event;
    is_it().then(|| correlation.load(Relaxed)).filter(|_| is_it()).unwrap_or(0)
}

fn record_wait(correlation: u64) {
    if correlation != 0 {
        wrapped::fact(Fact::Awaited { correlation });
    }
}

/// Takes note of a launch by the calling thread, which is in a recorded call or not.
#[inline]
pub(super) fn launch(number: Number, correlation: u64, is_in_call: bool) {
    let Some(stream) = stream(number) else { return };
    stream.last.store(correlation, Relaxed);
    for earlier in stream.after.iter().take_while(|earlier| earlier.load(Relaxed) != 0) {
        let correlation = earlier.swap(0, Relaxed);
        if is_in_call {
            wrapped::fact(Fact::Follows { correlation });
        }
    }
}

impl Use {
    pub(super) fn of(name: &str, arguments: &[Argument]) -> Self {
        let of_type = |kind| arguments.iter().find(|it| it.kind == kind).cloned();
        let (event, new_stream) = (of_type(ArgumentType::Event), of_type(ArgumentType::NewStream));
        let (role, subject) = match name.trim_end_matches("_spt") {
            "hipSetDevice" => (Role::SetsDevice, arguments.first().cloned()),
            "hipEventRecord" | "hipEventRecordWithFlags" => (Role::RecordsEvent, event),
            "hipStreamWaitEvent" => (Role::FollowsEvent, event),
            "hipEventSynchronize" => (Role::AwaitsEvent, event),
            "hipStreamSynchronize" => (Role::AwaitsStream, None),
            "hipDeviceSynchronize" | "hipCtxSynchronize" => (Role::AwaitsDevice, None),
            "hipLaunchByPtr" | "hipLaunchKernelExC" | "hipDrvLaunchKernelEx" => {
                (Role::HidesStream, None)
            }
            name if name.ends_with("MultiDevice") => (Role::HidesStream, None),
            name if name.contains("StreamCreate") => (Role::CreatesStream, new_stream),
            name if name.contains("Memcpy") && !name.contains("Async") => {
                (Role::AwaitsOwnCopy, None)
            }
            _ => (Role::Other, None),
        };
        Self {
            role,
            stream: of_type(ArgumentType::Stream),
            subject,
            is_per_thread: name.ends_with("_spt"),
        }
    }

    fn key(&self, handle: u64) -> Key {
        let local = local::current();
        let (device, thread) = (local.rocm.device.get(), std::ptr::from_ref(local).addr());
        match handle {
            0 if self.is_per_thread => Key { handle: 0, device, thread },
            abi::STREAM_PER_THREAD => Key { handle: 0, device, thread },
            // Below that lie the null stream and `hipStreamLegacy`, which means the same.
            ..abi::STREAM_PER_THREAD => Key { handle: 0, device, thread: 0 },
            _ => Key { handle, device: 0, thread: 0 },
        }
    }

    /// # Safety
    /// The data is that of a call of the function.
    #[inline]
    pub(super) unsafe fn enter(&self, data: *const u8, is_recorded: bool) {
        let thread = &local::current().rocm;
        // SAFETY: as the caller promises.
        let [handle, subject] = [&self.stream, &self.subject]
            .map(|it| it.as_ref().map_or(0, |it| unsafe { it.read(data) }));
        let number = if self.role == Role::HidesStream { 0 } else { number_of(self.key(handle)) };
        thread.stream.set(number);
        let last = || stream(number).map_or(0, |stream| stream.last.load(Relaxed));
        match self.role {
            Role::RecordsEvent => {
                let (known, correlation) = place_of(subject);
                known.store(0, Relaxed);
                correlation.store(last(), Relaxed);
                known.store(subject, Relaxed);
            }
            Role::FollowsEvent => {
                let mut places = stream(number).into_iter().flat_map(|stream| &stream.after);
                let free = places.find(|place| place.load(Relaxed) == 0);
                free.inspect(|place| place.store(launch_before(subject), Relaxed));
            }
            Role::AwaitsOwnCopy => thread.host_copy.set(0),
            Role::AwaitsEvent if is_recorded => record_wait(launch_before(subject)),
            Role::AwaitsStream if is_recorded => record_wait(last()),
            Role::AwaitsDevice if is_recorded => {
                let own =
                    STREAMS.iter().filter(|it| it.device.load(Relaxed) == thread.device.get());
                own.for_each(|stream| record_wait(stream.last.load(Relaxed)));
            }
            _ => {}
        }
    }

    /// # Safety
    /// The data is that of a call of the function.
    #[inline]
    pub(super) unsafe fn leave(&self, data: *const u8, is_recorded: bool) {
        let thread = &local::current().rocm;
        // SAFETY: as the caller promises.
        let subject = self.subject.as_ref().map(|it| unsafe { it.read(data) });
        match (self.role, subject) {
            (Role::SetsDevice, Some(device)) => thread.device.set(device as u16),
            (Role::CreatesStream, Some(place @ 1..)) => {
                // SAFETY: the program has given the place for the new stream.
                let handle = unsafe { (place as *const u64).read_unaligned() };
                let created = stream(number_of(self.key(handle)));
                created.inspect(|stream| stream.device.store(thread.device.get(), Relaxed));
            }
            // A copy within a device does not hold the host up.
            (Role::AwaitsOwnCopy, _) if is_recorded => record_wait(thread.host_copy.get()),
            _ => {}
        }
    }
}

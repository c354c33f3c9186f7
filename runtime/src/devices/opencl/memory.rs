//! Buffers, images, pipes and shared memory, from their creation to the program's last release.

use rocprof_sys_recording::devices::{Activity, LaneId, MemoryAction, MemoryLevel, TICKS, Work};
use rocprof_sys_recording::facts::Fact;

use super::commands::{self, enqueue};
use super::devices;
use super::invocation::Invocation;
use super::library::Question;
use super::state::State;
use crate::devices::{name, new_correlation, record};
use crate::wrappers::pointer::Pointer;
use crate::{clock, threads, wrapped};

const DEVICES_OF_CONTEXT: u32 = 0x1081;
const SIZE: u32 = 0x1102;
const OWNER: u32 = 0x1107;
const PIXEL_SIZE: u32 = 0x1111;

#[derive(Clone, Copy)]
pub(super) struct Allocation {
    lane: LaneId,
    bytes: usize,
    /// The program's own.
    references: u32,
    is_shared: bool,
}

/// The product of a region's three sizes.
pub(super) fn volume(region: usize) -> usize {
    (0..3).map(|axis| Pointer::at(region).read(axis)).fold(1, usize::saturating_mul)
}

pub(super) fn image_bytes(image: usize, region: usize) -> usize {
    volume(region).saturating_mul(Question::Image.about(image, PIXEL_SIZE).unwrap_or(0))
}

/// Whether each address lies in shared memory that the program has allocated.
pub(super) fn are_shared(state: &State, addresses: [usize; 2]) -> Option<[bool; 2]> {
    record(|_| {
        let allocations = &state.catalogue.lock().allocations;
        addresses.map(|address| {
            let below = allocations.range(..=address).next_back();
            below.is_some_and(|(start, it)| it.is_shared && address - start < it.bytes)
        })
    })
}

/// An object's handle stands for its address. One that is a view of another takes no memory.
pub(super) fn create(call: &mut Invocation) {
    let start = clock::now();
    if call.with_status_last().succeeds()
        && Question::Memory.about(call.result(), OWNER).unwrap_or(0usize) == 0
        && let Some(bytes) = Question::Memory.about(call.result(), SIZE)
    {
        allocated(call, start, bytes, false);
    }
}

pub(super) fn allocate_shared(call: &mut Invocation) {
    let start = clock::now();
    call.pass_on();
    if call.result() != 0 {
        allocated(call, start, call.word(2), true);
    }
}

/// The memory is a context's, and is counted for its first device.
fn allocated(call: &Invocation, start: u64, bytes: usize, is_shared: bool) -> Option<()> {
    let (end, state) = (clock::now(), super::watches_devices().then(State::get)??);
    let first = |bytes: &[u8]| bytes.first_chunk().map(|&word| usize::from_ne_bytes(word));
    let device = Question::Context.about_bytes(call.word(0), DEVICES_OF_CONTEXT, first)??;
    let lane = devices::describe(state, device)?.memory_lane;
    let allocation = Allocation { lane, bytes, references: 1, is_shared };
    record(|_| state.catalogue.lock().allocations.insert(call.result(), allocation));
    show(call, MemoryAction::Allocate, call.result(), allocation, [start, end]);
    Some(())
}

fn show(
    call: &Invocation,
    action: MemoryAction,
    address: usize,
    of: Allocation,
    [start, end]: [u64; 2],
) {
    if !wrapped::is_recording() {
        return;
    }
    let correlation = new_correlation();
    call.fact(Fact::Launched { correlation });
    record(|batch| {
        let name = name(if action == MemoryAction::Allocate { b"Allocate" } else { b"Release" });
        let (level, address, bytes) = (MemoryLevel::Real, address as u64, of.bytes as u64);
        let (work, tid) =
            (Work::Memory { name, action, level, address, bytes }, threads::own_tid());
        batch.push(&Activity {
            lane: of.lane,
            stream: None,
            clock: TICKS,
            start,
            end,
            tid,
            correlation,
            work,
        });
    });
}

pub(super) fn retain(call: &mut Invocation) {
    if let Some(State { catalogue, .. }) = State::existing() {
        record(|_| {
            catalogue.lock().allocations.get_mut(&call.word(0)).map(|it| it.references += 1)
        });
    }
    call.succeeds();
}

/// Drops a reference, and gives the allocation if that was the last.
fn let_go(address: usize) -> Option<Allocation> {
    let state = State::existing()?;
    record(|_| {
        let allocations = &mut state.catalogue.lock().allocations;
        let allocation = allocations.get_mut(&address)?;
        allocation.references -= 1;
        (allocation.references == 0).then(|| allocations.remove(&address))?
    })?
}

/// The address is forgotten before the driver can give it to another thread.
fn releasing(call: &mut Invocation, address: usize, original: fn(&mut Invocation)) {
    let (last, start) = (let_go(address), clock::now());
    original(call);
    if let Some(allocation) = last {
        show(call, MemoryAction::Release, address, allocation, [start, clock::now()]);
    }
}

pub(super) fn release(call: &mut Invocation) {
    releasing(call, call.word(0), |call| _ = call.succeeds());
}

pub(super) fn free_shared(call: &mut Invocation) {
    releasing(call, call.word(1), Invocation::pass_on);
}

/// `clEnqueueSVMFree`. With a function of the program's, the freeing is left to that.
pub(super) fn enqueue_free(call: &mut Invocation) {
    enqueue(call, 0, || commands::Work::Other("Free", 0));
    if call.has_succeeded() && call.word(3) == 0 {
        for address in call.list(1) {
            if let Some(allocation) = let_go(address) {
                show(call, MemoryAction::Release, address, allocation, [clock::now(); 2]);
            }
        }
    }
}

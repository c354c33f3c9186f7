//! Numbers the communicators, and records who their members are.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use rocprof_sys_recording::facts::{
    Collective, Communicator, CommunicatorId, Fact, Ranks, SELF, UNKNOWN_COMMUNICATOR, WORLD,
};

use super::handles::Handles;
use super::invocation::{Invocation, Pointer};
use super::library::{Handle, Library, Question};
use super::requests::begin_collective;
use super::{lifetime, room};
use crate::lock::Lock;
use crate::wrapped::fact;
use crate::{shelter, threads};

static SHAPES: Handles<Shape> = Handles::new();
/// The records of those that exist, for their duplicates and their new names.
static RECORDS: Lock<BTreeMap<CommunicatorId, Communicator>> = Lock::new(BTreeMap::new());
static NEXT_ID: AtomicU32 = AtomicU32::new(SELF + 1);
/// A program that uses only sessions has no `MPI_COMM_WORLD`.
static HAS_WORLD: AtomicBool = AtomicBool::new(false);

/// A communicator, as this rank sees it.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) id: CommunicatorId,
    pub(super) rank: u32,
    pub(super) size: u32,
    /// The size of the other side of an intercommunicator.
    pub(super) remote_size: Option<u32>,
}

impl Shape {
    #[inline(always)]
    pub(super) fn of(library: &Library, handle: Handle) -> Self {
        SHAPES.get(handle).unwrap_or_else(|| Self::of_unknown(library, handle))
    }

    #[cold]
    #[inline(never)]
    fn of_unknown(library: &Library, handle: Handle) -> Self {
        catch_up(library);
        SHAPES.get(handle).unwrap_or_else(|| Self::asked(library, handle, UNKNOWN_COMMUNICATOR))
    }

    #[cold]
    fn asked(library: &Library, handle: Handle, id: CommunicatorId) -> Self {
        let number = |question| library.answer::<u32>(question, &[handle]);
        let remote_size = (number(Question::IsInter) != 0).then(|| number(Question::RemoteSize));
        Self { id, rank: number(Question::Rank), size: number(Question::Size), remote_size }
    }
}

#[inline(always)]
pub(super) fn id_at(call: &Invocation, place: usize) -> CommunicatorId {
    match call.handle(place) {
        handle if handle == call.library.world && HAS_WORLD.load(Relaxed) => WORLD,
        handle => {
            SHAPES.get(handle).map_or_else(|| id_of_unknown(call.library, handle), |it| it.id)
        }
    }
}

#[cold]
#[inline(never)]
fn id_of_unknown(library: &Library, handle: Handle) -> CommunicatorId {
    catch_up(library);
    id_of(handle)
}

/// MPI may have started before the runtime was loaded.
fn catch_up(library: &Library) {
    if !HAS_WORLD.load(Relaxed) && library.answer::<c_int>(Question::HasStarted, &[]) != 0 {
        lifetime::note_start(library);
    }
}

#[inline(always)]
fn id_of(handle: Handle) -> CommunicatorId {
    SHAPES.get(handle).map_or(UNKNOWN_COMMUNICATOR, |shape| shape.id)
}

pub(super) fn handle_of(id: CommunicatorId) -> Option<Handle> {
    SHAPES.with(|table| table.handle_of(|shape| shape.id == id))
}

/// The making or freeing of a communicator, window or file.
pub(super) fn together(communicator: CommunicatorId, operation: Collective) -> Fact {
    Fact::Collective { communicator, operation, root: None, sent: 0, received: 0, request: 0 }
}

/// Records the two that MPI starts with, and returns the world.
pub(super) fn start(library: &Library) -> Shape {
    let world = Shape::asked(library, library.world, WORLD);
    SHAPES.set(library.world, world);
    SHAPES.set(library.own, Shape { id: SELF, rank: 0, size: 1, remote_size: None });
    HAS_WORLD.store(true, Relaxed);
    for (id, name, first, count) in
        [(WORLD, "MPI_COMM_WORLD", 0, world.size), (SELF, "MPI_COMM_SELF", world.rank, 1)]
    {
        let members = Ranks { first, count, step: 1 };
        describe(id, |_| {
            Some(Communicator { members: vec![members], name: name.into(), ..Default::default() })
        });
    }
    world
}

/// Writes the record that `make` gives, which runs in the shelter.
fn describe(
    id: CommunicatorId,
    make: impl FnOnce(&BTreeMap<CommunicatorId, Communicator>) -> Option<Communicator>,
) {
    shelter::run(|| {
        let mut records = RECORDS.lock();
        let record = Communicator { id, ..make(&records)? };
        threads::current().inspect(|thread| thread.keep_for_process(&record));
        records.insert(id, record).map(drop)
    });
}

fn new_id() -> Option<CommunicatorId> {
    let next = |id| (id < UNKNOWN_COMMUNICATOR).then(|| id + 1);
    NEXT_ID.fetch_update(Relaxed, Relaxed, next).ok().filter(|_| HAS_WORLD.load(Relaxed))
}

/// Asks MPI who the members of a new communicator are.
fn add(library: &Library, handle: Handle, parent: Option<CommunicatorId>) {
    if handle == library.null_communicator {
        return;
    }
    // It is an error to compare one of a session with the world, which may even have ended.
    let is_of_world = parent.is_some() || !lifetime::HAS_SESSION.load(Relaxed);
    let id = is_of_world.then(new_id).flatten().unwrap_or(UNKNOWN_COMMUNICATOR);
    let shape = Shape::asked(library, handle, id);
    SHAPES.set(handle, shape);
    let (size, remote_size) = (shape.size as usize, shape.remote_size.unwrap_or(0) as usize);
    let array_length = (size + remote_size) * size_of::<c_int>();
    room::with(2 * array_length, |room| {
        let Some(ranks) = room.filter(|_| shape.id != UNKNOWN_COMMUNICATOR) else { return };
        let (places, remote_ranks) =
            (ranks.past(array_length), ranks.past(size * size_of::<c_int>()));
        (0..size + remote_size).for_each(|place| places.write(place, place as c_int));
        let translate = |side, count, ranks: Pointer| {
            let mut groups = [(side, handle), (Question::Group, library.world)]
                .map(|(side, handle)| library.answer::<Handle>(side, &[handle]));
            let arguments = [groups[0], count, places.address(), groups[1], ranks.address()];
            library.ask(Question::TranslateRanks, arguments);
            for group in &mut groups {
                library.ask(Question::FreeGroup, [Pointer::to(group).address(); _]);
            }
        };
        translate(Question::Group, size, ranks);
        if remote_size > 0 {
            translate(Question::RemoteGroup, remote_size, remote_ranks);
        }
        // One of another job is `MPI_UNDEFINED`, which is negative.
        let runs = |ranks: Pointer, count| {
            Ranks::of((0..count).map(|at| ranks.read::<c_int>(at).try_into().unwrap_or(u32::MAX)))
        };
        describe(shape.id, |_| {
            let (members, remote_members) = (runs(ranks, size), runs(remote_ranks, remote_size));
            Some(Communicator { parent, members, remote_members, ..Default::default() })
        });
    });
}

/// All members of the first argument make the one behind `NEW`.
pub(super) fn derive<const NEW: usize>(call: &mut Invocation) {
    if call.succeeds() {
        let parent = id_at(call, 0);
        let known_parent = Some(parent).filter(|&id| id != UNKNOWN_COMMUNICATOR);
        add(call.library, call.handle_behind(NEW), known_parent);
        fact(together(parent, Collective::Create));
    }
}

/// The members of the one behind `NEW` make it among themselves.
pub(super) fn assemble<const NEW: usize>(call: &mut Invocation) {
    if call.succeeds() && call.handle_behind(NEW) != call.library.null_communicator {
        catch_up(call.library);
        add(call.library, call.handle_behind(NEW), None);
        fact(together(id_of(call.handle_behind(NEW)), Collective::Create));
    }
}

/// MPI must not be asked about the one behind `NEW`, which may not be ready yet.
pub(super) fn duplicate<const NEW: usize>(call: &mut Invocation) {
    if !call.succeeds() {
        return;
    }
    let parent = Shape::of(call.library, call.handle(0));
    let id = (parent.id != UNKNOWN_COMMUNICATOR).then(new_id).flatten();
    SHAPES.set(call.handle_behind(NEW), Shape { id: id.unwrap_or(UNKNOWN_COMMUNICATOR), ..parent });
    if let Some(id) = id {
        describe(id, |records| {
            let copy = records.get(&parent.id)?.clone();
            Some(Communicator { parent: Some(parent.id), name: String::new(), ..copy })
        });
    }
    begin_collective(call, NEW + 1, together(parent.id, Collective::Create));
}

pub(super) fn set_name(call: &mut Invocation) {
    if call.succeeds() {
        let id = id_at(call, 0);
        describe(id, |records| {
            Some(Communicator { name: call.pointer(1).text(), ..records.get(&id)?.clone() })
        });
    }
}

pub(super) fn free(call: &mut Invocation) {
    let handle = call.handle_behind(0);
    let id = id_of(handle);
    if call.succeeds() {
        SHAPES.forget(handle, |shape| shape.id == id);
        shelter::run(|| drop(RECORDS.lock().remove(&id)));
        fact(together(id, Collective::Free));
    }
}

/// Frees a window or file. It is forgotten first, as another thread may then be given its handle.
pub(super) fn free_object(
    call: &mut Invocation,
    objects: &Handles<CommunicatorId>,
    handle: Handle,
) {
    let id = objects.get(handle);
    objects.forget(handle, |_| true);
    if call.succeeds() {
        fact(together(id.unwrap_or(UNKNOWN_COMMUNICATOR), Collective::Free));
    } else if let Some(id) = id {
        objects.set(handle, id);
    }
}

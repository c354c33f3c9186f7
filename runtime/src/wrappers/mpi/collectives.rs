//! The collective operations, with the bytes of this rank's buffers.
//!
//! With `MPI_IN_PLACE` the bytes are those of the same call without it. An argument that means
//! nothing on this rank is never read.

use std::ffi::c_int;

use rocprof_sys_recording::facts::{Collective, Fact};

use super::communicators::Shape;
use super::functions::Form;
use super::invocation::{Invocation, Pointer};
use super::library::{Question, Topology};
use super::requests::begin_collective;
use crate::wrapped::fact;

/// A call that has succeeded.
struct Part<'a> {
    call: &'a Invocation,
    shape: Shape,
    /// The place of the communicator, which follows the root and precedes the request.
    place: usize,
}

/// What this rank is to an operation with a root.
struct Role {
    is_root: bool,
    /// It sends to the root, or receives from it.
    is_leaf: bool,
}

impl Part<'_> {
    fn root(&self) -> c_int {
        self.call.int(self.place - 1)
    }

    fn role(&self) -> Role {
        let is_root = match self.shape.remote_size {
            Some(_) => self.root() == self.call.library.root,
            None => self.root().cast_unsigned() == self.shape.rank,
        };
        Role { is_root, is_leaf: self.root() >= 0 }
    }

    fn peers(&self) -> u32 {
        self.shape.remote_size.unwrap_or(self.shape.size)
    }

    fn is_in_place(&self, buffer: usize) -> bool {
        self.call.word(buffer) == self.call.library.in_place
    }

    /// The bytes of `blocks` of one count, which is at `count`, with its type after it.
    #[inline(always)]
    fn equal(&self, blocks: u32, count: usize) -> u64 {
        only_if(blocks > 0, || self.call.bytes(count, count + 1).saturating_mul(blocks.into()))
    }

    /// The same with an array of counts.
    fn varied(&self, blocks: u32, counts: usize, datatype: usize) -> u64 {
        let each = (0..blocks as usize).map(|block| self.call.count_in(counts, block));
        self.call.library.bytes(each.fold(0, u64::saturating_add), self.call.handle(datatype))
    }

    /// This rank's block of those.
    fn own(&self, counts: usize, datatype: usize) -> u64 {
        let count = self.call.count_in(counts, self.shape.rank as usize);
        self.call.library.bytes(count, self.call.handle(datatype))
    }

    /// The same with an array of counts, one of displacements, and one of types.
    fn typed(&self, blocks: u32, counts: usize) -> u64 {
        let (call, library) = (self.call, self.call.library);
        let bytes = |block| match call.count_in(counts, block) {
            0 => 0,
            count => library.bytes(count, library.handle_at(call.pointer(counts + 2), block)),
        };
        (0..blocks as usize).map(bytes).fold(0, u64::saturating_add)
    }

    /// How many neighbours this rank sends to, and receives from.
    fn degrees(&self) -> (u32, u32) {
        let (library, handle) = (self.call.library, self.call.handle(self.place));
        let both = |degree: u32| (degree, degree);
        match library.topology(handle) {
            Some(Topology::Cartesian) => {
                both(2 * library.answer::<u32>(Question::CartDimensions, &[handle]))
            }
            Some(Topology::Graph) => {
                both(library.answer(Question::GraphDegree, &[handle, self.shape.rank as usize]))
            }
            Some(Topology::Distributed) => {
                let mut answers = [0u32; 3];
                let [sources, targets, is_weighted] =
                    answers.each_mut().map(|answer| Pointer::to(answer).address());
                library
                    .ask(Question::DistributedDegrees, [handle, sources, targets, is_weighted, 0]);
                (answers[1], answers[0])
            }
            None => both(0),
        }
    }
}

#[inline(always)]
fn only_if(is_significant: bool, bytes: impl FnOnce() -> u64) -> u64 {
    if is_significant { bytes() } else { 0 }
}

fn twice(bytes: u64) -> (u64, u64) {
    (bytes, bytes)
}

/// `bytes` gives those sent and those received.
#[inline(always)]
fn run(
    call: &mut Invocation,
    operation: Collective,
    place: usize,
    bytes: impl FnOnce(&Part) -> (u64, u64),
) {
    use Collective::{Broadcast, Gather, Gatherv, Reduce, Scatter, Scatterv};
    if call.succeeds() {
        let part = Part { call, shape: Shape::of(call.library, call.handle(place)), place };
        let has_root =
            matches!(operation, Broadcast | Gather | Gatherv | Scatter | Scatterv | Reduce);
        let root = has_root.then(|| part.root().try_into().ok()).flatten();
        let (communicator, (sent, received)) = (part.shape.id, bytes(&part));
        let start =
            || Fact::Collective { communicator, operation, root, sent, received, request: 0 };
        match call.form() {
            Form::Blocking => fact(start()),
            // A persistent one has an info argument before its request.
            form => {
                begin_collective(call, place + 1 + usize::from(form == Form::Persistent), start())
            }
        }
    }
}

pub(super) fn barrier(call: &mut Invocation) {
    run(call, Collective::Barrier, 0, |_| (0, 0));
}

pub(super) fn broadcast(call: &mut Invocation) {
    run(call, Collective::Broadcast, 4, |part| match part.role() {
        Role { is_root: true, .. } => (part.equal(1, 1), 0),
        Role { is_leaf, .. } => (0, part.equal(is_leaf.into(), 1)),
    });
}

pub(super) fn gather(call: &mut Invocation) {
    run(call, Collective::Gather, 7, |part| {
        let Role { is_root, is_leaf } = part.role();
        let own = if is_root && part.is_in_place(0) { 4 } else { 1 };
        (part.equal(is_leaf.into(), own), only_if(is_root, || part.equal(part.peers(), 4)))
    });
}

pub(super) fn gatherv(call: &mut Invocation) {
    run(call, Collective::Gatherv, 8, |part| {
        let Role { is_root, is_leaf } = part.role();
        let own = || if is_root && part.is_in_place(0) { part.own(4, 6) } else { part.equal(1, 1) };
        (only_if(is_leaf, own), only_if(is_root, || part.varied(part.peers(), 4, 6)))
    });
}

pub(super) fn scatter(call: &mut Invocation) {
    run(call, Collective::Scatter, 7, |part| {
        let Role { is_root, is_leaf } = part.role();
        let own = if is_root && part.is_in_place(3) { 1 } else { 4 };
        (only_if(is_root, || part.equal(part.peers(), 1)), part.equal(is_leaf.into(), own))
    });
}

pub(super) fn scatterv(call: &mut Invocation) {
    run(call, Collective::Scatterv, 8, |part| {
        let Role { is_root, is_leaf } = part.role();
        let own = || if is_root && part.is_in_place(4) { part.own(1, 3) } else { part.equal(1, 5) };
        (only_if(is_root, || part.varied(part.peers(), 1, 3)), only_if(is_leaf, own))
    });
}

pub(super) fn allgather(call: &mut Invocation) {
    run(call, Collective::Allgather, 6, |part| {
        (part.equal(1, if part.is_in_place(0) { 4 } else { 1 }), part.equal(part.peers(), 4))
    });
}

pub(super) fn allgatherv(call: &mut Invocation) {
    run(call, Collective::Allgatherv, 7, |part| {
        let own = if part.is_in_place(0) { part.own(4, 6) } else { part.equal(1, 1) };
        (own, part.varied(part.peers(), 4, 6))
    });
}

pub(super) fn alltoall(call: &mut Invocation) {
    run(call, Collective::Alltoall, 6, |part| match part.equal(part.peers(), 4) {
        received if part.is_in_place(0) => twice(received),
        received => (part.equal(part.peers(), 1), received),
    });
}

pub(super) fn alltoallv(call: &mut Invocation) {
    run(call, Collective::Alltoallv, 8, |part| match part.varied(part.peers(), 5, 7) {
        received if part.is_in_place(0) => twice(received),
        received => (part.varied(part.peers(), 1, 3), received),
    });
}

pub(super) fn alltoallw(call: &mut Invocation) {
    run(call, Collective::Alltoallw, 8, |part| match part.typed(part.peers(), 5) {
        received if part.is_in_place(0) => twice(received),
        received => (part.typed(part.peers(), 1), received),
    });
}

pub(super) fn reduce(call: &mut Invocation) {
    run(call, Collective::Reduce, 6, |part| {
        let Role { is_root, is_leaf } = part.role();
        (part.equal(is_leaf.into(), 2), part.equal(is_root.into(), 2))
    });
}

pub(super) fn allreduce(call: &mut Invocation) {
    run(call, Collective::Allreduce, 5, |part| twice(part.equal(1, 2)));
}

pub(super) fn reduce_scatter(call: &mut Invocation) {
    run(call, Collective::ReduceScatter, 5, |part| {
        (part.varied(part.shape.size, 2, 3), part.own(2, 3))
    });
}

pub(super) fn reduce_scatter_block(call: &mut Invocation) {
    run(call, Collective::ReduceScatterBlock, 5, |part| {
        (part.equal(part.shape.size, 2), part.equal(1, 2))
    });
}

pub(super) fn scan(call: &mut Invocation) {
    run(call, Collective::Scan, 5, |part| twice(part.equal(1, 2)));
}

pub(super) fn exscan(call: &mut Invocation) {
    run(call, Collective::Exscan, 5, |part| {
        (part.equal(1, 2), part.equal((part.shape.rank > 0).into(), 2))
    });
}

pub(super) fn neighbour_allgather(call: &mut Invocation) {
    run(call, Collective::Neighbours, 6, |part| {
        let (targets, sources) = part.degrees();
        (part.equal(targets.min(1), 1), part.equal(sources, 4))
    });
}

pub(super) fn neighbour_allgatherv(call: &mut Invocation) {
    run(call, Collective::Neighbours, 7, |part| {
        let (targets, sources) = part.degrees();
        (part.equal(targets.min(1), 1), part.varied(sources, 4, 6))
    });
}

pub(super) fn neighbour_alltoall(call: &mut Invocation) {
    run(call, Collective::Neighbours, 6, |part| {
        let (targets, sources) = part.degrees();
        (part.equal(targets, 1), part.equal(sources, 4))
    });
}

pub(super) fn neighbour_alltoallv(call: &mut Invocation) {
    run(call, Collective::Neighbours, 8, |part| {
        let (targets, sources) = part.degrees();
        (part.varied(targets, 1, 3), part.varied(sources, 5, 7))
    });
}

pub(super) fn neighbour_alltoallw(call: &mut Invocation) {
    run(call, Collective::Neighbours, 8, |part| {
        let (targets, sources) = part.degrees();
        (part.typed(targets, 1), part.typed(sources, 5))
    });
}

//! Turns the facts of MPI into events.

use rocprof_sys_recording::facts::{
    Access, Collective, CommunicatorId, Fact, Message, RequestId, SELF,
};
use rustc_hash::FxHashMap;

use super::communicators::Communicator;
use super::locked;
use super::process::Process;
use super::records::Records;
use super::schema::{NONE, atomic, collective, event, io, io_flag};

/// The operation, communicator, root, and bytes sent and received.
type CollectiveFields = (u8, u32, u32, u64, u64);

enum Request {
    Send,
    Receive,
    Collective(CollectiveFields),
}

/// The events that a call's facts add to its start and to its end.
pub struct Call<'a> {
    pub start: &'a mut Records,
    pub end: &'a mut Records,
    pub is_collective_io: bool,
}

/// The operations of one thread that are under way.
pub struct Mpi<'a> {
    process: &'a Process<'a>,
    communicators: FxHashMap<CommunicatorId, Option<Communicator>>,
    requests: FxHashMap<RequestId, Request>,
    windows: FxHashMap<u32, u32>,
    /// The window and the number of each series of accesses that are not complete.
    accesses: Vec<(u32, u64)>,
    /// What pairs the start of an access with its completion.
    next_access: u64,
    /// The same for reads and writes, whose handle the threads of a process share.
    next_transfer: u64,
    /// How many facts have no event, because their communicator has no definition.
    pub undefined: u64,
}

impl<'a> Mpi<'a> {
    pub fn new(process: &'a Process, thread: u32) -> Self {
        Self {
            process,
            communicators: FxHashMap::default(),
            requests: FxHashMap::default(),
            windows: FxHashMap::default(),
            accesses: Vec::new(),
            next_access: 0,
            next_transfer: u64::from(thread) << 40,
            undefined: 0,
        }
    }

    /// Takes a fact that gets no event.
    pub fn skip(&mut self, fact: Fact) {
        if let Fact::Receive { request, .. }
        | Fact::Completed { request }
        | Fact::Cancelled { request } = fact
        {
            self.requests.remove(&request);
        }
    }

    /// None if OTF2 has no event for it.
    #[inline]
    pub fn add(&mut self, fact: Fact, call: Call) -> Option<()> {
        match fact {
            Fact::Send { message, request: 0 } => {
                call.start.push(event::SEND, self.fields(message)?)
            }
            Fact::Send { message, request } => {
                call.start.push(event::ISEND, (self.fields(message)?, u64::from(request)));
                self.requests.insert(request, Request::Send);
            }
            Fact::Posted { request } => {
                call.start.push_without_length(event::IRECV_REQUEST, request.into());
                self.requests.insert(request, Request::Receive);
            }
            Fact::Receive { message, request } => match self.requests.remove(&request) {
                Some(_) => call.end.push(event::IRECV, (self.fields(message)?, u64::from(request))),
                None => call.end.push(event::RECV, self.fields(message)?),
            },
            Fact::Completed { request } => match self.requests.remove(&request)? {
                Request::Send => {
                    call.end.push_without_length(event::ISEND_COMPLETE, request.into())
                }
                Request::Receive => return None,
                Request::Collective(fields) => {
                    call.end.push(event::COLLECTIVE_COMPLETE, (fields, u64::from(request)));
                }
            },
            Fact::Cancelled { request } => {
                self.requests.remove(&request)?;
                call.end.push_without_length(event::CANCELLED, request.into());
            }
            // Scalasca stops at the events for these, which say no more than the call does.
            Fact::Collective { operation: Collective::Create | Collective::Free, .. } => {}
            Fact::Collective { communicator, operation, root, sent, received, request } => {
                let (code, has_root) = code_of(operation)?;
                // Across an intercommunicator, the others on the root's side take no part.
                let is_of_all = |it: &Communicator| !(has_root && it.has_two_sides);
                let number = self.communicator(communicator).filter(is_of_all)?.number;
                let fields = (code, number, root.unwrap_or(NONE), sent, received);
                self.collective(fields, request, call);
            }
            Fact::OneSided { communicator, access, target, bytes } => {
                let (communicator, target) = self.peer(communicator, target)?;
                self.access(communicator, access, target, bytes, call);
            }
            Fact::FileRead { bytes } => self.transfer(io::READ, bytes, call)?,
            Fact::FileWritten { bytes } => self.transfer(io::WRITE, bytes, call)?,
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn communicator(&mut self, id: CommunicatorId) -> Option<Communicator> {
        let found = *self.communicators.entry(id).or_insert_with(|| self.process.communicator(id));
        self.undefined += u64::from(found.is_none());
        found
    }

    /// The communicator and the rank in it, as the archive has them.
    #[inline]
    fn peer(&mut self, id: CommunicatorId, peer: u32) -> Option<(u32, u32)> {
        let communicator = self.communicator(id)?;
        Some((communicator.number, communicator.rank_of(peer)?))
    }

    #[inline]
    fn fields(&mut self, message: Message) -> Option<(u32, u32, u32, u64)> {
        let (communicator, peer) = self.peer(message.communicator, message.peer)?;
        Some((peer, communicator, message.tag, message.bytes))
    }

    fn collective(&mut self, fields: CollectiveFields, request: RequestId, call: Call) {
        if request == 0 {
            call.start.push(event::COLLECTIVE_BEGIN, ());
            call.end.push(event::COLLECTIVE_END, fields);
        } else {
            call.start.push(event::COLLECTIVE_REQUEST, u64::from(request));
            self.requests.insert(request, Request::Collective(fields));
        }
    }

    fn access(&mut self, communicator: u32, access: Access, target: u32, bytes: u64, call: Call) {
        let define = || locked(&self.process.archive.definitions).window(communicator);
        let (window, id) =
            (*self.windows.entry(communicator).or_insert_with(define), self.next_access);
        let atomic = |kind, received| (window, target, kind, bytes, received, id);
        match access {
            Access::Put => call.start.push(event::PUT, (window, target, bytes, id)),
            Access::Get => call.start.push(event::GET, (window, target, bytes, id)),
            Access::Accumulate => call.start.push(event::ATOMIC, atomic(atomic::ACCUMULATE, 0)),
            Access::Fetch => {
                call.start.push(event::ATOMIC, atomic(atomic::FETCH_AND_ACCUMULATE, bytes));
            }
        }
        self.next_access += 1;
        match self.accesses.last_mut() {
            Some((last, count)) if *last == window => *count += 1,
            _ => self.accesses.push((window, 1)),
        }
    }

    /// The fields of the events that complete all accesses so far.
    pub fn complete_accesses(&mut self) -> impl Iterator<Item = (u32, u64)> {
        let first = self.next_access - self.accesses.iter().map(|(_, count)| count).sum::<u64>();
        let windows = self.accesses.drain(..);
        windows.flat_map(|(window, count)| (0..count).map(move |_| window)).zip(first..)
    }

    fn transfer(&mut self, mode: u8, bytes: u64, call: Call) -> Option<()> {
        let own = self.communicator(SELF)?.number;
        let handle = locked(&self.process.archive.definitions).file_handle(own);
        let flags = if call.is_collective_io { io_flag::COLLECTIVE_OPERATION } else { 0 };
        call.start.push(event::IO_BEGIN, (handle, mode, flags, bytes, self.next_transfer));
        call.end.push(event::IO_COMPLETE, (handle, bytes, self.next_transfer));
        self.next_transfer += 1;
        Some(())
    }
}

/// OTF2's number for an operation, and whether that has a root.
fn code_of(operation: Collective) -> Option<(u8, bool)> {
    Some(match operation {
        Collective::Barrier => (collective::BARRIER, false),
        Collective::Broadcast => (collective::BROADCAST, true),
        Collective::Gather => (collective::GATHER, true),
        Collective::Gatherv => (collective::GATHERV, true),
        Collective::Scatter => (collective::SCATTER, true),
        Collective::Scatterv => (collective::SCATTERV, true),
        Collective::Allgather => (collective::ALLGATHER, false),
        Collective::Allgatherv => (collective::ALLGATHERV, false),
        Collective::Alltoall => (collective::ALLTOALL, false),
        Collective::Alltoallv => (collective::ALLTOALLV, false),
        Collective::Alltoallw => (collective::ALLTOALLW, false),
        Collective::Allreduce => (collective::ALLREDUCE, false),
        Collective::Reduce => (collective::REDUCE, true),
        Collective::ReduceScatter => (collective::REDUCE_SCATTER, false),
        Collective::ReduceScatterBlock => (collective::REDUCE_SCATTER_BLOCK, false),
        Collective::Scan => (collective::SCAN, false),
        Collective::Exscan => (collective::EXSCAN, false),
        Collective::Other | Collective::Neighbours | Collective::Create | Collective::Free => {
            return None;
        }
    })
}

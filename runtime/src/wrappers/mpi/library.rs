//! The two binary interfaces of MPI, and the questions that the wrappers put to the library.
//!
//! In Open MPI a handle is a pointer, and a predefined one is the address of an exported variable. In
//! MPICH and the libraries that share its interface, a handle is an `int` whose top two bits say
//! whether it is predefined. Only a file is a pointer in both.

use std::ffi::c_int;

use super::invocation::Pointer;
use crate::hooks::dynamic::Dynamic;
use crate::hooks::got::Scope;
use crate::image::Image;
use crate::wrappers::forward;
use crate::wrappers::questions::questions;

pub(super) type Handle = usize;

pub(super) const SUCCESS: c_int = 0;
/// Open MPI's `MPI_ERR_IN_STATUS`.
pub(super) const IN_STATUS: c_int = 18;
/// The size of the larger of the two kinds of `MPI_Status`.
pub(super) const STATUS_ROOM: usize = 24;

questions! {
    /// A function of MPI that needs no other rank.
    enum Question {
        CallHandler = c"PMPI_Comm_call_errhandler",
        CartDimensions = c"PMPI_Cartdim_get",
        DistributedDegrees = c"PMPI_Dist_graph_neighbors_count",
        ErrorClass = c"PMPI_Error_class",
        FreeGroup = c"PMPI_Group_free",
        FreeRequest = c"PMPI_Request_free",
        GraphDegree = c"PMPI_Graph_neighbors_count",
        Group = c"PMPI_Comm_group",
        HasStarted = c"PMPI_Initialized",
        IsInter = c"PMPI_Comm_test_inter",
        Rank = c"PMPI_Comm_rank",
        RemoteGroup = c"PMPI_Comm_remote_group",
        RemoteSize = c"PMPI_Comm_remote_size",
        Size = c"PMPI_Comm_size",
        ThreadLevel = c"PMPI_Query_thread",
        Topology = c"PMPI_Topo_test",
        TranslateRanks = c"PMPI_Group_translate_ranks",
        TypeSize = c"PMPI_Type_size_x",
    }
}

/// What an `MPI_Status` says.
#[derive(Clone, Copy)]
pub(super) struct Status {
    pub(super) source: c_int,
    pub(super) tag: c_int,
    /// Set only by a call that fails with [`Failure::InStatus`], and by Open MPI's `MPI_Waitall`.
    pub(super) error: c_int,
    pub(super) is_cancelled: bool,
    pub(super) bytes: u64,
}

/// The classes of error that matter to the matching of messages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    /// The message was received, but did not fit.
    Truncated,
    /// Each status has the code of its request.
    InStatus,
    /// The request is neither complete nor has it failed.
    Pending,
    Other,
}

/// The kinds of topology.
pub(super) enum Topology {
    Cartesian,
    Graph,
    Distributed,
}

/// The loaded MPI.
pub(super) struct Library {
    pub(super) is_mpich: bool,
    pub(super) world: Handle,
    pub(super) own: Handle,
    pub(super) null_communicator: Handle,
    pub(super) null_request: Handle,
    /// Open MPI's one request for everything that is complete at once.
    empty_request: Handle,
    pub(super) proc_null: c_int,
    pub(super) root: c_int,
    pub(super) in_place: usize,
    pub(super) status_ignore: usize,
    answerers: [usize; QUESTIONS.len()],
}

impl Library {
    /// None if the interface of `image` is another.
    pub(super) fn of(image: &Image, images: &[Image]) -> Option<Self> {
        // The builds for the standard's own interface have this name, and may export anything.
        if super::file_name(image).starts_with(b"libmpi_abi") {
            return None;
        }
        let dynamic = Dynamic::of(image)?;
        let mut answerers = [0; _];
        for (answerer, name) in answerers.iter_mut().zip(QUESTIONS) {
            *answerer = dynamic.definition(name)?.address;
        }
        if dynamic.definition(c"ompi_mpi_comm_world").is_some() {
            // The executable may hold the copy of a variable that everyone uses.
            let scope = Scope::of(images);
            let variable = |name| Some(scope.find(name)?.address);
            return Some(Self {
                is_mpich: false,
                world: variable(c"ompi_mpi_comm_world")?,
                own: variable(c"ompi_mpi_comm_self")?,
                null_communicator: variable(c"ompi_mpi_comm_null")?,
                null_request: variable(c"ompi_request_null")?,
                empty_request: variable(c"ompi_request_empty").unwrap_or(0),
                proc_null: -2,
                root: -4,
                in_place: 1,
                status_ignore: 0,
                answerers,
            });
        }
        // `MPI_DUP_FN` expands to this name, so it is part of the interface.
        dynamic.definition(c"MPIR_Dup_fn").map(|_| Self {
            is_mpich: true,
            world: 0x4400_0000,
            own: 0x4400_0001,
            null_communicator: 0x0400_0000,
            null_request: 0x2c00_0000,
            empty_request: 0,
            proc_null: -1,
            root: -3,
            in_place: usize::MAX,
            status_ignore: 1,
            answerers,
        })
    }

    /// The handle in an argument.
    #[inline(always)]
    pub(super) fn handle(&self, word: usize) -> Handle {
        if self.is_mpich { word as u32 as Handle } else { word }
    }

    #[inline(always)]
    pub(super) fn handle_at(&self, handles: Pointer, index: usize) -> Handle {
        if self.is_mpich { handles.read::<u32>(index) as Handle } else { handles.read(index) }
    }

    #[inline(always)]
    fn is_predefined_in_mpich(&self, handle: Handle) -> bool {
        self.is_mpich && handle >> 30 == 1
    }

    /// Whether the request was complete at once, and has a handle that others have too.
    #[inline(always)]
    pub(super) fn is_complete_at_once(&self, request: Handle) -> bool {
        request == self.empty_request || self.is_predefined_in_mpich(request)
    }

    #[inline(always)]
    pub(super) fn status_at(&self, statuses: Pointer, index: usize) -> Status {
        if self.is_mpich {
            let field = |place: usize| statuses.read::<c_int>(index * 5 + place);
            let (low, high) = (field(0).cast_unsigned(), field(1).cast_unsigned());
            let bytes = u64::from(high >> 1) << 32 | u64::from(low);
            let is_cancelled = high & 1 == 1;
            Status { source: field(2), tag: field(3), error: field(4), is_cancelled, bytes }
        } else {
            let field = |place: usize| statuses.read::<c_int>(index * 6 + place);
            let (is_cancelled, bytes) = (field(3) != 0, statuses.read(index * 3 + 2));
            Status { source: field(0), tag: field(1), error: field(2), is_cancelled, bytes }
        }
    }

    /// Which `int` of an array of Open MPI's statuses is the error of this one.
    #[inline(always)]
    pub(super) fn error_place(index: usize) -> usize {
        index * 6 + 2
    }

    /// The size of `count` items. With none, the type need not be valid.
    #[inline(always)]
    pub(super) fn bytes(&self, count: u64, datatype: Handle) -> u64 {
        if count == 0 {
            return 0;
        }
        let size = if self.is_predefined_in_mpich(datatype) {
            (datatype >> 8 & 0xff) as i64
        } else {
            self.answer(Question::TypeSize, &[datatype])
        };
        count.saturating_mul(size.max(0).cast_unsigned())
    }

    #[cold]
    pub(super) fn failure(&self, code: c_int) -> Failure {
        let class: c_int = self.answer(Question::ErrorClass, &[code as usize]);
        match class.wrapping_add(self.is_mpich.into()) {
            15 => Failure::Truncated,
            IN_STATUS => Failure::InStatus,
            19 => Failure::Pending,
            _ => Failure::Other,
        }
    }

    pub(super) fn topology(&self, communicator: Handle) -> Option<Topology> {
        match (self.answer::<c_int>(Question::Topology, &[communicator]), self.is_mpich) {
            (1, false) | (2, true) => Some(Topology::Cartesian),
            (2, false) | (1, true) => Some(Topology::Graph),
            (3, _) => Some(Topology::Distributed),
            _ => None,
        }
    }

    /// Asks a question whose last argument is the place of the answer.
    #[inline(always)]
    pub(super) fn answer<T: Default>(&self, question: Question, arguments: &[usize]) -> T {
        let mut answer = T::default();
        let place = (&raw mut answer).expose_provenance();
        self.ask(question, std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(place)));
        answer
    }

    /// The arguments are those of the function, and then any.
    #[inline(always)]
    pub(super) fn ask(&self, question: Question, arguments: [usize; 5]) {
        // SAFETY: each takes at most five integers or pointers, which all travel in registers.
        unsafe { forward::call(self.answerers[question as usize], arguments) };
    }
}

//! The numbers of OTF2 3.0 that the archive uses.

/// The major, minor and bug-fix version.
pub const VERSION: (u8, u8, u8) = (3, 0, 0);
/// In place of a reference to a definition, or of a root.
pub const NONE: u32 = u32::MAX;

macro_rules! numbers {
    ($($(#[$doc:meta])* $group:ident: $type:ty { $($name:ident = $number:expr),* $(,)? })*) => {
        $($(#[$doc])* pub mod $group { $(pub const $name: $type = $number;)* })*
    };
}

numbers! {
    frame: u8 { END_OF_CHUNK = 0, END_OF_FILE = 2, CHUNK = 3, TIME = 5, ATTRIBUTES = 6, LITTLE_ENDIAN = 0x42 }
    event: u8 {
        MEASUREMENT = 11, ENTER = 12, LEAVE = 13,
        SEND = 14, ISEND = 15, ISEND_COMPLETE = 16, IRECV_REQUEST = 17, RECV = 18, IRECV = 19,
        CANCELLED = 21, COLLECTIVE_BEGIN = 22, COLLECTIVE_END = 23, METRIC = 31,
        PUT = 46, GET = 47, ATOMIC = 48, RMA_COMPLETE = 50,
        FORK = 53, JOIN = 54, TEAM_BEGIN = 55, TEAM_END = 56, IO_BEGIN = 75, IO_COMPLETE = 78,
        PROGRAM_BEGIN = 83, PROGRAM_END = 84, COLLECTIVE_REQUEST = 85, COLLECTIVE_COMPLETE = 86,
    }
    definition: u8 {
        CLOCK = 5, PARADIGM = 6, IO_PARADIGM = 8, STRING = 10, ATTRIBUTE = 11, NODE = 12,
        LOCATION_GROUP = 13, LOCATION = 14, REGION = 15, GROUP = 18,
        METRIC_MEMBER = 19, METRIC_CLASS = 20, METRIC_INSTANCE = 21, COMM = 22, WINDOW = 24,
        METRIC_RECORDER = 25, NODE_DOMAIN = 27, FILE = 38, IO_HANDLE = 40, IO_HANDLE_STATE = 41,
    }
    value_type: u8 { UNSIGNED = 4, SIGNED = 8, DOUBLE = 10, STRING = 11 }
    measurement: u8 { ON = 1, OFF = 2 }
    paradigm: u8 {
        USER = 1, COMPILER = 2, OPENMP = 3, MPI = 4, MEASUREMENT = 6, PTHREAD = 7, OPENCL = 19, NONE = 22,
        HIP = 23, KOKKOS = 24,
    }
    paradigm_class: u8 { PROCESS = 0, FORK_JOIN = 1, CREATE_WAIT = 2, ACCELERATOR = 3 }
    role: u8 {
        FUNCTION = 1, WRAPPER = 2, LOOP = 3, CODE = 4, PARALLEL = 5, SECTIONS = 6, WORKSHARE = 8,
        SINGLE = 9, MASTER = 11, CRITICAL = 12, CRITICAL_BLOCK = 13, ATOMIC = 14, BARRIER = 15,
        ORDERED = 18, ORDERED_BLOCK = 19, TASK = 20, TASK_WAIT = 22,
        ONE_TO_ALL = 23, ALL_TO_ONE = 24, ALL_TO_ALL = 25, OTHER_COLLECTIVE = 26,
        FILE_IO = 27, POINT_TO_POINT = 28, RMA = 29, DATA_TRANSFER = 30, ARTIFICIAL = 31,
        THREAD_CREATE = 32, THREAD_WAIT = 33, ALLOCATE = 35, DEALLOCATE = 36, REALLOCATE = 37,
        FILE_METADATA = 38,
    }
    domain: u8 { MACHINE = 0, SHARED_MEMORY = 1 }
    location_group: u8 { PROCESS = 1, ACCELERATOR = 2 }
    location: u8 { THREAD = 1, ACCELERATOR_STREAM = 2 }
    group: u8 { COMM_LOCATIONS = 4, COMM_GROUP = 5, COMM_SELF = 6 }
    collective: u8 {
        BARRIER = 0, BROADCAST = 1, GATHER = 2, GATHERV = 3, SCATTER = 4, SCATTERV = 5,
        ALLGATHER = 6, ALLGATHERV = 7, ALLTOALL = 8, ALLTOALLV = 9, ALLTOALLW = 10, ALLREDUCE = 11,
        REDUCE = 12, REDUCE_SCATTER = 13, SCAN = 14, EXSCAN = 15, REDUCE_SCATTER_BLOCK = 16,
    }
    atomic: u8 { ACCUMULATE = 0, FETCH_AND_ACCUMULATE = 7 }
    io: u8 { READ = 0, WRITE = 1, READ_AND_WRITE = 2, PARALLEL_CLASS = 1 }
    io_flag: u32 { PRE_CREATED = 1, COLLECTIVE_OPERATION = 2 }
    metric: u8 {
        OTHER_TYPE = 0, DECIMAL = 1, SINCE_THE_START = 0, AT_THIS_POINT = 0x11,
        SYNCHRONOUS = 1, ASYNCHRONOUS = 2, ABSTRACT = 1, OF_A_CPU = 2, OF_A_GPU = 3, GROUP_SCOPE = 1,
    }
    marker: u8 { DEFINITION = 5, MARKER = 6, GLOBAL = 0, OF_A_LOCATION = 1, OF_A_GROUP = 2 }
    severity: u8 { NONE = 0, LOW = 1, MEDIUM = 2, HIGH = 3 }
}

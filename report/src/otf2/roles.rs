//! The paradigm and the role of each region, by which tools colour it and look for waiting.

use rocprof_sys_recording::records::SiteKind;

use super::schema::{paradigm, role};

/// Words of the names of MPI's functions, in lower case and without `mpi_`, the `i` of a non-blocking
/// one or `_init`. The first that a name starts with counts.
const MPI: &[(u8, &str)] = &[
    (role::FUNCTION, "reduce_local get_address get_count get_elements"),
    (role::BARRIER, "barrier"),
    (role::ALL_TO_ALL, "allgather alltoall allreduce reduce_scatter"),
    (role::ONE_TO_ALL, "bcast scatter"),
    (role::ALL_TO_ONE, "gather reduce"),
    (role::OTHER_COLLECTIVE, "scan exscan neighbor_"),
    (role::POINT_TO_POINT, "send bsend ssend rsend psend recv mrecv precv probe mprobe"),
    (role::ATOMIC, "accumulate raccumulate get_accumulate rget_accumulate fetch_and compare_and"),
    (role::RMA, "put rput get rget"),
    (role::FILE_IO, "file_read file_write file_iread file_iwrite file_sync"),
    (role::FILE_METADATA, "file_"),
    (role::ALLOCATE, "alloc_mem"),
    (role::DEALLOCATE, "free_mem"),
];

/// What follows `omp `. A team shares its implicit tasks, so those are OTF2's parallel regions.
const OPENMP: &[(u8, &[&str])] = &[
    (role::PARALLEL, &["implicit task"]),
    (role::LOOP, &["loop", "distribute", "taskloop"]),
    (role::SECTIONS, &["sections"]),
    (role::SINGLE, &["single"]),
    (role::WORKSHARE, &["workshare", "scope"]),
    (role::MASTER, &["masked"]),
    (role::BARRIER, &["barrier"]),
    (role::TASK_WAIT, &["taskwait", "taskgroup"]),
    (role::TASK, &["task"]),
    (role::CRITICAL, &["critical wait"]),
    (role::CRITICAL_BLOCK, &["critical"]),
    (role::ORDERED, &["ordered wait"]),
    (role::ORDERED_BLOCK, &["ordered"]),
    (role::ALLOCATE, &["target allocate"]),
    (role::DEALLOCATE, &["target free"]),
    (role::DATA_TRANSFER, &["target copy"]),
];

pub fn paradigm_and_role(kind: SiteKind, category: &str, name: &str) -> (u8, u8) {
    match (kind, category) {
        (SiteKind::Function, _) => (paradigm::COMPILER, role::FUNCTION),
        (SiteKind::Loop, _) => (paradigm::COMPILER, role::LOOP),
        (SiteKind::Wrapped, "mpi") => (paradigm::MPI, of_mpi(name)),
        (SiteKind::Wrapped, "ompt") => (paradigm::OPENMP, of_openmp(name)),
        (SiteKind::Wrapped, "kokkos") if name.ends_with("[deep_copy]") => {
            (paradigm::KOKKOS, role::DATA_TRANSFER)
        }
        (SiteKind::Wrapped, "kokkos") => (paradigm::KOKKOS, role::FUNCTION),
        (SiteKind::Wrapped, "pthread") => (paradigm::PTHREAD, of_function(name)),
        (SiteKind::Wrapped, _) => (paradigm_of_library(category), of_function(name)),
        (_, "kokkos") => (paradigm::KOKKOS, role::CODE),
        _ => (paradigm::USER, role::CODE),
    }
}

/// That of a device's library, for its calls and for what they launch.
pub fn paradigm_of_library(category: &str) -> u8 {
    match category.split('_').next() {
        _ if category == "rocm_marker_api" => paradigm::USER,
        Some("rocm") => paradigm::HIP,
        Some("opencl") => paradigm::OPENCL,
        _ => paradigm::NONE,
    }
}

fn of_mpi(name: &str) -> u8 {
    let name = name.to_ascii_lowercase();
    let name = name.trim_start_matches("mpi_");
    let name = name.strip_prefix('i').unwrap_or(name);
    let found = MPI.iter().find(|(_, words)| words.split(' ').any(|word| name.starts_with(word)));
    found.map_or(role::FUNCTION, |&(role, _)| role)
}

fn of_openmp(name: &str) -> u8 {
    let name = name.trim_start_matches("omp ");
    let found = OPENMP.iter().find(|(_, words)| words.iter().any(|word| name.starts_with(word)));
    found.map_or(role::WRAPPER, |&(role, _)| role)
}

fn of_function(name: &str) -> u8 {
    match name {
        "pthread_create" | "thrd_create" => role::THREAD_CREATE,
        "pthread_barrier_wait" => role::BARRIER,
        "numa_realloc" => role::REALLOCATE,
        "numa_free" => role::DEALLOCATE,
        _ if name.contains("join") => role::THREAD_WAIT,
        _ if name.starts_with("numa_alloc") => role::ALLOCATE,
        _ => role::WRAPPER,
    }
}

/// Whether a function of MPI waits for the thread's one-sided accesses to be complete.
pub fn completes_accesses(name: &str) -> bool {
    let ending = name.strip_prefix("MPI_Win_").unwrap_or_default();
    ["fence", "complete", "unlock", "flush", "free"].iter().any(|word| ending.starts_with(word))
}

/// Whether all who have opened a file make this call together.
pub fn is_collective_io(name: &str) -> bool {
    name.starts_with("MPI_File_") && (name.contains("_all") || name.contains("_ordered"))
}

//! The one list of the functions that are wrapped.
//!
//! Any of them may have a twin for large counts, such as `MPI_Send_c`. A library has only some of the
//! names that follow from this list, and only those are hooked.

use super::invocation::Invocation;
use super::{
    collectives, communicators, completion, files, lifetime, one_sided, point_to_point, requests,
};

/// It calls the original once, and records the facts.
type Wrapper = fn(&mut Invocation);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Blocking,
    /// Starts an operation, and returns a request.
    Immediate,
    /// Returns a request, for `MPI_Start` to start the operation with.
    Persistent,
    /// Is only counted and timed, unless it finds something.
    Poll,
}

#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub(super) wrapper: Wrapper,
    pub(super) form: Form,
    pub(super) has_large_counts: bool,
}

/// Functions that come in three forms, as `MPI_Send`, `MPI_Isend` and `MPI_Send_init` do.
const FAMILIES: &[(&str, Wrapper)] = &[
    ("Send Bsend Ssend Rsend", point_to_point::send),
    ("Recv", point_to_point::receive),
    ("Barrier", collectives::barrier),
    ("Bcast", collectives::broadcast),
    ("Gather", collectives::gather),
    ("Gatherv", collectives::gatherv),
    ("Scatter", collectives::scatter),
    ("Scatterv", collectives::scatterv),
    ("Allgather", collectives::allgather),
    ("Allgatherv", collectives::allgatherv),
    ("Alltoall", collectives::alltoall),
    ("Alltoallv", collectives::alltoallv),
    ("Alltoallw", collectives::alltoallw),
    ("Reduce", collectives::reduce),
    ("Allreduce", collectives::allreduce),
    ("Reduce_scatter", collectives::reduce_scatter),
    ("Reduce_scatter_block", collectives::reduce_scatter_block),
    ("Scan", collectives::scan),
    ("Exscan", collectives::exscan),
    ("Neighbor_allgather", collectives::neighbour_allgather),
    ("Neighbor_allgatherv", collectives::neighbour_allgatherv),
    ("Neighbor_alltoall", collectives::neighbour_alltoall),
    ("Neighbor_alltoallv", collectives::neighbour_alltoallv),
    ("Neighbor_alltoallw", collectives::neighbour_alltoallw),
];

/// The numbers are places of arguments; each wrapper says of which.
const BLOCKING: &[(&str, Wrapper)] = &[
    ("Init Init_thread", lifetime::init),
    ("Session_init", lifetime::init_session),
    ("Abort", lifetime::abort),
    ("Sendrecv", point_to_point::exchange),
    ("Sendrecv_replace", point_to_point::exchange_in_place),
    ("Mprobe", point_to_point::match_probe),
    ("Mrecv", point_to_point::receive_matched),
    ("Start", requests::start),
    ("Startall", requests::start_all),
    ("Cancel", requests::cancel),
    ("Request_free", requests::free),
    ("Wait", completion::wait),
    ("Waitall", completion::wait_all),
    ("Waitany", completion::wait_any),
    ("Waitsome", completion::some),
    ("Comm_dup", communicators::duplicate::<1>),
    ("Comm_dup_with_info", communicators::duplicate::<2>),
    ("Comm_create Cart_sub Intercomm_merge", communicators::derive::<2>),
    ("Comm_split", communicators::derive::<3>),
    ("Comm_split_type", communicators::derive::<4>),
    ("Cart_create Graph_create", communicators::derive::<5>),
    ("Dist_graph_create", communicators::derive::<8>),
    ("Dist_graph_create_adjacent", communicators::derive::<9>),
    ("Comm_create_group", communicators::assemble::<3>),
    ("Comm_create_from_group Comm_accept Comm_connect", communicators::assemble::<4>),
    ("Intercomm_create", communicators::assemble::<5>),
    ("Comm_spawn", communicators::assemble::<6>),
    ("Comm_spawn_multiple Intercomm_create_from_groups", communicators::assemble::<7>),
    ("Comm_join", communicators::assemble::<1>),
    ("Comm_set_name", communicators::set_name),
    ("Comm_free Comm_disconnect", communicators::free),
    ("Win_create", one_sided::create::<4, 5>),
    ("Win_allocate Win_allocate_shared", one_sided::create::<3, 5>),
    ("Win_create_dynamic", one_sided::create::<1, 2>),
    ("Win_free", one_sided::free),
    ("Put Rput", one_sided::put),
    ("Get Rget", one_sided::get),
    ("Accumulate Raccumulate", one_sided::accumulate),
    ("Get_accumulate Rget_accumulate", one_sided::get_accumulate),
    ("Fetch_and_op", one_sided::fetch_one::<2>),
    ("Compare_and_swap", one_sided::fetch_one::<3>),
    ("File_open", files::open),
    ("File_close", files::close),
    ("File_read File_read_all File_read_shared File_read_ordered", files::read::<4>),
    ("File_read_at File_read_at_all", files::read::<5>),
    ("File_read_all_end File_read_at_all_end File_read_ordered_end", files::read::<2>),
    ("File_write File_write_all File_write_shared File_write_ordered", files::write::<4>),
    ("File_write_at File_write_at_all", files::write::<5>),
    ("File_write_all_end File_write_at_all_end File_write_ordered_end", files::write::<2>),
];

const IMMEDIATE: &[(&str, Wrapper)] = &[
    ("Isendrecv", point_to_point::exchange),
    ("Isendrecv_replace", point_to_point::exchange_in_place),
    ("Imrecv", point_to_point::receive_matched),
    ("Comm_idup", communicators::duplicate::<1>),
    ("Comm_idup_with_info", communicators::duplicate::<2>),
    ("File_iread File_iread_all File_iread_shared", files::read::<4>),
    ("File_iread_at File_iread_at_all", files::read::<5>),
    ("File_iwrite File_iwrite_all File_iwrite_shared", files::write::<4>),
    ("File_iwrite_at File_iwrite_at_all", files::write::<5>),
];

const POLLS: &[(&str, Wrapper)] = &[
    ("Test", completion::test),
    ("Testall", completion::test_all),
    ("Testany", completion::test_any),
    ("Testsome", completion::some),
    ("Improbe", point_to_point::poll_match),
    ("Iprobe", poll::<3>),
    ("Parrived", poll::<2>),
    ("Request_get_status Win_test", poll::<1>),
];

/// Functions that take time, and have no facts.
const PLAIN: &[(&str, Wrapper)] = &[
    ("Finalize Session_finalize Probe Buffer_detach Alloc_mem Free_mem", plain),
    ("Pack Unpack Pack_external Unpack_external Reduce_local Type_commit", plain),
    ("Psend_init Precv_init Pready Pready_range Pready_list Comm_set_info", plain),
    ("Win_fence Win_start Win_complete Win_post Win_wait Win_attach Win_detach", plain),
    ("Win_lock Win_unlock Win_lock_all Win_unlock_all", plain),
    ("Win_flush Win_flush_all Win_flush_local Win_flush_local_all", plain),
    ("File_delete File_sync File_set_view File_set_size File_get_size File_preallocate", plain),
    ("File_set_info File_set_atomicity File_seek File_seek_shared File_get_position_shared", plain),
    ("File_read_all_begin File_read_at_all_begin File_read_ordered_begin", plain),
    ("File_write_all_begin File_write_at_all_begin File_write_ordered_begin", plain),
];

fn plain(call: &mut Invocation) {
    call.pass_on();
}

/// One that says in the argument at `FLAG` whether it found anything.
fn poll<const FLAG: usize>(call: &mut Invocation) {
    if call.succeeds() && call.int_behind(FLAG) != 0 {
        call.found();
    }
}

/// Every name, from its `MPI_` on.
pub(super) fn all() -> impl Iterator<Item = (String, Signature)> {
    type Spelling = fn(&str) -> String;
    let as_listed: Spelling = |name| format!("MPI_{name}");
    let lists: [(_, _, Spelling); _] = [
        (FAMILIES, Form::Blocking, as_listed),
        (FAMILIES, Form::Immediate, |name| format!("MPI_I{}", name.to_ascii_lowercase())),
        (FAMILIES, Form::Persistent, |name| format!("MPI_{name}_init")),
        (BLOCKING, Form::Blocking, as_listed),
        (IMMEDIATE, Form::Immediate, as_listed),
        (POLLS, Form::Poll, as_listed),
        (PLAIN, Form::Blocking, as_listed),
    ];
    lists.into_iter().flat_map(|(list, form, spell)| {
        list.iter().flat_map(move |&(names, wrapper)| {
            names.split(' ').map(spell).flat_map(move |name| {
                let signature = |has_large_counts| Signature { wrapper, form, has_large_counts };
                [(format!("{name}_c"), signature(true)), (name, signature(false))]
            })
        })
    })
}

//! Every call has exactly the facts that the comments of its program say.

use rocprof_sys_harness::{Mpi, Scratch};

use crate::transcript::assert_as_commented;

fn check(mpi: Mpi, source: &str, flags: &str, ranks: u32) -> Scratch {
    println!("{source} {flags} under {mpi:?}");
    let scratch = Scratch::new();
    mpi.record(&scratch, source, flags, ranks);
    assert_as_commented(&scratch, source, ranks as usize);
    scratch
}

fn check_both(source: &str, flags: &str, ranks: u32) {
    Mpi::BOTH.into_iter().for_each(|mpi| drop(check(mpi, source, flags, ranks)));
}

#[test]
fn messages() {
    check_both("mpi/messages.c", "", 2);
}

#[test]
fn collectives_on_communicators_of_all_kinds() {
    // Without `-pie`, the executable has its own copies of Open MPI's predefined handles.
    check_both("mpi/collectives.c", "-fno-pie -no-pie", 3);
}

#[test]
fn windows_and_files() {
    check_both("mpi/windows_and_files.c", "", 2);
}

#[test]
fn romio_as_a_plugin_of_open_mpi_adds_no_calls() {
    let (scratch, source) = (Scratch::new(), "mpi/windows_and_files.c");
    Mpi::Open.compile(&scratch, source, "", "app");
    Mpi::Open.profiler(&scratch, 2).env("OMPI_MCA_io", "romio321").words("-- ./app").succeed();
    assert_as_commented(&scratch, source, 2);
}

#[test]
fn large_counts_and_other_calls_of_mpi_4() {
    check(Mpi::Mpich, "mpi/version_4.c", "", 2);
}

#[test]
fn a_session_without_the_world() {
    check(Mpi::Mpich, "mpi/session.c", "", 2);
}

#[test]
fn fortran_with_the_header() {
    check_both("mpi/bindings.F90", "-DHEADER -fallow-argument-mismatch -w", 2);
}

#[test]
fn fortran_with_the_module() {
    check_both("mpi/bindings.F90", "-DMODULE", 2);
}

#[test]
fn fortran_2008() {
    check_both("mpi/bindings.F90", "", 2);
}

#[test]
fn errors_callbacks_and_exceptions() {
    check_both("mpi/errors.cpp", "", 2);
}

#[test]
fn a_callback_in_fortran() {
    check_both("mpi/callback.f90", "", 1);
}

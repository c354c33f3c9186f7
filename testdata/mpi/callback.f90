! A callback that calls MPI from inside MPI. A comment that starts with ranks is a call that they record.
subroutine on_free(communicator, key, attribute, state, e)
  use mpi
  integer :: communicator, key, e
  integer(MPI_ADDRESS_KIND) :: attribute, state
  call MPI_Barrier(MPI_COMM_WORLD, e)
end subroutine

program callback
  use mpi
  external on_free
  integer :: key, e
  integer(MPI_ADDRESS_KIND) :: nothing = 0
  call MPI_Init(e) !0 Init
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, key, nothing, e)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, nothing, e)
  call MPI_Finalize(e) !0 Finalize
  !0 Barrier Barrier 0/0 c0
end program

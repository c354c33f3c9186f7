! The same calls through mpif.h (-DHEADER), "use mpi" (-DMODULE) or "use mpi_f08", on two ranks.
! A comment that starts with ranks is a call that they record.
#if defined(HEADER) || defined(MODULE)
#define HANDLE(kind) integer
#else
#define HANDLE(kind) type(kind)
#endif
program bindings
#if defined(MODULE)
  use mpi
#elif !defined(HEADER)
  use mpi_f08
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: flipped
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Win) :: window
  HANDLE(MPI_File) :: file
  integer :: rank, level, which, e
  integer(MPI_ADDRESS_KIND) :: room = 64, offset = 0
  double precision, asynchronous :: given(8) = 1, taken(8), exposed(8)
  logical :: flag

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, e) !01 Init_thread
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, flipped, e) !01 Comm_split Create 0/0 c0
  call MPI_Comm_set_name(flipped, 'flipped  ', e)           !01 Comm_set_name

  if (rank == 0) then
    call MPI_Send(given, 3, MPI_DOUBLE_PRECISION, 0, 7, flipped, e) !0 Send 24 to 0 tag 7 c2
  else
    flag = .false.
    do while (.not. flag)
      call MPI_Iprobe(1, 7, flipped, flag, MPI_STATUS_IGNORE, e) !1 Iprobe
    end do
    call MPI_Recv(taken, 8, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, flipped, MPI_STATUS_IGNORE, e)
    !1 Recv 24 from 1 tag 7 c2
  end if

  call MPI_Irecv(taken, 8, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_SELF, requests(1), e) !01 Irecv posts A
  call MPI_Send_init(given, 2, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_SELF, requests(2), e) !01 Send_init
  call MPI_Start(requests(2), e)                        !01 Start 16 to 0 tag 1 c1 B
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e) !01 Waitall 16 from 0 tag 1 c1 A, ends B
  call MPI_Request_free(requests(2), e)                 !01 Request_free
  call MPI_Iallreduce(given, taken, 2, MPI_DOUBLE_PRECISION, MPI_SUM, flipped, requests(2), e)
  !01 Iallreduce Allreduce 16/16 c2 A
  flag = .false.
  do while (.not. flag)
    call MPI_Testany(2, requests, which, flag, MPI_STATUS_IGNORE, e) !01 Testany ends A
  end do
  if (taken(2) /= 2) error stop

  call MPI_Allgather(MPI_IN_PLACE, 9, MPI_DATATYPE_NULL, taken, 1, MPI_DOUBLE_PRECISION, flipped, e)
  !01 Allgather Allgather 8/16 c2
  call MPI_Alltoallv(given, [1, 1], [0, 1], MPI_DOUBLE_PRECISION, taken, [1, 1], [0, 1], MPI_DOUBLE_PRECISION, flipped, e)
  !01 Alltoallv Alltoallv 16/16 c2

  call MPI_Win_create(exposed, room, 8, MPI_INFO_NULL, flipped, window, e) !01 Win_create Create 0/0 c2
  call MPI_Win_fence(0, window, e)                                         !01 Win_fence
  call MPI_Get(taken, 4, MPI_DOUBLE_PRECISION, 1, offset, 4, MPI_DOUBLE_PRECISION, window, e)
  !01 Get Get 32 at 1 c2
  call MPI_Win_fence(0, window, e) !01 Win_fence
  call MPI_Win_free(window, e)     !01 Win_free Free 0/0 c2

  call MPI_File_open(flipped, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e)
  !01 File_open Create 0/0 c2
  call MPI_File_write(file, given, 5, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, e) !01 File_write writes 40
  call MPI_File_close(file, e)   !01 File_close Free 0/0 c2
  call MPI_Comm_free(flipped, e) !01 Comm_free Free 0/0 c2
  call MPI_Finalize(e)           !01 Finalize
end program
!01 c2 of c0: [1, 0] flipped

! Heat flows along a rod that the ranks share, for 20 steps, with two OpenMP threads on each rank.
module rod
  use mpi_f08
  implicit none
  integer, parameter :: cells = 1000
  double precision :: heat(0:cells + 1) = 0
contains
  subroutine exchange(left, right)
    integer, intent(in) :: left, right
    call MPI_Sendrecv(heat(1), 1, MPI_DOUBLE_PRECISION, left, 0, heat(cells + 1), 1, MPI_DOUBLE_PRECISION, &
                      right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(heat(cells), 1, MPI_DOUBLE_PRECISION, right, 1, heat(0), 1, MPI_DOUBLE_PRECISION, &
                      left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine relax()
    double precision :: next(cells)
    integer :: i
    !$omp parallel do num_threads(2)
    do i = 1, cells
      next(i) = (heat(i - 1) + 2 * heat(i) + heat(i + 1)) / 4
    end do
    heat(1:cells) = next
  end subroutine
end module

program hybrid
  use rod
  implicit none
  integer :: level, rank, ranks, step
  double precision :: total
  call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (rank == 0) heat(1) = 1024
  do step = 1, 20
    call exchange(modulo(rank - 1, ranks), modulo(rank + 1, ranks))
    call relax()
  end do
  call MPI_Reduce(sum(heat(1:cells)), total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f0.3)', 'heat ', total
  call MPI_Finalize()
end program

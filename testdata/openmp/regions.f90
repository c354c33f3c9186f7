! Regions, barriers and a lock in Fortran. A comment names each line that matters.
program regions
    use omp_lib
    implicit none
    integer :: i, step, total
    integer(omp_lock_kind) :: lock

    total = 0
    call omp_init_lock(lock)
    do step = 1, 4
        !$omp parallel num_threads(3) ! team
        !$omp do schedule(dynamic) ! loop
        do i = 1, 10 ! loop
            call omp_set_lock(lock) ! set
            total = total + i ! loop
            call omp_unset_lock(lock) ! unset
        end do ! loop
        !$omp barrier ! barrier
        !$omp critical ! critical
        total = total + 1 ! critical
        !$omp end critical
        !$omp end parallel
    end do
    print '(i0)', total
end program

// Each rank passes ten numbers to the next, and all add up what they got. Also builds as a plugin.
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) int pass(int rank, int size, int number) {
    MPI_Sendrecv_replace(&number, 1, MPI_INT, (rank + 1) % size, 3, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return number;
}

int ring(void) {
    int is_started, rank, size, sum = 0;
    MPI_Initialized(&is_started);
    if (!is_started) MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int number = 1; number <= 10; number++) sum += pass(rank, size, number);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("sum %d\n", sum);
    return MPI_Finalize();
}

int main(void) { return ring(); }

// Another tool on MPI's profiling interface. It counts exchanges, and has traffic of its own.
#include <mpi.h>
#include <stdio.h>

static int exchanges;

int MPI_Sendrecv_replace(void *buffer, int count, MPI_Datatype type, int to, int tag, int from,
                         int wanted_tag, MPI_Comm communicator, MPI_Status *status) {
    exchanges++;
    return PMPI_Sendrecv_replace(buffer, count, type, to, tag, from, wanted_tag, communicator, status);
}

int MPI_Finalize(void) {
    int rank, total;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(&exchanges, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("the tool saw %d\n", total);
    return PMPI_Finalize();
}

// One rank polls 100,000 times in vain with each of two functions, and then with success.
#include <assert.h>
#include <mpi.h>

int main(void) {
    int flag;
    MPI_Request request;
    MPI_Init(0, 0);
    MPI_Irecv(0, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 100000; i++) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 2, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Ssend(0, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    assert(flag);
    return MPI_Finalize();
}

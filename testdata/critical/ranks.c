// An imbalance that moves from rank to rank. Then a message goes round, and is waited for in three ways.
#include <mpi.h>

#include "known.h"

enum { RANKS = 3 };

ON_PATH(heavy_on_0)
ON_PATH(heavy_on_1)
ON_PATH(heavy_on_2)
OFF_PATH(light)
ON_PATH(before_receive)
ON_PATH(before_wait)
ON_PATH(before_polls)
OFF_PATH(beside)
ON_PATH(write_result)

__attribute__((noinline)) void poll_until_done(MPI_Request *request) {
    for (int is_done = 0; !is_done;) MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
}

int main(int count, char **words) {
    void (*const heavy[RANKS])(int, int) = {heavy_on_0, heavy_on_1, heavy_on_2};
    int rank, sum = 0, before = RANKS * (RANKS - 1);
    MPI_Request request;
    set_up_arrivals();
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < RANKS; step++) {
        if (rank == (step + 1) % RANKS) heavy[rank]((step + 1) * (RANKS - 1), 30 + 10 * rank);
        else light(0, 10);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }

    if (rank == 0) {
        before_receive(before + 2, 30);
        MPI_Send(&sum, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Irecv(&sum, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &request);
        beside(0, 10), poll_until_done(&request);
        write_result(before + 5, 30);
    } else if (rank == 1) {
        beside(0, 10), MPI_Recv(&sum, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        before_wait(0, 30);
        MPI_Send(&sum, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
        beside(before + 3, 10);
    } else {
        MPI_Irecv(&sum, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        beside(0, 10), MPI_Wait(&request, MPI_STATUS_IGNORE);
        before_polls(before + 4, 30);
        MPI_Send(&sum, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        beside(0, 10);
    }
    MPI_Finalize();
}

// The source of the recordings in job/: two ranks.
#include <mpi.h>
#include <unistd.h>

__attribute__((noipa)) static void work(int rank) { usleep(rank ? 1000 : 20000); }

int main(int count, char **words) {
    int rank, data[100] = {0}, sum;
    MPI_Request request;
    MPI_Comm reversed;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int i = 0; i < 5; i++) {
        work(rank);
        if (rank == 0) MPI_Send(data, 100, MPI_INT, 1, 7, MPI_COMM_WORLD);
        else MPI_Recv(data, 100, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 3; i++) {
        if (rank == 1) MPI_Isend(data, 20, MPI_INT, 1, 8, reversed, &request);
        else MPI_Irecv(data, 20, MPI_INT, 0, 8, reversed, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}

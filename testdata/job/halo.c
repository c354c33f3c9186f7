/* Each of 20 steps has three messages from every rank: to the right, to the left through a
 * communicator in reverse order and a wildcard, and to the right again with requests that are
 * completed out of order. Each message has a size of its own. With an argument, the last rank is
 * killed after the steps. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

enum { STEPS = 20, ROOM = 4096 };
static char out[ROOM], in[2][ROOM];

int main(int argc, char **argv) {
    int rank, size;
    MPI_Comm reversed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    int right = (rank + 1) % size, left = (rank + size - 1) % size, bytes = 1 + 3 * STEPS * rank;
    for (int step = 0; step < STEPS; step++) {
        MPI_Request first, second, third;
        MPI_Irecv(in[0], ROOM, MPI_CHAR, left, 1, MPI_COMM_WORLD, &first);
        MPI_Irecv(in[1], ROOM, MPI_CHAR, left, MPI_ANY_TAG, MPI_COMM_WORLD, &second);
        MPI_Send(out, bytes++, MPI_CHAR, right, 1, MPI_COMM_WORLD);
        MPI_Send(out, bytes++, MPI_CHAR, right, 1, MPI_COMM_WORLD);
        MPI_Wait(&second, MPI_STATUS_IGNORE);
        MPI_Wait(&first, MPI_STATUS_IGNORE);
        MPI_Isend(out, bytes++, MPI_CHAR, size - 1 - left, 1, reversed, &third);
        MPI_Recv(in[0], ROOM, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
        MPI_Wait(&third, MPI_STATUS_IGNORE);
        usleep(2000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && rank == size - 1) raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}

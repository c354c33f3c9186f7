// Each rank sends numbered messages to the next, and polls for one more. It prints its calls of MPI_Test.
// Arguments: the messages, the empty polls, and whether to be killed after them.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size, in[64], out[64];
static long tests;

__attribute__((noinline)) void exchange(int tag) {
    MPI_Sendrecv(out, 1 + rank, MPI_INT, (rank + 1) % size, tag, in, 64, MPI_INT, MPI_ANY_SOURCE, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) int has_come(MPI_Request *request) {
    int flag;
    MPI_Test(request, &flag, MPI_STATUS_IGNORE);
    tests++;
    return flag;
}

int main(int argc, char **argv) {
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int tag = 0, count = atoi(argv[1]); tag < count; tag++) exchange(tag);
    MPI_Irecv(in, 64, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    for (int count = atoi(argv[2]); count > 0; count--) has_come(&request);
    if (argc > 3) raise(SIGKILL);
    MPI_Send(out, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    while (!has_come(&request)) {}
    printf("%ld\n", tests);
    return MPI_Finalize();
}

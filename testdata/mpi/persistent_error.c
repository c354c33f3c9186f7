// A persistent receive that is too short, in a wait that asks for no statuses. Rank 0 tells what it sees.
#include <mpi.h>
#include <stdio.h>

static MPI_Comm copy;

static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

static void tell(MPI_Comm *communicator, int *code, ...) {
    printf("handler: own %d, class %d\n", *communicator == copy, class_of(*code));
}

int main(void) {
    int rank, numbers[4] = {0};
    MPI_Request requests[2];
    MPI_Errhandler handler;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(tell, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    if (rank == 0) {
        MPI_Recv_init(numbers, 1, MPI_INT, 1, 0, copy, requests);
        MPI_Recv_init(numbers + 1, 1, MPI_INT, 1, 1, copy, requests + 1);
        MPI_Startall(2, requests);
        // Both messages come before this one.
        MPI_Recv(0, 0, MPI_INT, 1, 2, copy, MPI_STATUS_IGNORE);
        int code = MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        printf("in status %d, freed %d %d\n", class_of(code) == MPI_ERR_IN_STATUS,
               requests[0] == MPI_REQUEST_NULL, requests[1] == MPI_REQUEST_NULL);
    } else {
        for (int tag = 0; tag < 3; tag++) MPI_Send(numbers, (int[]){1, 4, 0}[tag], MPI_INT, 0, tag, copy);
    }
    return MPI_Finalize();
}

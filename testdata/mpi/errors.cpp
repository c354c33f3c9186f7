// Errors and callbacks on two ranks. A comment that starts with ranks is a call that they record.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <cassert>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

static int on_free(MPI_Comm, int, void *, void *) { return MPI_Barrier(WORLD); }

int main() {
    int rank, key, numbers[4] = {};
    MPI_Comm copy;
    MPI_Request request;
    MPI_Errhandler handler;
    MPI_Init(0, 0); //01 Init
    MPI_Comm_rank(WORLD, &rank);

    // A message that does not fit is still received, or later ones would match the wrong sends.
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        MPI_Send(numbers, 4, MPI_INT, 1, 1, WORLD); //0 Send 16 to 1 tag 1 c0
        MPI_Send(numbers, 4, MPI_INT, 1, 2, WORLD); //0 Send 16 to 1 tag 2 c0
    } else {
        assert(MPI_Recv(numbers, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE)); //1 Recv * from 0 tag 1 c0, fails
        MPI_Irecv(numbers, 1, MPI_INT, 0, 2, WORLD, &request);                 //1 Irecv posts A
        assert(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE));                 //1 Waitall * from 0 tag 2 c0 A, fails
    }

    MPI_Comm_dup(WORLD, &copy); //01 Comm_dup Create 0/0 c0
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, 0);
    MPI_Comm_set_attr(copy, key, 0);
    MPI_Comm_free(&copy); //01 Comm_free Free 0/0 c2
                          //01 Barrier Barrier 0/0 c0

    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    try {
        MPI_Send(numbers, 1, MPI_INT, 2, 0, WORLD); //01 Send
        return 1;
    } catch (int) {
    }
    PMPI_Barrier(WORLD);   //01 Barrier Barrier 0/0 c0
    return MPI_Finalize(); //01 Finalize
}
//01 c2 of c0: [0, 1]

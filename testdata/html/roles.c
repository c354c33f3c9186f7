// Rank 0 calls one function, the others another, and none the third.
#include <mpi.h>

void lead(void) { MPI_Barrier(MPI_COMM_WORLD); }
void follow(void) { MPI_Barrier(MPI_COMM_WORLD); }
void give_up(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rank < 0 ? give_up() : rank == 0 ? lead() : follow();
    return MPI_Finalize();
}

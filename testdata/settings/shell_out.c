/* Gives its argument to the shell; with -DMPI, as a rank. */
#include <stdlib.h>
#ifdef MPI
#include <mpi.h>
#endif

int main(int count, char **arguments) {
#ifdef MPI
    MPI_Init(&count, &arguments);
#endif
    int status = system(arguments[count - 1]);
#ifdef MPI
    MPI_Finalize();
#endif
    return status != 0;
}

// With -DLIBRARY, an MPI with a binary interface of its own. Without, a program that uses MPI if it has one.
#include <stdio.h>

#ifdef LIBRARY
int PMPI_Init(void *count, void *arguments) { return 0; }
int PMPI_Barrier(long communicator) { return communicator + 1; }
int MPI_Init(void *, void *) __attribute__((weak, alias("PMPI_Init")));
int MPI_Barrier(long) __attribute__((weak, alias("PMPI_Barrier")));
#else
int MPI_Init(void *, void *) __attribute__((weak));
int MPI_Barrier(long) __attribute__((weak));

int main(void) {
    if (MPI_Init) {
        MPI_Init(0, 0);
        printf("barrier %d\n", MPI_Barrier(41));
    } else {
        puts("serial");
    }
}
#endif

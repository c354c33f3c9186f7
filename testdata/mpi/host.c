// Runs ring.c as a plugin. With -DSTARTS it has started MPI by then; without, it has no MPI itself.
#include <dlfcn.h>
#ifdef STARTS
#include <mpi.h>
#endif

int main(void) {
#ifdef STARTS
    MPI_Init(0, 0);
#endif
    int (*ring)(void) = dlsym(dlopen("./libring.so", RTLD_LAZY), "ring");
    return ring();
}

// A library whose constructor starts OpenMP, and a program that links it or opens it.
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY
__attribute__((constructor)) static void start(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) // constructor
#pragma omp atomic
    threads++;
    printf("%d threads\n", threads);
}
#else
int main(int count, char **arguments) { return count > 1 && !dlopen(arguments[1], RTLD_LAZY); }
#endif

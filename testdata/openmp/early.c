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
int main(int count, char **arguments) {
    for (int i = 1; i < count; i++)
        if (!dlopen(arguments[i], RTLD_LAZY)) return 1;
    return 0;
}
#endif

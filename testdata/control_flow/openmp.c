// Outlined OpenMP regions run on a pool of threads that outlives main.
//@ build: {gcc,clang} -O2
//@ flags: -fopenmp -fno-optimize-sibling-calls
//@ env: OMP_WAIT_POLICY=passive
//@ calls: main > sum_squares = 3
//@ calls: square = 3000
//@ stdout: ^332833500$
#include "../program.h"
#include <stdio.h>

CALLED long square(long n) { return OPAQUE(n) * n; }

CALLED long sum_squares(long count) {
    long total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(4)
    for (long n = 0; n < count; n++) total += square(n);
    return total;
}

int main(void) {
    for (int i = 0; i < 3; i++) printf("%ld\n", sum_squares(1000));
}

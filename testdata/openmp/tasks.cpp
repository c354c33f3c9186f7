// Tasks of each kind. A comment names each line that matters.
#include "../program.h"
#include <cstdio>
#include <stdexcept>

static long total;

CALLED void add(long amount) { __atomic_fetch_add(&total, OPAQUE(amount), __ATOMIC_RELAXED); }

CALLED long fibonacci(int n) {
    if (n < 2) return n;
    long first, second;
#pragma omp task shared(first) // tied
    first = fibonacci(n - 1);
#pragma omp task shared(second) untied // untied
    second = fibonacci(n - 2);
#pragma omp taskwait // wait
    return first + second;
}

CALLED void fail() { throw std::runtime_error("caught in its task"); }

CALLED void others() {
#pragma omp taskloop num_tasks(5) // taskloop
    for (int i = 0; i < 20; i++) add(i);
    long none = OPAQUE(0L);
#pragma omp taskloop nogroup // empty
    for (long i = 0; i < none; i++) add(i);
#pragma omp task if (0) // undeferred
    try {
        fail();
    } catch (const std::exception &) {
        add(1);
    }
    for (int i = 0; i < 50; i++) {
#pragma omp task untied // yielding
        for (int turn = 0; turn < 3; turn++) {
            add(1);
#pragma omp taskyield
        }
    }
}

int main() {
#pragma omp parallel num_threads(3) // team
#pragma omp single // single
    {
        add(fibonacci(12));
        others();
    }
    std::printf("%ld\n", total);
}

// The path goes through the thread that is last at each barrier, and then along a chain of tasks.
#include <omp.h>

#include "known.h"

enum { THREADS = 3 };

ON_PATH(heavy_share)
OFF_PATH(light_share)
ON_PATH(produce)
ON_PATH(consume)
OFF_PATH(side_task)
OFF_PATH(after_spawning)
ON_PATH(after_taskwait)

int main(void) {
    set_up_arrivals();
    #pragma omp parallel num_threads(THREADS)
    for (int step = 0; step < THREADS; step++) {
        if (omp_get_thread_num() == (step + 1) % THREADS) heavy_share((step + 1) * (THREADS - 1), 30);
        else light_share(0, 10);
        #pragma omp barrier
    }

    int before = *arrivals, item = 0;
    #pragma omp parallel num_threads(THREADS)
    if (omp_get_thread_num() == 0) {
        #pragma omp task depend(out: item) shared(item)
        arrive(), produce(before + THREADS + 2, 30), item++;
        #pragma omp task depend(in: item) shared(item)
        consume(0, 30 * item);
        #pragma omp task
        side_task(0, 10);
        // It goes on until the first task has begun and the last has ended, so others run both.
        after_spawning(before + THREADS + 1, 10);
        #pragma omp taskwait
        after_taskwait(0, 30);
    } else {
        arrive();
    }
}

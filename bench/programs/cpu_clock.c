// Usage: cpu_clock ROUNDS. In each, two threads work for 100 and 80 ms by their own CPU clocks, and meet.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

// Of the runtime, which is preloaded.
__attribute__((weak)) void rocprofsys_progress(const char *name);

static pthread_barrier_t barrier;
static int rounds;

#define CPU_NS() \
    ({ \
        struct timespec time; \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time); \
        time.tv_sec * 1000000000L + time.tv_nsec; \
    })

#define WORK(ms) \
    for (long end = CPU_NS() + ms * 1000000L; CPU_NS() < end; rocprofsys_progress("step")) \
        for (volatile int step = 0; step < 10000; step++) {}

__attribute__((noipa)) void longer(void) { WORK(100) }
__attribute__((noipa)) void shorter(void) { WORK(80) }

static void *repeat(void *work) {
    for (int round = 0; round < rounds; round++) {
        ((void (*)(void))work)();
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(int unused, char **arguments) {
    pthread_t other;
    rounds = atoi(arguments[1]);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&other, NULL, repeat, shorter);
    repeat(longer);
    return pthread_join(other, NULL);
}

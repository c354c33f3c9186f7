// Works for a second in threads that each use a millisecond of CPU time.
#include <pthread.h>

#include "spin.h"

static long cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

CALLED void *brief(void *unused) {
    while (cpu_us() < 1000)
        for (int round = 0; round < 100000; round++) OPAQUE(round);
    return NULL;
}

int main(void) {
    for (int count = 0; count < 1000; count++) {
        pthread_t thread;
        pthread_create(&thread, NULL, brief, NULL);
        pthread_join(thread, NULL);
    }
}

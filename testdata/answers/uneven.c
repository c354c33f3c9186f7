// Three threads spend 0.1, 0.1 and 0.4 s of CPU time in `work`, at the bottom of a recursion. Two more
// only wait: one in the program, and one that never leaves libc.
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static void work(long ms) {
    for (struct timespec now = {0}; now.tv_sec * 1000 + now.tv_nsec / 1000000 < ms;) {
        for (volatile int step = 0; step < 1000000; step++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}

static void descend(int depth, long ms) { depth > 0 ? descend(depth - 1, ms) : work(ms); }

static void *worker(void *ms) {
    descend(5, (long)ms);
    return 0;
}

static void *waiter(void *unused) {
    sleep(1000);
    return unused;
}

int main(void) {
    static const long MS[] = {100, 400, 100};
    pthread_t threads[5];
    for (int n = 0; n < 3; n++) pthread_create(&threads[n], 0, worker, (void *)MS[n]);
    pthread_create(&threads[3], 0, waiter, 0);
    pthread_create(&threads[4], 0, (void *(*)(void *))pause, 0);
    for (int n = 0; n < 3; n++) pthread_join(threads[n], 0);
}

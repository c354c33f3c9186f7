// Spends 50, 30 and 20 percent of its CPU time in three functions, whatever else the machine does.
// Arguments: the microseconds in one percent of a round, and the number of rounds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long percent_ns, deadline_ns;

static long clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// On a busy machine, a thread that often reads its CPU clock loses the CPU between the kernel's ticks.
static inline __attribute__((always_inline)) void burn(long percent) {
    deadline_ns += percent * percent_ns;
    for (long left_ns; (left_ns = deadline_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID)) > 0;)
        for (long end_ns = clock_ns(CLOCK_MONOTONIC) + left_ns; clock_ns(CLOCK_MONOTONIC) < end_ns;)
            for (int step = 0; step < 100000; step++) __asm__ volatile("");
}

__attribute__((noinline)) void fifty(void) { burn(50); }
__attribute__((noinline)) void thirty(void) { burn(30); }
__attribute__((noinline)) void twenty(void) { burn(20); }

int main(int count, char **arguments) {
    if (count != 3) return 2;
    percent_ns = 1000 * atol(arguments[1]);
    deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int round = atoi(arguments[2]); round > 0; round--) {
        fifty();
        thirty();
        twenty();
    }
    puts("done");
    return 0;
}

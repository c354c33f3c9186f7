// Spends 50, 30 and 20 percent of its CPU time in three functions, whatever else the machine does.
// Arguments: the microseconds in one percent of a round, and the number of rounds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long percent_ns, deadline_ns;

static long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(long percent) {
    for (deadline_ns += percent * percent_ns; cpu_ns() < deadline_ns;)
        for (int step = 0; step < 100000; step++) __asm__ volatile("");
}

__attribute__((noinline)) void fifty(void) { burn(50); }
__attribute__((noinline)) void thirty(void) { burn(30); }
__attribute__((noinline)) void twenty(void) { burn(20); }

int main(int count, char **arguments) {
    if (count != 3) return 2;
    percent_ns = 1000 * atol(arguments[1]);
    deadline_ns = cpu_ns();
    for (int round = atoi(arguments[2]); round > 0; round--) {
        fifty();
        thirty();
        twenty();
    }
    puts("done");
    return 0;
}

// Sleeps in two functions, and prints bounds on the length of each in seconds. With an argument it
// forbids itself the time stamp counter in between.
#include "../program.h"
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double inside;

static inline __attribute__((always_inline)) double now(void) {
    struct timespec time;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

#define SLEEP double start = now(); usleep(50000); inside = now() - start
#define TIME(function) do { double start = now(); function(); printf(#function " %f %f\n", inside, now() - start); } while (0)

CALLED void earlier(void) { SLEEP; }
CALLED void later(void) { SLEEP; }

int main(int count, char **arguments) {
    TIME(earlier);
    if (count > 1) prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    TIME(later);
}

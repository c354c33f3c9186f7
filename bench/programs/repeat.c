// repeat TIMES PROGRAM ARGUMENT...: prints the nanoseconds that the fastest run took. A launcher this
// small adds next to nothing to a program that starts and exits in under a millisecond.
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

int main(int count, char **arguments, char **environment) {
    if (count < 3) return 2;
    long fastest = LONG_MAX;
    for (int left = atoi(arguments[1]); left > 0; left--) {
        struct timespec start, end;
        pid_t child;
        int status;
        clock_gettime(CLOCK_MONOTONIC, &start);
        if (posix_spawnp(&child, arguments[2], NULL, NULL, arguments + 2, environment)) return 1;
        if (waitpid(child, &status, 0) < 0 || status != 0) return 1;
        clock_gettime(CLOCK_MONOTONIC, &end);
        long took = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
        if (took < fastest) fastest = took;
    }
    printf("%ld\n", fastest);
}

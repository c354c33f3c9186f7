// Work that is measured by the thread's CPU clock, so that load on the machine changes nothing.
#pragma once
#include <time.h>

#include "../program.h"

#define INLINED static inline __attribute__((always_inline))

INLINED long clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Reading the CPU clock lets the scheduler end a time slice between two ticks. On a busy machine, a
// thread that reads it often would miss the ticks, so it is read only once the time can be up.
INLINED int has_time(long end_ms, long *next_reading_ms) {
    if (clock_ms(CLOCK_MONOTONIC) < *next_reading_ms) return 1;
    long left_ms = end_ms - clock_ms(CLOCK_THREAD_CPUTIME_ID);
    *next_reading_ms = clock_ms(CLOCK_MONOTONIC) + left_ms;
    return left_ms > 0;
}

#define FOR_CPU_MS(ms) \
    for (long end_ = clock_ms(CLOCK_THREAD_CPUTIME_ID) + (ms), next_ = 0; has_time(end_, &next_);)

#define SPIN(ms) FOR_CPU_MS(ms) for (int round_ = 0; round_ < 50000; round_++) OPAQUE(round_)

// Work that is measured by the thread's CPU clock, so that load on the machine changes nothing.
#pragma once
#include <time.h>

#include "../program.h"

static inline long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_CPU_MS(ms) for (long end_ = cpu_ms() + (ms); cpu_ms() < end_;)

#define SPIN(ms) FOR_CPU_MS(ms) for (int round_ = 0; round_ < 50000; round_++) OPAQUE(round_)

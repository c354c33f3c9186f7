/* A line that can really be made faster, and a progress point that measures what that gains.
 *
 * SECONDS is the length of the run. With FASTER=<percent>, the line does that much less work in every
 * other stretch of the run, and the program prints its own speed-up in percent. The stretches are
 * short, because a machine's speed drifts. */
#include <coz.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A unit takes about a millisecond. */
#define WORK(units) \
    for (unsigned long left = (units) * 1e6, x = 3; left; left--) __asm__ volatile("imul %0, %0" : "+r"(x))

enum { STRETCH = 24, SETTLING = 8 };

static atomic_int cut, is_over;

__attribute__((noipa)) static void target(double units) { WORK(units * (100 - cut) / 100); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Only one thread calls it at a time. */
static void progress(void) {
    static double end, since, spent[2];
    static long visits;
    COZ_PROGRESS_NAMED("item");
    const char *faster = getenv("FASTER");
    if (is_over) return;
    if (!end) end = now() + atof(getenv("SECONDS"));
    if (!faster) {
        is_over = now() > end;
        return;
    }
    if (++visits % STRETCH == SETTLING) since = now();
    if (visits % STRETCH) return;
    spent[cut != 0] += now() - since;
    cut = cut ? 0 : atoi(faster);
    is_over = !cut && now() > end;
    if (is_over) fprintf(stderr, "%f\n", 100 * (1 - spent[1] / spent[0]));
}

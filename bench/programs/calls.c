// calls CALLS AT_ONCE WAVES: makes CALLS calls of `leaf` on each of AT_ONCE threads, WAVES times over.
// Prints the nanoseconds that this took and its own peak memory in KiB.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

enum { MOST_THREADS = 16 };
static long calls;

// Long enough, and plain enough at its start, for every peer to patch.
__attribute__((noinline)) unsigned long leaf(unsigned long state) {
#ifdef FLOOR
    __asm__ volatile("" : : "r"(__rdtsc()));
#endif
    __asm__ volatile("add $0x12345678, %0; rol $7, %0" : "+r"(state));
#ifdef FLOOR
    __asm__ volatile("" : : "r"(__rdtsc()));
#endif
    return state;
}

static void *call_leaf(void *unused) {
    unsigned long state = 1;
    for (long left = calls; left > 0; left--) state = leaf(state);
    return unused;
}

static long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long peak_kibibytes(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    return peak;
}

#ifdef XRAY_FLIGHT_RECORDER
// This mode writes nothing unless the program asks.
int __xray_log_select_mode(const char *), __xray_log_init_mode(const char *, const char *);
int __xray_patch(void), __xray_log_finalize(void), __xray_log_flushLog(void);
#endif

int main(int count, char **arguments) {
    if (count != 4) return 2;
    calls = atol(arguments[1]);
    int at_once = atoi(arguments[2]), waves = atoi(arguments[3]);
    if (at_once > MOST_THREADS) return 2;
#ifdef XRAY_FLIGHT_RECORDER
    __xray_log_select_mode("xray-fdr");
    __xray_log_init_mode("xray-fdr", "func_duration_threshold_us=0:buffer_size=1048576:buffer_max=256");
    __xray_patch();
#endif
    long start = nanoseconds();
    for (int wave = 0; wave < waves; wave++) {
        pthread_t threads[MOST_THREADS];
        for (int i = 0; i < at_once; i++) pthread_create(&threads[i], NULL, call_leaf, NULL);
        for (int i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
    }
    printf("%ld %ld\n", nanoseconds() - start, peak_kibibytes());
#ifdef XRAY_FLIGHT_RECORDER
    __xray_log_finalize();
    __xray_log_flushLog();
#endif
}

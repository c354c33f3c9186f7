// What the programs with a known critical path share.
//
// Each piece of work is on the path or off it, and prints which, with the time that it took. Work on the
// path begins its own time only once the work beside it has ended. So the answer holds on any machine,
// however busy.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

// How many threads and processes have said that they are about to wait, or are done.
static int *arrivals;

// Each process of a run calls this, in a folder with no such file.
INLINE void set_up_arrivals(void) {
    int file = open("arrivals", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof *arrivals) != 0) _exit(1);
    arrivals = (int *)mmap(0, sizeof *arrivals, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

INLINE void arrive(void) { __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST); }

INLINE long long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

// Not through libc, so that it looks like work. It lets more threads work at once than there are cores.
INLINE void nap(void) {
    struct timespec time = {0, 1000000};
    long result = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(0) : "rcx", "r11", "memory");
}

INLINE void burn(void) {
    for (int round = 0; round < 100000; round++) __asm__ volatile("");
}

// Defines `name(after, ms)`: it works until there are `after` arrivals, and then for `ms`.
#define WORK(name, place, how, clock, then) \
    __attribute__((noinline)) void name(int after, int ms) { \
        long long start = read_ns(CLOCK_MONOTONIC); \
        while (__atomic_load_n(arrivals, __ATOMIC_SEQ_CST) < after) nap(); \
        for (long long end = read_ns(clock) + ms * 1000000ll; read_ns(clock) < end;) how(); \
        dprintf(1, place " " #name " %lld\n", read_ns(CLOCK_MONOTONIC) - start); \
        then; \
    }
#define ON_PATH(name) WORK(name, "on", nap, CLOCK_MONOTONIC, )
#define OFF_PATH(name) WORK(name, "off", nap, CLOCK_MONOTONIC, arrive())
#define BUSY_ON_PATH(name) WORK(name, "on", burn, CLOCK_THREAD_CPUTIME_ID, )
#define BUSY_OFF_PATH(name) WORK(name, "off", burn, CLOCK_THREAD_CPUTIME_ID, arrive())

// What the programs with a known critical path share.
//
// Each piece of work is on the path or off it, and prints which, with the time that it took. Work on the
// path begins its own time only once the work beside it has ended, and ends only once those who did that
// have reached their waits. So the answer holds on any machine, however busy.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

// How many threads and processes have said that they are about to wait, or are done.
static int *arrivals;
// The ids of those threads, each once, and then zeros.
static pid_t *arrived;
enum { MOST_ARRIVED = 63 };

// Each process of a run calls this, in a folder with no such file.
INLINE void set_up_arrivals(void) {
    int file = open("arrivals", O_RDWR | O_CREAT, 0600);
    size_t size = sizeof *arrivals + MOST_ARRIVED * sizeof *arrived;
    if (ftruncate(file, size) != 0) _exit(1);
    arrivals = (int *)mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    arrived = arrivals + 1;
    close(file);
}

INLINE void arrive(void) {
    pid_t own = syscall(SYS_gettid);
    for (pid_t *id = arrived; *id != own;) id += !__sync_bool_compare_and_swap(id, 0, own);
    __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST);
}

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

// Scans a file of a thread in /proc, and says whether it has one.
#define SCAN(id, name, ...) ({ \
    char path[64]; \
    snprintf(path, sizeof path, "/proc/%d/task/%d/" name, id, id); \
    FILE *file = fopen(path, "r"); \
    int count = file ? fscanf(file, __VA_ARGS__) : 0; \
    if (file) fclose(file); \
    count > 0; \
})

// Or has ended.
INLINE int is_blocked(pid_t id) {
    char state;
    return !SCAN(id, "stat", "%*d %*s %c", &state) || state == 'S' || state == 'Z';
}

// A thread may lose its CPU between its arrival and its wait. It is past that once it blocks, or has
// spun for a millisecond or for several turns.
INLINE void until_waiting(pid_t id) {
    for (long long first_ns = -1, first_turns = 0, ns, turns; !is_blocked(id); nap()) {
        if (!SCAN(id, "schedstat", "%lld %*d %lld", &ns, &turns)) return;
        if (first_ns < 0) first_ns = ns, first_turns = turns;
        if (turns == 0 || ns > first_ns + 1000000 || turns > first_turns + 5) return;
    }
}

INLINE void until_all_wait(void) {
    for (pid_t *id = arrived; *id; id++)
        if (*id != syscall(SYS_gettid)) until_waiting(*id);
}

// Defines `name(after, ms)`: it works until there are `after` arrivals, and then for `ms`.
#define WORK(name, place, how, clock, last, then) \
    __attribute__((noinline)) void name(int after, int ms) { \
        long long start = read_ns(CLOCK_MONOTONIC); \
        while (__atomic_load_n(arrivals, __ATOMIC_SEQ_CST) < after) nap(); \
        for (long long end = read_ns(clock) + ms * 1000000ll; read_ns(clock) < end;) how(); \
        last; \
        dprintf(1, place " " #name " %lld\n", read_ns(CLOCK_MONOTONIC) - start); \
        then; \
    }
#define ON_PATH(name) WORK(name, "on", nap, CLOCK_MONOTONIC, until_all_wait(), )
#define OFF_PATH(name) WORK(name, "off", nap, CLOCK_MONOTONIC, , arrive())
#define BUSY_ON_PATH(name) WORK(name, "on", burn, CLOCK_THREAD_CPUTIME_ID, until_all_wait(), )
#define BUSY_OFF_PATH(name) WORK(name, "off", burn, CLOCK_THREAD_CPUTIME_ID, , arrive())

/* Each function uses a known amount of one resource. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static inline __attribute__((always_inline)) double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

SEPARATE void compute(void) {
    for (double start = thread_seconds(); thread_seconds() < start + 0.05;) continue;
}

SEPARATE void touch(void) {
    size_t size = 128000000;
    char *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < size; i += 4096) memory[i] = 1;
}

SEPARATE void doze(void) {
    struct rusage before, now;
    getrusage(RUSAGE_SELF, &before);
    do {
        usleep(1000);
        getrusage(RUSAGE_SELF, &now);
    } while (now.ru_nvcsw < before.ru_nvcsw + 3);
}

SEPARATE int copy(int device) {
    char bytes[10];
    return read(device, bytes, 7) + write(device, bytes, 5) != 12;
}

/* Enough calls that the runtime writes its recording meanwhile. */
SEPARATE int transfer(void) {
    int device = open("/dev/zero", O_RDWR), failures = 0;
    for (int i = 0; i < 3000; i++) failures += copy(device);
    return failures;
}

int main(void) {
    compute();
    touch();
    doze();
    return transfer();
}

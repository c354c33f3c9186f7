// Works, sleeps, touches fresh pages, says so, and waits for a line of input.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

CALLED void work(void) { SPIN(100); }

CALLED void nap(void) {
    struct timespec time = {.tv_nsec = 500000000};
    nanosleep(&time, NULL);
}

// In rounds, since the counter of faults is opened by another thread.
CALLED void touch(void) {
    FOR_CPU_MS(100) {
        char *pages = mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int offset = 0; offset < 1 << 20; offset += 4096) pages[offset] = 1;
        munmap(pages, 1 << 20);
    }
}

int main(void) {
    work();
    nap();
    touch();
    puts("done");
    fflush(stdout);
    if (getchar() == 'q') _exit(0);
}

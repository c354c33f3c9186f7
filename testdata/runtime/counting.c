// Two threads make calls until they are killed, and count those that returned in the file `log`.
#include "../program.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_CALLS 2000000

static volatile long *counts;

CALLED void first(void) { OPAQUE(0); }
CALLED void second(void) { OPAQUE(0); }

CALLED void *worker(void *unused) {
    while (counts[1] < MOST_CALLS) second(), counts[1]++;
    return NULL;
}

int main(void) {
    int log = open("log", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(log, 2 * sizeof *counts)) return 1;
    counts = mmap(NULL, 2 * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, log, 0);
    puts("started");
    fflush(stdout);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    while (counts[0] < MOST_CALLS) first(), counts[0]++;
    getchar();
}

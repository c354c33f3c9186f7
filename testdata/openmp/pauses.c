// Regions of several shapes with serial work between them, during which the workers are idle.
#include "../program.h"
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long total;

CALLED void add(void) { __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED); }

CALLED void serial(void) { usleep(20000); }

CALLED void region(int threads) {
#pragma omp parallel num_threads(threads) // flat
    add();
    serial();
}

static void *own_thread(void *unused) {
    region(2);
    return unused;
}

int main(int count, char **arguments) {
    if (fork() == 0) {
        region(2);
        return 0;
    }
    wait(NULL);
    region(4);
    region(2);
    region(1);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) // outer
    region(2);
    pthread_t thread;
    pthread_create(&thread, NULL, own_thread, NULL);
    pthread_join(thread, NULL);
    region(3);
    printf("%ld\n", total);
    fflush(stdout);
    if (count > 1 && !strcmp(arguments[1], "_exit")) _exit(0);
}

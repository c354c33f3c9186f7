/* One thread runs `target` for a fixed CPU time while the other waits, in the way that is named, and
 * then unlocks a mutex. Prints how often it slept in that, and the nanoseconds since the target ended. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "endless.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, unwanted = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static atomic_int is_done;
static int ends[2];
static long end_ns;

static long ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

__attribute__((noipa)) void target(void) {
    while (ns(CLOCK_THREAD_CPUTIME_ID) < 100000000) WORK();
    end_ns = ns(CLOCK_MONOTONIC);
}

static void *worker(void *unused) {
    target();
    pthread_mutex_lock(&mutex);
    is_done = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    sem_post(&semaphore);
    syscall(SYS_futex, &is_done, FUTEX_WAKE_PRIVATE, 1);
    return write(ends[1], "", 1) == 1 ? unused : ends;
}

int main(int count, char **arguments) {
    pthread_t thread;
    char byte, *way = arguments[count - 1];
    if (pipe(ends) || sem_init(&semaphore, 0, 0) || pthread_mutex_lock(&unwanted)) return 1;
    if (!strcmp(way, "openmp")) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) target();
    } else {
        pthread_create(&thread, NULL, worker, NULL);
    }
    if (!strcmp(way, "join")) pthread_join(thread, NULL);
    if (!strcmp(way, "semaphore")) sem_wait(&semaphore);
    if (!strcmp(way, "pipe") && read(ends[0], &byte, 1) != 1) return 1;
    while (!strcmp(way, "futex") && !is_done) syscall(SYS_futex, &is_done, FUTEX_WAIT_PRIVATE, 0, NULL);
    if (!strcmp(way, "condition")) {
        pthread_mutex_lock(&mutex);
        while (!is_done) pthread_cond_wait(&condition, &mutex);
    }
    long before = sleeps();
    pthread_mutex_unlock(&unwanted);
    long after = sleeps();
    printf("%ld %ld\n", after - before, ns(CLOCK_MONOTONIC) - end_ns);
}

/* Programs of two threads in which a faster `target` gains less than its share of the time. */
#define _GNU_SOURCE
#include "speedup.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int queued;
static cpu_set_t cores;

__attribute__((noipa)) static void other(double units) { WORK(units); }

/* Left alone, the kernel sometimes keeps both threads on one core for a whole run. */
static void take_core(int number) {
    static _Thread_local int has_core;
    cpu_set_t one = {0};
    for (int core = 0; !has_core && core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &cores) || number--) continue;
        CPU_SET(core, &one);
        has_core = sched_setaffinity(0, sizeof one, &one) == 0;
    }
}

/* The threads meet after each round. The target is in the longer one, or in the shorter. */
static void meet(int is_first, double in_target, double in_other) {
    take_core(is_first);
    while (!is_over) {
        is_first ? target(in_target) : other(in_other);
        pthread_barrier_wait(&barrier);
        if (is_first) progress();
        pthread_barrier_wait(&barrier);
    }
}

static void *longer(void *is_first) { return meet(!!is_first, 10, 7), NULL; }

static void *shorter(void *is_first) { return meet(!!is_first, 7, 10), NULL; }

static void *lock(void *is_first) {
    take_core(!!is_first);
    while (!is_over) {
        other(6);
        pthread_mutex_lock(&mutex);
        target(8);
        progress();
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

/* A producer and a consumer, with room for one item between them. */
static void *pipeline(void *is_consumer) {
    take_core(!!is_consumer);
    for (int goes_on = 1; goes_on;) {
        if (is_consumer) {
            target(6);
            other(4);
            progress();
        } else {
            other(6);
        }
        pthread_mutex_lock(&mutex);
        while (!is_over && queued == !is_consumer) pthread_cond_wait(&changed, &mutex);
        queued = !is_consumer;
        goes_on = !is_over;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void openmp(void) {
    while (!is_over) {
        other(3);
#pragma omp parallel num_threads(2)
        {
            take_core(omp_get_thread_num());
            omp_get_thread_num() ? target(9) : other(5);
        }
        progress();
    }
}

int main(int count, char **arguments) {
    const char *kind = count > 1 ? arguments[1] : "";
    void *(*routine)(void *) = !strcmp(kind, "longer")     ? longer
                               : !strcmp(kind, "shorter")  ? shorter
                               : !strcmp(kind, "lock")     ? lock
                               : !strcmp(kind, "pipeline") ? pipeline
                                                           : NULL;
    sched_getaffinity(0, sizeof cores, &cores);
    if (!routine) return openmp(), 0;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, routine, NULL);
    routine(&thread);
    return pthread_join(thread, NULL);
}

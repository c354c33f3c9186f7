/* Programs of two threads in which a faster `target` gains less than its share of the time. */
#include "speedup.h"

#include <omp.h>
#include <pthread.h>

static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int queued;

__attribute__((noipa)) static void other(double units) { WORK(units); }

/* The threads meet after each round. The target is in the longer one, or in the shorter. */
static void meet(int is_first, double in_target, double in_other) {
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
    (void)is_first;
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
        omp_get_thread_num() ? target(9) : other(5);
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
    if (!routine) return openmp(), 0;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, routine, NULL);
    routine(&thread);
    return pthread_join(thread, NULL);
}

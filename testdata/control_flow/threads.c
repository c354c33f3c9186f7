// Threads that run at once keep their calls apart.
//@ flags: -pthread -fno-optimize-sibling-calls
//@ calls: count_up = 3
//@ calls: count_up > increment = 9000
//@ calls: count_down > decrement = 6000
//@ parents: increment = count_up
//@ parents: decrement = count_down
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 5, STEPS = 3000 };
static pthread_barrier_t all_started;

CALLED long increment(long n) { return OPAQUE(n) + 1; }
CALLED long decrement(long n) { return OPAQUE(n) - 1; }

CALLED void *count_up(void *total) {
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < STEPS; i++) *(long *)total = increment(*(long *)total);
    return NULL;
}

CALLED void *count_down(void *total) {
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < STEPS; i++) *(long *)total = decrement(*(long *)total);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    long totals[THREADS] = {0};
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, i % 2 ? count_down : count_up, &totals[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%ld\n", totals[i]);
    }
}

// The process ends with its last thread, long after the first.
//@ build: gcc -O2
//@ flags: -pthread
//@ calls: main = 1
//@ calls: worker > work = 100000
#include "../program.h"
#include <pthread.h>

CALLED void work(void) { OPAQUE(0); }

CALLED void *worker(void *first) {
    pthread_join((pthread_t)first, NULL);
    for (int call = 0; call < MANY_CALLS; call++) work();
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, (void *)pthread_self());
    pthread_exit(NULL);
}

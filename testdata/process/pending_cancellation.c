// The runtime writes its files from inside a probe, and that is no cancellation point.
//@ build: gcc -O2
//@ flags: -pthread
//@ calls: worker > work = 100000
//@ stdout: ^cancelled 1 after 100000$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

static int calls;

CALLED void work(void) { calls++; }

CALLED void *worker(void *unused) {
    pthread_cancel(pthread_self());
    for (int call = 0; call < MANY_CALLS; call++) work();
    pthread_testcancel();
    return NULL;
}

int main(void) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, &result);
    printf("cancelled %d after %d\n", result == PTHREAD_CANCELED, calls);
}

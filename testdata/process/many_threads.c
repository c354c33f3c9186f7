// Thousands of threads, a few at a time, that end in every way. Their destructors are recorded too.
//@ build: gcc -O2
//@ flags: -pthread -fno-optimize-sibling-calls
//@ calls: worker = 3000
//@ calls: worker > work = 9000
//@ calls: destructor > work = 3000
//@ parents: work = destructor | worker
#include "../program.h"
#include <pthread.h>

static pthread_key_t key;

CALLED void work(void) { OPAQUE(0); }
CALLED void destructor(void *value) { work(); }

CALLED void *worker(void *leaves_early) {
    pthread_setspecific(key, &key);
    for (int call = 0; call < 3; call++) work();
    if (leaves_early) pthread_exit(NULL);
    return NULL;
}

int main(void) {
    pthread_key_create(&key, destructor);
    for (int round = 0; round < 300; round++) {
        pthread_t threads[10];
        for (long i = 0; i < 10; i++) pthread_create(&threads[i], NULL, worker, (void *)(i % 2));
        for (int i = 0; i < 10; i++) pthread_join(threads[i], NULL);
    }
}

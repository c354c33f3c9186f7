// Names a thread that has had events, and dies while it waits to join it.
#define _GNU_SOURCE
#include "../program.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static sem_t has_begun, is_named;

CALLED void *worker(void *unused) {
    sem_post(&has_begun);
    sem_wait(&is_named);
    raise(SIGKILL);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    sem_wait(&has_begun);
    pthread_setname_np(thread, "solver");
    sem_post(&is_named);
    pthread_join(thread, NULL);
}

// `pthread_exit` and cancellation unwind a thread: its cleanups run, and its frames close.
// With -fexceptions they are landing pads; without, glibc reaches them by `longjmp`.
//@ build: {gcc,clang} -O2 {,-fexceptions}
//@ build: gcc -O0 -fexceptions -fno-pie -no-pie
//@ flags: -pthread
//@ calls: worker > middle = 2
//@ calls: worker > middle > leaves = 1
//@ calls: worker > middle > waits = 1
//@ calls: worker > middle > clean_up = 2
//@ calls: clean_up = 4
//@ parents: clean_up = middle | worker
//@ stdout: middle\sworker\sleft with 5\smiddle\sworker\scancelled
#include "../program.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static sem_t waiting;

CALLED void clean_up(void *where) {
    puts(where);
    OPAQUE(0);
}

CALLED void leaves(void) {
    if (OPAQUE(1)) pthread_exit((void *)5);
}

CALLED void waits(void) {
    sem_post(&waiting);
    while (OPAQUE(1)) pause();
}

CALLED void middle(void *cancelled) {
    pthread_cleanup_push(clean_up, "middle");
    if (cancelled) waits();
    else leaves();
    pthread_cleanup_pop(0);
}

CALLED void *worker(void *cancelled) {
    pthread_cleanup_push(clean_up, "worker");
    middle(cancelled);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t thread;
    void *result;
    sem_init(&waiting, 0, 0);
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, &result);
    printf("left with %ld\n", (long)result);

    pthread_create(&thread, NULL, worker, &thread);
    sem_wait(&waiting);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    puts(result == PTHREAD_CANCELED ? "cancelled" : "returned");
}

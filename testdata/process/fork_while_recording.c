// Forks, with and without the `atfork` handlers, while other threads start, drain and end.
//@ build: gcc -O2
//@ flags: -pthread
//@ trace: off
//@ processes: 41
//@ calls: in_child = 200000
#define _GNU_SOURCE
#include "../program.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILDREN 40

static atomic_int forked;
static atomic_long busy_calls;

CALLED void busy(void) { OPAQUE(0); }
CALLED void in_child(void) { OPAQUE(0); }

static void *burst(void *unused) {
    for (int call = 0; call < 10000; call++) busy();
    busy_calls += 10000;
    return NULL;
}

static void *start_bursts(void *unused) {
    for (int round = 0; round < 200 && forked < CHILDREN; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, burst, NULL);
        pthread_join(thread, NULL);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, start_bursts, NULL);
    for (; forked < CHILDREN; forked++) {
        if ((forked % 2 ? fork() : syscall(SYS_fork)) == 0) {
            for (int call = 0; call < 5000; call++) in_child();
            _exit(7);
        }
    }
    int status, as_expected = 0;
    while (wait(&status) > 0) as_expected += WIFEXITED(status) && WEXITSTATUS(status) == 7;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    fprintf(stderr, "//@ calls: busy = %ld\n", busy_calls);
    return as_expected != CHILDREN;
}

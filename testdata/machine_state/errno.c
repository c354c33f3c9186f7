// errno survives probes, a thread's first one and those that drain a buffer among them.
//@ flags: -pthread
//@ trace: off
//@ calls: check > sets_errno = 200_000
//@ calls: check > reads_errno = 200_000
//@ stdout: ^at start 0, wrong 0 and 0$
#include "../program.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define ERRNO (*(volatile int *)&errno)

CALLED void sets_errno(int value) { ERRNO = value; }
CALLED int reads_errno(void) { return ERRNO; }

CALLED void *check(void *wrong) {
    *(int *)wrong = ERRNO != 0;
    for (int n = 1000; n < 1000 + MANY_CALLS; n++) {
        sets_errno(n);
        *(int *)wrong += reads_errno() != n;
    }
    return NULL;
}

int main(void) {
    int at_start = ERRNO, wrong[2];
    check(&wrong[0]);
    pthread_t thread;
    pthread_create(&thread, NULL, check, &wrong[1]);
    pthread_join(thread, NULL);
    printf("at start %d, wrong %d and %d\n", at_start, wrong[0], wrong[1]);
}

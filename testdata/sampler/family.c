// Works in two POSIX threads, in a C11 thread and in a forked child.
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "spin.h"

CALLED void *first(void *unused) {
    SPIN(80);
    return NULL;
}

CALLED void *second(void *unused) {
    SPIN(80);
    return NULL;
}

// C11 threads start inside libc, past the hook of pthread_create.
CALLED int unannounced(void *unused) {
    SPIN(600);
    return 0;
}

CALLED void in_child(void) { SPIN(80); }

int main(int count, char **arguments) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, NULL);
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    if (count > 1) return 0;
    thrd_t thread;
    thrd_create(&thread, unannounced, NULL);
    thrd_join(thread, NULL);
    fork() ? (void)wait(NULL) : in_child();
}

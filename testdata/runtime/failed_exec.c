// Goes on after calls of exec that fail, and needs its other thread afterwards.
#define _GNU_SOURCE
#include "../program.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int ends[2];
static char too_long[1 << 20];

CALLED void work(void) { OPAQUE(0); }

CALLED void *wait_by_poll(void *unused) {
    int result = poll(&(struct pollfd){ends[0], POLLIN}, 1, -1);
    work();
    return (void *)(long)result;
}

CALLED void *wait_by_read(void *unused) {
    long result = read(ends[0], &(char){0}, 1);
    work();
    return (void *)result;
}

CALLED void try(const char *name, const char *argument, void *(*wait)(void *)) {
    pthread_t thread;
    void *result;
    if (pipe(ends) || pthread_create(&thread, NULL, wait, NULL)) return;
    // This only makes it likely that the thread sleeps by now.
    usleep(20000);
    execlp(name, name, argument, NULL);
    int error = errno;
    work();
    // libc needs every thread to answer a signal for this, which would end a poll.
    int changed = wait == wait_by_read ? setuid(getuid()) : 0;
    if (write(ends[1], "x", 1) == 1) pthread_join(thread, &result);
    printf("%s: error %d, setuid %d, the thread got %ld\n", name, error, changed, (long)result);
}

int main(void) {
    memset(too_long, 'x', sizeof too_long - 1);
    try("no-such-program", "", wait_by_poll);
    try("/", "", wait_by_poll);
    try("./script", "", wait_by_poll);
    try("sh", too_long, wait_by_read);
    return 0;
}

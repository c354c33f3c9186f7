// For programs that check what becomes of their own signals.
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

INLINED sigset_t only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

INLINED void change(int how, int number) {
    sigset_t set = only(number);
    pthread_sigmask(how, &set, NULL);
}

INLINED int is_blocked(int number) {
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

INLINED int is_pending(int number) {
    sigset_t set;
    sigpending(&set);
    return sigismember(&set, number);
}

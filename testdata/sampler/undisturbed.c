// Prints what a sampler could change: interrupted calls, its own signals and timers, and an exec.
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static volatile int own[NSIG], foreign;

static void count(int signal, siginfo_t *info, void *context) {
    if (info->si_code == (signal == SIGPROF ? SI_KERNEL : SI_TKILL)) own[signal]++;
    else foreign++;
}

static long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

CALLED void wait_often(void) {
    int disturbed = 0, epoll = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    struct timespec brief = {.tv_nsec = 50000};
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < round * 1000; i++) OPAQUE(i);
        long start = now_ns();
        disturbed += nanosleep(&brief, NULL) != 0 || now_ns() - start < brief.tv_nsec;
        disturbed += ppoll(NULL, 0, &brief, &none) != 0;
        disturbed += round % 10 == 0 && epoll_wait(epoll, &(struct epoll_event){}, 1, 1) != 0;
    }
    printf("%d waits were cut short\n", disturbed);
}

CALLED void with_all_blocked(void) {
    sigset_t all, old, seen;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    SPIN(80);
    wait_often();
    sigprocmask(SIG_SETMASK, &old, &seen);
    sigprocmask(SIG_BLOCK, NULL, &old);
    printf("blocked: %d, then %d\n", sigismember(&seen, SIGURG), sigismember(&old, SIGURG));
}

CALLED void with_own_signals(void) {
    struct sigaction action = {.sa_sigaction = count, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGPROF, &action, NULL);
    sigaction(SIGURG, &action, &old);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    while (!own[SIGPROF]) SPIN(80);
    raise(SIGURG);
    int was_default = old.sa_handler == SIG_DFL;
    int was_ours = (void *)signal(SIGURG, SIG_DFL) == (void *)count;
    printf("own: %d %d, foreign: %d, actions: %d %d\n", own[SIGPROF], own[SIGURG], foreign,
           was_default, was_ours);
}

CALLED void after_reset(void) {
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    SPIN(80);
}

CALLED void after_exec(void) { SPIN(80); }

int main(int count, char **arguments) {
    if (count > 1) {
        after_exec();
        printf("first free descriptor: %d, children: %d\n", dup(0), wait(NULL));
        return 3;
    }
    wait_often();
    with_all_blocked();
    with_own_signals();
    after_reset();
    fflush(stdout);
    execl(arguments[0], arguments[0], "again", NULL);
}

// The program sees the signal actions and the signal stack that it set itself, and its handlers run.
//@ build: gcc -O2
//@ build: gcc -O1 -fno-plt
//@ build: clang -O2 -fno-pie -no-pie
//@ calls: handler = 5
//@ status: signal 15
#define _GNU_SOURCE
#include "../program.h"
#include <signal.h>
#include <stdio.h>

CALLED void handler(int signal) { printf("handled %d\n", signal); }

static const char *name_of(void (*action)(int)) {
    return action == SIG_DFL ? "default" : action == SIG_IGN ? "ignored" : action == handler ? "own" : "foreign";
}

// The address of `sigaction` is a PLT entry in a program that is not position independent.
static int (*volatile query)(int, const struct sigaction *, struct sigaction *);

static void show(int signal) {
    struct sigaction action = {0};
    query(signal, NULL, &action);
    printf("%d: %s, flags %x, blocks SIGHUP %d, restorer %d\n", signal, name_of(action.sa_handler), action.sa_flags,
           sigismember(&action.sa_mask, SIGHUP), action.sa_restorer != NULL);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    query = sigaction;
    for (int signal = 1; signal < 32; signal++) show(signal);
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("stack %p %zu %d\n", stack.ss_sp, stack.ss_size, stack.ss_flags);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("nothing blocked %d\n", sigisemptyset(&blocked));

    puts(name_of(signal(SIGINT, handler)));
    raise(SIGINT);
    puts(name_of(signal(SIGINT, SIG_IGN)));
    raise(SIGINT);
    puts(name_of(signal(SIGINT, SIG_DFL)));
    show(SIGINT);

    puts(name_of(sysv_signal(SIGUSR1, handler)));
    show(SIGUSR1);
    raise(SIGUSR1);
    show(SIGUSR1);

    puts(name_of(signal(SIGABRT, handler)));
    raise(SIGABRT);
    show(SIGABRT);

    struct sigaction saved, own = {.sa_handler = handler};
    sigaddset(&own.sa_mask, SIGHUP);
    sigaction(SIGTERM, &own, &saved);
    raise(SIGTERM);
    sigaction(SIGTERM, &saved, NULL);
    show(SIGTERM);

    own.sa_flags = SA_RESETHAND;
    sigaction(SIGTERM, &own, NULL);
    raise(SIGTERM);
    show(SIGTERM);
    raise(SIGTERM);
    puts("not reached");
}

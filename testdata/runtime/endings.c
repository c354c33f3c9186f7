// Makes 10000 calls, and then ends two calls deep in the way that its argument names.
#define _GNU_SOURCE
#include "../program.h"
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

CALLED void work(void) { OPAQUE(0); }
CALLED void returning_handler(int signal) { puts("handled"); }

CALLED void raising_handler(int number) {
    puts("handled");
    signal(number, SIG_DFL);
    raise(number);
}

CALLED int overflow(volatile char *above) {
    volatile char frame[4000];
    frame[0] = above ? *above : 0;
    return OPAQUE(1) ? overflow(frame) + frame[0] : 0;
}

CALLED void *crash(void *unused) { return (void *)(long)*OPAQUE((volatile int *)NULL); }

CALLED void *terminate(void *unused) {
    kill(getpid(), SIGTERM);
    puts("survived");
    _exit(1);
}

// Like the workers of many programs, it blocks every signal. It gets a byte only during the export.
CALLED void *answer_the_export(void *pipe) {
    char byte;
    if (read(*(int *)pipe, &byte, 1) == 1) puts("outlived the program");
    return NULL;
}

CALLED void *wait_for_signals(void *signals) {
    for (int number; !sigwait(signals, &number);) printf("invented signal %d\n", number);
    return NULL;
}

static void start_bystanders(void) {
    static sigset_t all, before;
    static int pipe;
    pthread_t thread;
    pipe = open("pipe", O_RDWR);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_create(&thread, NULL, answer_the_export, &pipe);
    pthread_create(&thread, NULL, wait_for_signals, &all);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

CALLED void end(const char *way) {
#define IF(name) if (!strcmp(way, name))
    IF("exit") exit(3);
    IF("_exit") _exit(4);
    IF("_Exit") _Exit(5);
    IF("quick_exit") quick_exit(6);
    IF("exec") execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    IF("execlp") execlp("sh", "sh", "-c", "exit 7", NULL);
    IF("fexecve") fexecve(open("/bin/sh", O_RDONLY), (char *[]){"sh", "-c", "exit 7", NULL}, environ);
    IF("abort") abort();
    IF("assert") assert(!way);
    IF("handled_abort") signal(SIGABRT, returning_handler), abort();
    IF("crash") crash(NULL);
    IF("handled_crash") signal(SIGSEGV, raising_handler), crash(NULL);
    IF("overflow") overflow(NULL);
    IF("division") OPAQUE(OPAQUE(7) / OPAQUE(0));
    IF("crash_in_thread") {
        pthread_t thread;
        pthread_create(&thread, NULL, crash, NULL);
        pthread_join(thread, NULL);
    }
    IF("kill_in_thread") {
        pthread_t thread;
        pthread_create(&thread, NULL, terminate, NULL);
        pthread_join(thread, NULL);
    }
    IF("broken_pipe") {
        int ends[2];
        if (!pipe(ends) && !close(ends[0])) OPAQUE(write(ends[1], "x", 1));
    }
    IF("suspend") {
        sigset_t all, none;
        sigfillset(&all), sigemptyset(&none);
        sigprocmask(SIG_BLOCK, &all, NULL);
        raise(SIGTERM);
        sigsuspend(&none);
    }
    IF("wait") {
        puts("waiting");
        getchar();
    }
    puts("the end of the input");
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    for (int call = 0; call < 10000; call++) work();
    if (count > 2) start_bystanders();
    end(arguments[1]);
    return OPAQUE(0);
}

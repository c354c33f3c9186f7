// A thread, a child and a grandchild work one after another. Each process prints its id.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile int total;
__attribute__((noinline)) void work(void) { total += getpid() + getppid(); }

__attribute__((noinline)) void spin(void) {
    while (clock() < CLOCKS_PER_SEC / 10) total++;
}

static void *helper(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    work();
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_create(&thread, 0, helper, arguments);
    pthread_join(thread, 0);
    dprintf(1, "%d\n", getpid());
    if (count > 2) {
        spin();
    } else if (fork() == 0) {
        dprintf(1, "%d\n", getpid());
        work(), work();
        if (fork() == 0) {
            dprintf(1, "%d\n", getpid());
            work(), work(), work();
        }
        wait(0);
        _exit(0);
    }
    wait(0);
    work();
}

// Runs short threads one after another and prints how many buffers are mapped then. Of two more
// threads, one ends and one is still running at the exit; both name themselves after their first call.
#define _GNU_SOURCE
#include "../program.h"
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t is_named;

CALLED void *brief(void *unused) { return (void *)syscall(SYS_gettid); }

CALLED void *named(void *name) {
    pthread_setname_np(pthread_self(), name);
    sem_post(&is_named);
    while (!strcmp(name, "still running")) pause();
    return NULL;
}

int main(void) {
    pthread_t thread;
    for (int round = 0; round < 1000; round++) {
        void *tid;
        pthread_create(&thread, NULL, brief, NULL);
        pthread_join(thread, &tid);
        while (!syscall(SYS_tgkill, getpid(), tid, 0)) sched_yield();
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[8192];
    unsigned long start, end, bytes = 0;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, ".live") && sscanf(line, "%lx-%lx", &start, &end) == 2) bytes += end - start;
    printf("%lu buffers\n", bytes >> 18);

    sem_init(&is_named, 0, 0);
    pthread_create(&thread, NULL, named, "has ended");
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, named, "still running");
    sem_wait(&is_named), sem_wait(&is_named);
}

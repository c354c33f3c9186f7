// A thread's first event comes in a signal handler, while another thread holds the dynamic linker's
// lock. The runtime was loaded by `dlopen`, so its thread-local storage is newer than both threads.
//@ build: gcc -O2
//@ flags: -pthread
//@ plugin: libhandler.so -DPLUGIN
//@ executable: plain
//@ calls: handler > work = 100000
#define _GNU_SOURCE
#include "../program.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#ifdef PLUGIN
static CALLED void work(void) { OPAQUE(0); }

CALLED void handler(int signal) {
    for (int call = 0; call < MANY_CALLS; call++) work();
}
#else
static sem_t is_locked;

static void *worker(void *unused) {
    sem_wait(&is_locked);
    raise(SIGUSR1);
    return NULL;
}

static int with_lock_held(struct dl_phdr_info *module, size_t size, void *thread) {
    sem_post(&is_locked);
    pthread_join(*(pthread_t *)thread, NULL);
    return 1;
}

int main(void) {
    pthread_t thread;
    sem_init(&is_locked, 0, 0);
    pthread_create(&thread, NULL, worker, NULL);
    signal(SIGUSR1, dlsym(dlopen("./libhandler.so", RTLD_NOW), "handler"));
    dl_iterate_phdr(with_lock_held, &thread);
}
#endif

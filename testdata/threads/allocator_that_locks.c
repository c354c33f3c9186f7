// `malloc` takes a mutex, so a thread's first event, full buffers and a child's first event all come
// while the allocator is locked. Contended counts are exact.
//@ build: gcc -O1
//@ flags: -pthread -fno-builtin -rdynamic
//@ instrument: -i 0 -R ^(main|allocate)$
//@ env: ROCPROFSYS_TRACE_THREAD_LOCKS=on
//@ processes: 2
//@ calls: allocate > pthread_mutex_lock = 20000
//@ calls: allocate > pthread_mutex_unlock = 20000
//@ stdout: ^child 0$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void hold(void) { pthread_mutex_lock(&lock); }
static void release(void) { pthread_mutex_unlock(&lock); }

CALLED void *malloc(size_t size) {
    hold();
    void *block = arena + used;
    used += (size + 15) & ~15;
    release();
    return block;
}

CALLED void *calloc(size_t count, size_t size) { return malloc(count * size); }
CALLED void free(void *block) { OPAQUE(block); }

CALLED void allocate(void) {
    for (int call = 0; call < 4000; call++) OPAQUE(malloc(8));
}

CALLED void *worker(void *unused) {
    OPAQUE(malloc(8));
    allocate();
    return unused;
}

int main(void) {
    pthread_t threads[4];
    int status;
    pthread_atfork(hold, release, release);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, NULL);
    if (fork() == 0) {
        allocate();
        _exit(0);
    }
    wait(&status);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    printf("child %d\n", status);
}

// Threads are cancelled inside wrapped calls. Destructors run, and what they call is not taken for a
// part of the wait.
//@ build: g++ -O2
//@ flags: -pthread
//@ env: ROCPROFSYS_TRACE_THREAD_LOCKS=on
//@ calls: wait_for_condition > pthread_cond_wait = 1
//@ calls: wait_for_condition > pthread_mutex_unlock = 1
//@ calls: wait_for_thread > pthread_join = 1
//@ parents: tidy = wait_for_condition | wait_for_thread
//@ stdout: ^2 cancelled, 2 tidied, lock is free$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_t first;
static int tidied;

extern "C" CALLED void tidy() { tidied++; }

struct Guard {
    pthread_mutex_t *held;
    __attribute__((always_inline)) ~Guard() {
        tidy();
        if (held) pthread_mutex_unlock(held);
    }
};

extern "C" CALLED void *wait_for_condition(void *) {
    pthread_mutex_lock(&mutex);
    Guard guard{&mutex};
    for (;;) pthread_cond_wait(&never, &mutex);
}

extern "C" CALLED void *wait_for_thread(void *) {
    Guard guard{nullptr};
    pthread_join(first, nullptr);
    return nullptr;
}

static int cancel(pthread_t thread) {
    void *result;
    pthread_cancel(thread);
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED;
}

int main() {
    pthread_t second;
    pthread_create(&first, nullptr, wait_for_condition, nullptr);
    pthread_create(&second, nullptr, wait_for_thread, nullptr);
    int cancelled = cancel(second);
    cancelled += cancel(first);
    printf("%d cancelled, %d tidied, lock is %s\n", cancelled, tidied, pthread_mutex_trylock(&mutex) ? "held" : "free");
}

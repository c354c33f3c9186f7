/* Runs `target` while another thread waits for it, in each way that there is, and checks that no call
 * is interrupted and no signal lost. */
#include <assert.h>
#include <coz.h>
#include <errno.h>
#include <linux/futex.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "endless.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static atomic_int step, signals;
static pthread_t first;

__attribute__((noipa)) void target(void) { WORK(); }

/* A target that waits for a thread which it delays. */
__attribute__((noipa)) void target_that_spins(int until) {
    while (step < until) {}
}

static void on_signal(int number) { signals += number == SIGRTMIN; }

static void *partner(void *unused) {
    target();
    pthread_mutex_lock(&mutex);
    step = 1;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    target();
    sem_post(&semaphore);
    target();
    step = 2;
    syscall(SYS_futex, &step, FUTEX_WAKE_PRIVATE, 1);
    target();
    pthread_barrier_wait(&barrier);
    target_that_spins(3);
    target();
    assert(pthread_kill(first, SIGRTMIN) == 0);
    return unused;
}

static void *cancelled(void *unused) {
    sem_wait(&semaphore);
    return unused;
}

int main(void) {
    int rounds = 0;
    first = pthread_self();
    signal(SIGRTMIN, on_signal);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    for (; goes_on(); rounds++) {
        pthread_t thread;
        void *result;
        step = 0;
        assert(pthread_create(&thread, NULL, partner, NULL) == 0);
        pthread_mutex_lock(&mutex);
        while (step < 1) assert(pthread_cond_wait(&condition, &mutex) == 0);
        pthread_mutex_unlock(&mutex);
        assert(sem_wait(&semaphore) == 0);
        while (step < 2) assert(syscall(SYS_futex, &step, FUTEX_WAIT_PRIVATE, 1, NULL) == 0 || errno == EAGAIN);
        pthread_barrier_wait(&barrier);
        assert(poll(NULL, 0, 1) == 0);
        assert(sem_timedwait(&semaphore, &(struct timespec){0}) == -1 && errno == ETIMEDOUT);
        step = 3;
        assert(pthread_join(thread, NULL) == 0);

        pthread_create(&thread, NULL, cancelled, NULL);
        pthread_cancel(thread);
        assert(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
#pragma omp parallel num_threads(2)
        {
#pragma omp critical
            target();
#pragma omp task
            target();
        }
        COZ_PROGRESS;
    }
    assert(signals == rounds);
    puts("as expected");
}

// Calls each wrapped function a known number of times, and prints each result. The last line, on
// stderr, has the addresses of the objects.
#define _GNU_SOURCE
#include "../program.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <time.h>

#define SHOW(call) (errno = 77, result = (call), printf("%s: %d, errno %d\n", #call, result, errno))

static int result;
static const struct timespec past = {1, 0}, future = {4000000000, 0};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static sem_t may_end;

CALLED void *wake(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    return unused;
}

CALLED void mutexes(void) {
    pthread_t thread;
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &past));
    SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
    SHOW(pthread_cond_clockwait(&condition, &mutex, CLOCK_REALTIME, &past));
    SHOW(pthread_cond_broadcast(&condition));
    SHOW(pthread_create(&thread, NULL, wake, NULL));
    SHOW(pthread_cond_wait(&condition, &mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_timedjoin_np(thread, NULL, &future));
}

CALLED void other_locks(void) {
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &past));
    SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_REALTIME, &past));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &past));
    for (int reader = 0; reader < 4; reader++) SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    pthread_spin_init(&spinlock, 0);
    SHOW(pthread_spin_lock(&spinlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_unlock(&spinlock));
    pthread_barrier_init(&barrier, NULL, 1);
    SHOW(pthread_barrier_wait(&barrier));
}

CALLED int wake_c11(void *unused) {
    mtx_lock(&c11_mutex);
    cnd_signal(&c11_condition);
    return mtx_unlock(&c11_mutex);
}

CALLED void c11(void) {
    thrd_t thread;
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);
    SHOW(mtx_lock(&c11_mutex));
    SHOW(mtx_trylock(&c11_mutex));
    SHOW(mtx_timedlock(&c11_mutex, &past));
    SHOW(cnd_timedwait(&c11_condition, &c11_mutex, &past));
    SHOW(cnd_broadcast(&c11_condition));
    SHOW(thrd_create(&thread, wake_c11, NULL));
    SHOW(cnd_wait(&c11_condition, &c11_mutex));
    SHOW(mtx_unlock(&c11_mutex));
    SHOW(thrd_join(thread, NULL));
}

CALLED void *linger(void *value) {
    sem_wait(&may_end);
    return value;
}

CALLED void joins(void) {
    // Not on the stack, where the handles above are.
    pthread_t *threads = calloc(3, sizeof *threads);
    void *value;
    sem_init(&may_end, 0, 0);
    for (int i = 0; i < 3; i++) SHOW(pthread_create(&threads[i], NULL, linger, "value"));
    SHOW(pthread_setname_np(threads[0], "it's first"));
    SHOW(pthread_setname_np(threads[1], "a name that is too long"));
    SHOW(pthread_tryjoin_np(threads[0], &value));
    for (int i = 0; i < 3; i++) sem_post(&may_end);
    while (pthread_tryjoin_np(threads[0], &value) == EBUSY) sched_yield();
    SHOW(pthread_clockjoin_np(threads[1], NULL, CLOCK_REALTIME, &future));
    SHOW(pthread_join(threads[2], NULL));
    puts(value);
}

int main(void) {
    mutexes();
    other_locks();
    c11();
    joins();
    fprintf(stderr, "objects: %lu %lu %lu %lu %lu %lu %lu\n", (long)&mutex, (long)&condition, (long)&rwlock,
            (long)&spinlock, (long)&barrier, (long)&c11_mutex, (long)&c11_condition);
}

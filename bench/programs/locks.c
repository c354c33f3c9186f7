// locks PAIRS KIND: takes and releases a lock that nothing else wants, PAIRS times. KIND is mutex,
// rwlock or spin. Prints the nanoseconds that this took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

#ifdef FLOOR
#define READ_CLOCK() __asm__ volatile("" : : "r"(__rdtsc()))
#else
#define READ_CLOCK() (void)0
#endif
#define TIMED(call) (({ READ_CLOCK(); }), call, ({ READ_CLOCK(); }))

static long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *nothing(void *unused) { return unused; }

int main(int count, char **arguments) {
    if (count != 3) return 2;
    long left = atol(arguments[1]);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_spinlock_t spin;
    pthread_spin_init(&spin, 0);
    // Until there has been a second thread, glibc locks without atomic instructions.
    pthread_t thread;
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);

    long start = nanoseconds();
    if (!strcmp(arguments[2], "mutex"))
        while (left--) TIMED(pthread_mutex_lock(&mutex)), TIMED(pthread_mutex_unlock(&mutex));
    else if (!strcmp(arguments[2], "rwlock"))
        while (left--) TIMED(pthread_rwlock_rdlock(&rwlock)), TIMED(pthread_rwlock_unlock(&rwlock));
    else
        while (left--) TIMED(pthread_spin_lock(&spin)), TIMED(pthread_spin_unlock(&spin));
    printf("%ld\n", nanoseconds() - start);
}

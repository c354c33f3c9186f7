// Two threads wait for a spin lock. The release by the first is what the second has waited for.
//@ build: gcc -O1
//@ flags: -pthread
//@ env: ROCPROFSYS_CRITICAL_TRACE=1
//@ calls: main > pthread_spin_unlock = 1
//@ calls: contend > pthread_spin_unlock = 1
#include <pthread.h>
#include <sched.h>

static pthread_spinlock_t lock;

__attribute__((noipa)) static void *contend(void *unused) {
    pthread_spin_lock(&lock);
    // As it is if the other thread has not tried since the last release.
    lock = 0;
    pthread_spin_unlock(&lock);
    return unused;
}

int main(void) {
    pthread_t threads[2];
    pthread_spin_init(&lock, 0);
    pthread_spin_lock(&lock);
    for (int index = 0; index < 2; index++) pthread_create(&threads[index], 0, contend, 0);
    while (lock > -2) sched_yield();
    pthread_spin_unlock(&lock);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], 0);
}

// One thread waits for a lock. The other marks a moment of that wait with a `master`, and then lets go.
#include <omp.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static _Atomic clockid_t waiter;

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            while (!waiter) usleep(1000);
            // libomp spins, so a thread that has used this much time is inside the call.
            for (double start = seconds(waiter); seconds(waiter) < start + 0.005;) usleep(1000);
#pragma omp master
            usleep(1);
        } else {
            clockid_t own;
            pthread_getcpuclockid(pthread_self(), &own);
            waiter = own;
            omp_set_lock(&lock);
        }
        omp_unset_lock(&lock);
    }
}

// The source of the recordings in threads/: locks, OpenMP and a child.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, optnone)) static

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEPT void in_child(void) { usleep(30000); }
KEPT void produce(void) { usleep(20000); }
KEPT void consume(void) { usleep(10000); }

KEPT void locked(void) {
    pthread_mutex_lock(&lock);
    usleep(1000);
    pthread_mutex_unlock(&lock);
}

int main(void) {
    if (fork() == 0) in_child(), exit(0);
    wait(NULL);
    int item = 0;
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < 3; i++) locked();
#pragma omp single
        {
#pragma omp task depend(out : item)
            produce();
#pragma omp task depend(in : item)
            consume();
        }
    }
    return item;
}

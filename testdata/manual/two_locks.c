/* Takes one lock three times and another five times, and prints their addresses. */
#include <pthread.h>
#include <stdio.h>

int main(void) {
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < 8; i++) {
        pthread_mutex_lock(&locks[i >= 3]);
        pthread_mutex_unlock(&locks[i >= 3]);
    }
    printf("%p %p", (void *)&locks[0], (void *)&locks[1]);
}

// The library asks for the condition variables of glibc 2.2.5, which are one word long. It keeps them,
// unrecorded, whether its slots are bound early or late; the executable's are recorded.
//@ build: gcc -O1 -Wl,-z,{lazy,now}
//@ flags: -pthread
//@ library: libold.so -DOLD
//@ env: ROCPROFSYS_TRACE_THREAD_LOCKS=on
//@ calls: main > pthread_cond_timedwait = 1
//@ calls: pthread_cond_timedwait = 1
//@ calls: wait_the_old_way > pthread_mutex_lock = 1
//@ stdout: ^110 110$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

static const struct timespec past = {1, 0};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static union {
    pthread_cond_t condition;
    long words[6];
} shared;

#ifdef OLD
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

CALLED int wait_the_old_way(void) {
    pthread_mutex_lock(&mutex);
    int result = pthread_cond_timedwait(&shared.condition, &mutex, &past);
    // Only the old code puts a pointer into the first word and leaves the others alone.
    return shared.words[0] > 4096 && !shared.words[1] ? result : -1;
}
#else
int wait_the_old_way(void);

int main(void) {
    pthread_mutex_lock(&mutex);
    printf("%d %d\n", pthread_cond_timedwait(&shared.condition, &mutex, &past), wait_the_old_way());
}
#endif

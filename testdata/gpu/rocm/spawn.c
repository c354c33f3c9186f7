// Stands for std::thread: the SDK's threads begin in a library that is not ROCm's.
#include <pthread.h>

static void *begin(void *routine) { return ((void *(*)(void *))routine)(0); }

void spawn(void *(*routine)(void *)) {
    pthread_t thread;
    pthread_create(&thread, 0, begin, routine);
    pthread_detach(thread);
}

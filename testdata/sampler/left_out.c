// A library, named by the argument, starts a thread. Then the program starts one.
#include <dlfcn.h>
#include <pthread.h>

#include "spin.h"

static void run_thread(void *(*routine)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

#ifdef LIBRARY
// Long enough for the search for unannounced threads to come by.
static void *in_library(void *unused) {
    SPIN(250);
    return NULL;
}

void start(void) { run_thread(in_library); }
#else
static void *in_program(void *unused) {
    SPIN(80);
    return NULL;
}

int main(int count, char **arguments) {
    void (*start)(void) = dlsym(dlopen(arguments[1], RTLD_NOW), "start");
    start();
    run_thread(in_program);
}
#endif

/* Stops and starts tracing. Each function is named after the state in which it is called. */
#include <pthread.h>
#include <rocprofiler-systems/user.h>

#define FUNCTION(name) __attribute__((noinline)) void *name(void *unused) { __asm__ volatile(""); return unused; }
FUNCTION(at_first)
FUNCTION(started)
FUNCTION(stopped)

static inline __attribute__((always_inline)) void in_a_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, 0, function, 0);
    pthread_join(thread, 0);
}

int main(void) {
    at_first(0);
    rocprofsys_user_start_trace();
    started(0);
    in_a_thread(started);

    rocprofsys_user_stop_thread_trace();
    stopped(0);
    in_a_thread(started);
    rocprofsys_user_start_thread_trace();
    started(0);

    rocprofsys_user_stop_trace();
    rocprofsys_user_push_region("region");
    stopped(0);
    in_a_thread(stopped);
    return rocprofsys_user_pop_region("region");
}

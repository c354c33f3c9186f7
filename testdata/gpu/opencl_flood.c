// Usage: opencl_flood KERNELS THREADS ENDING. Each thread launches so many kernels on its own queue,
// every other one with an event. The ending is `return`, `stuck` (three more never start) or `fork`.
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "opencl.h"

static long kernels;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

void *flood(void *unused) {
    cl_command_queue queue = CL(CreateCommandQueue)(context, device, 0, NULL);
    LAUNCH(queue, increment, 0, NULL, NULL);
    CHECK(CL(Finish)(queue));
    double start = now_ns();
    for (long done = 1; done < kernels; done++) {
        cl_event event;
        LAUNCH(queue, increment, 0, NULL, done % 2 ? &event : NULL);
        if (done % 2) CHECK(CL(ReleaseEvent)(event));
        if (done % 100 == 0) CHECK(CL(Finish)(queue));
    }
    CHECK(CL(Finish)(queue));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "%.0f ns a kernel, %ld KiB\n", (now_ns() - start) / kernels, usage.ru_maxrss);
    return unused;
}

int main(int unused, char **arguments) {
    pthread_t threads[8];
    int count = atoi(arguments[2]);
    kernels = atol(arguments[1]);
    set_up();
    for (int at = 0; at < count; at++) pthread_create(&threads[at], NULL, flood, NULL);
    for (int at = 0; at < count; at++) pthread_join(threads[at], NULL);
    if (strcmp(arguments[3], "return") == 0) return 0;

    cl_command_queue queue = CL(CreateCommandQueue)(context, device, 0, NULL);
    cl_event never = CL(CreateUserEvent)(context, NULL);
    for (int at = 0; at < 3; at++) LAUNCH(queue, reverse, 1, &never, NULL);
    if (strcmp(arguments[3], "fork") == 0 && fork() > 0) wait(NULL);
    now_ns();
}

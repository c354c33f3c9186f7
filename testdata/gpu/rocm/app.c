// Uses the double of ROCm. The first argument says how; see main.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libraries.h"

#define KEPT __attribute__((noipa)) static

static struct kernel saxpy = {"_Z5saxpyPffi.kd", 30000}, reduce = {"_ZN4math6reduceIdEEvPT_.kd", 20000},
                     spill = {"spill.kd", 10000, .scratch = 65536, .migrated = 8192}, node = {"node.kd", 5000},
                     raw = {"raw.kd", 4000}, hidden = {"hidden.kd", 1000}, tiny = {"tiny.kd", 100};
static const struct sizes ONE = {1, 1, 1};

KEPT void upload(void *buffer, void *stream) { hipMemcpyAsync(buffer, "", 4096, TO_DEVICE, stream); }
KEPT void download(void *buffer) { hipMemcpy(0, buffer, 2048, TO_HOST); }

KEPT void step(void *stream, uint32_t blocks) {
    hipLaunchKernel(&saxpy, (struct sizes){blocks, 2, 1}, (struct sizes){64, 4, 1}, 128, stream);
}

KEPT void *second_gpu(void *event) {
    hipSetDevice(1);
    hipStreamWaitEvent(0, event);
    hipLaunchKernel(&reduce, (struct sizes){8, 1, 1}, ONE, 0, 0);
    download(0);
    hipDeviceSynchronize();
    return 0;
}

KEPT void exchange(void) {
    struct communicator all = {.size = 4, .rank = 1};
    ncclSend(100, FLOAT_32, 2, &all);
    ncclSend(100, FLOAT_32, 9, &all);
    ncclAllGather(10, INT_64, &all);
    ncclBroadcast(1000, BFLOAT_16, 1, &all);
    ncclBroadcast(3000, BFLOAT_16, 0, &all);
}

KEPT void tour(void) {
    void *buffer, *stream, *event = &event;
    hipModuleGetFunction(0, 0, "a \"name\"");
    hipMalloc(&buffer, 1 << 20);
    hipStreamCreate(&stream);
    upload(buffer, stream);
    for (uint32_t blocks = 1; blocks <= 3; blocks++) step(stream, blocks);
    hipEventRecord(event, stream);
    hipLaunchKernel(&spill, ONE, ONE, 0, 0);
    hipStreamSynchronize(stream);
    hipEventSynchronize(event);
    pthread_t thread;
    pthread_create(&thread, 0, second_gpu, event);
    pthread_join(thread, 0);
    roctxProfilerPause(0);
    hipLaunchKernel(&hidden, ONE, ONE, 0, stream);
    roctxProfilerResume(0);
    exchange();
    rocDecDestroyDecoder(0);
    rocJpegDestroy(0);
    hipFree(buffer);
    dispatch_without_hip(&raw);
    // Nothing waits for these but the SDK, as it ends.
    hipGraphLaunch(&node, stream);
}

KEPT void launch(long count) {
    while (count--) hipLaunchKernel(&tiny, ONE, ONE, 0, 0);
    hipDeviceSynchronize();
}

// Through pointers that no import leads to, as Python's ctypes would.
KEPT void mark(void) {
    void *library = dlopen("libamdhip64.so", RTLD_NOW);
    int (*push)(const char *) = dlsym(library, "roctxRangePushA"), (*pop)(void) = dlsym(library, "roctxRangePop");
    uint64_t (*start)(const char *) = dlsym(library, "roctxRangeStartA");
    int (*stop)(uint64_t) = dlsym(library, "roctxRangeStop");
    roctxRangePushA("imported");
    push("looked up");
    stop(start("overlapping"));
    launch(1);
    pop();
    roctxRangePop();
}

KEPT void in_child(void (*work)(long), long count) {
    fflush(stdout);
    if (fork() == 0) work(count), exit(0);
    wait(0);
}

KEPT void only_call(long device) { hipSetDevice(device); }

// A signal for the process must wait for the program, and not go to a thread of the SDK.
KEPT void take_signal(void) {
    sigset_t set;
    int taken;
    sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, 0);
    kill(getpid(), SIGUSR1);
    sigwait(&set, &taken);
    // This waits for every thread.
    printf("took %d, %d\n", taken, setuid(getuid()));
}

int main(int count, char **words) {
    const char *how = words[1];
    long number = count > 2 ? atol(words[2]) : 0;
    __hipRegisterFatBinary(0);
    if (!strcmp(how, "tour")) tour();
    else if (!strcmp(how, "mark")) mark();
    else if (!strcmp(how, "fork-first")) in_child(launch, 2 * number), launch(number);
    else launch(number);
    printf("%s, with the environment %s\n", how, getenv("ROCPROFILER_REGISTER_FORCE_LOAD") ? "changed" : "as it was");
    fflush(stdout);
    if (!strcmp(how, "fork")) in_child(only_call, 0);
    if (!strcmp(how, "signal")) take_signal();
    if (!strcmp(how, "wait")) getchar();
    if (!strcmp(how, "exec")) execl("/bin/true", "true", NULL);
    // These leave one kernel running.
    if (!strcmp(how, "_exit")) hipLaunchKernel(&tiny, ONE, ONE, 0, 0), _exit(3);
    if (!strcmp(how, "abort")) hipLaunchKernel(&tiny, ONE, ONE, 0, 0), abort();
    return 0;
}

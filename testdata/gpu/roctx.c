// Every kind of ROCTx call, with its result printed. With -DSDK also those of the newer library.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);
int roctxNameOsThread(const char *name);

#define SHOW(call) printf("%s = %ld\n", #call, (long)(call))

void leaf(void) {}

void *worker(void *range) {
#ifdef SDK
    char name[16];
    SHOW(roctxNameOsThread("a worker with a long name"));
    pthread_getname_np(pthread_self(), name, sizeof name);
    SHOW(name[0]);
#endif
    SHOW(roctxRangePushA("on the worker"));
    roctxRangeStop(*(uint64_t *)range);
    SHOW(roctxRangePop());
    return NULL;
}

int main(void) {
    SHOW(roctxRangePop());
    SHOW(roctxRangePushA("outer"));
    for (int step = 0; step < 3; step++) {
        SHOW(roctxRangePushA("step"));
        leaf();
        roctxMarkA("tick");
        SHOW(roctxRangePop());
    }
    roctxMarkA(NULL);

    uint64_t handed = roctxRangeStartA("handed over"), crossing = roctxRangeStartA("crossing");
    SHOW(handed);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &handed);
    pthread_join(thread, NULL);
    roctxRangeStop(crossing);
    roctxRangeStop(crossing);
    SHOW(roctxRangeStartA("never stopped"));
#ifdef SDK
    SHOW(roctxProfilerPause(0));
    roctxMarkA("paused");
    roctxRangeStop(roctxRangeStartA("paused"));
    SHOW(roctxRangePushA("paused"));
    SHOW(roctxProfilerResume(0));
    SHOW(roctxRangePop());
#endif
    roctxMarkA("last");
    SHOW(roctxRangePop());
}

// A double of ROCm, in the three parts that the real one has:
//
//   libraries.c   HIP, HSA, ROCTx, RCCL, rocDecode and rocJPEG, with two GPUs that only pass time
//   register.c    rocprofiler-register, to which each of those shows its table of functions
//   sdk_*.c       rocprofiler-sdk, which gets the tables if there is a tool, and fills them in
//
// These variables make it misbehave or report:
//
//   DOUBLE_DROP=N    drops every Nth record        DOUBLE_FAIL=KIND   refuses that kind of tracing
//   DOUBLE_SHORT=N   cuts every Nth record short   DOUBLE_BUSY=1      its thread uses CPU time
//   DOUBLE_TIME=1    prints the cycles that the tool spent on records, on launches and on calls
//   DOUBLE_UNANNOUNCED=1  starts a thread that no tool is told of   DOUBLE_OTHER_HALF=1  every other flush finds nothing
#pragma once
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sdk.h"

#include "functions.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define INTERNAL __attribute__((visibility("hidden")))
enum { MOST_CONTEXTS = 4, MOST_KINDS = 40, GPUS = 2 };

#define FUNCTION_ID(kind, library, name, ...) ID_##name,
enum function { FUNCTIONS(FUNCTION_ID) FUNCTION_COUNT };

struct call {
    enum function function;
    void *data;
    uint64_t correlation, outer_correlation;
    T(user_data) words[MOST_CONTEXTS];
};

// What a GPU does. A device of -1 is the host.
struct work {
    enum { KERNEL, COPY, ALLOCATE, FREE, SCRATCH_ALLOCATE, SCRATCH_FREE, MIGRATE } kind;
    int device, source;
    uint64_t queue, kernel, address, bytes, start, end;
    T(dim3) blocks, block;
    // The SDK's own, from the launch to the completion.
    uint64_t correlation, thread, dispatch, counter_set;
    T(user_data) externals[MOST_CONTEXTS];
};

// The table that the libraries register. It stays empty without a tool.
struct table {
    void (*enter)(struct call *);
    void (*leave)(struct call *);
    void (*load_kernel)(uint64_t id, const char *name);
    void (*launch)(struct work *);
    void (*complete)(struct work *);
    // Set by the libraries: waits for all work.
    void (*drain)(void);
};

static inline uint64_t boot_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static inline long knob(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

// The parts of the SDK share these.
struct context {
    bool is_active, wants_record[MOST_KINDS], wants_function[FUNCTION_COUNT];
    T(callback_tracing_cb) on_call[MOST_KINDS];
    void *call_data[MOST_KINDS];
    T(external_correlation_id_request_cb) on_launch;
    uint64_t launch_kinds;
};
INTERNAL extern struct context contexts[MOST_CONTEXTS];
INTERNAL extern __thread uint64_t current_correlation;
INTERNAL extern int start_status, end_status;
INTERNAL void start_thread(void *(*routine)(void *));
INTERNAL uint64_t new_correlation(void);
INTERNAL T(status) may_configure(const char *kind);
INTERNAL void trace_calls(struct table *), trace_work(struct table *), restart_buffer(void), report_time(void);
INTERNAL void put_record(int context, uint32_t kind, void *record, size_t size);
INTERNAL void choose_counters(struct work *), report_counters(struct work *);
INTERNAL T(kernel_dispatch_info) dispatch_info(const struct work *);
INTERNAL T(agent_id) agent_of(int device);
INTERNAL void need_driver(void);
INTERNAL extern uint64_t launch_cycles, call_cycles;

// The double of the SDK: finding, starting and finishing tools. See double.h.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "double.h"

struct context contexts[MOST_CONTEXTS];
// Each is 0 before, -1 during and 1 after.
int start_status, end_status;

static T(configure_func) forced;
static T(tool_configure_result) *tools[2];
static T(internal_thread_library_cb) before_thread, after_thread;
static struct table *hsa;
static pid_t process_of_hsa;

void spawn(void *(*routine)(void *));

void start_thread(void *(*routine)(void *)) {
    if (before_thread) before_thread(ROCPROFILER_LIBRARY, 0);
    spawn(routine);
    if (after_thread) after_thread(ROCPROFILER_LIBRARY, 0);
}

void need_driver(void) {
    if (access("/sys/class/kfd/kfd/topology/nodes", F_OK)) abort();
}

T(status) may_configure(const char *kind) {
    if (start_status != -1) return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
    bool fails = getenv("DOUBLE_FAIL") && !strcmp(getenv("DOUBLE_FAIL"), kind);
    return fails ? ROCPROFILER_STATUS_ERROR : ROCPROFILER_STATUS_SUCCESS;
}

// It does not flush a buffer: that is for the tool to do.
static void finalize(void) {
    end_status = -1;
    // The real one can wait for the kernels and threads of the parent.
    while (hsa && process_of_hsa != getpid()) pause();
    if (hsa) hsa->drain();
    for (int index = 0; index < MOST_CONTEXTS; index++) contexts[index].is_active = false;
    for (int index = 0; index < 2; index++)
        if (tools[index] && tools[index]->finalize) tools[index]->finalize(tools[index]->tool_data);
    end_status = 1;
    report_time();
}

static void initialize(void) {
    if (start_status) return;
    start_status = -1;
    atexit(finalize);
    T(configure_func) found[] = {forced, dlsym(RTLD_DEFAULT, "rocprofiler_configure")};
    for (int index = 0; index < 2; index++)
        if (found[index]) tools[index] = found[index](SDK_VERSION, "double", index, &(T(client_id)){0});
    for (int index = 0; index < 2; index++)
        if (tools[index]) tools[index]->initialize(0, tools[index]->tool_data);
    pthread_atfork(0, 0, restart_buffer);
    start_status = 1;
}

__attribute__((constructor)) static void on_load(void) {
    if (knob("ROCPROFILER_LIBRARY_CTOR")) initialize();
}

T(status) rocprofiler_is_initialized(int *status) {
    *status = start_status;
    return ROCPROFILER_STATUS_SUCCESS;
}

T(status) rocprofiler_force_configure(T(configure_func) configure) {
    if (start_status) return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
    setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
    forced = configure;
    initialize();
    return ROCPROFILER_STATUS_SUCCESS;
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables, uint64_t count) {
    initialize();
    // The real run-time's tables are left as they are.
    if (version != 1) return 0;
    struct table *table = tables[0];
    // Twice would report every call twice.
    if (table->enter || instance) abort();
    trace_calls(table);
    if (!strcmp(name, "hsa")) trace_work(hsa = table), process_of_hsa = getpid();
    return 0;
}

T(status) rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch) {
    *major = SDK_VERSION / 10000, *minor = SDK_VERSION / 100 % 100, *patch = SDK_VERSION % 100;
    return ROCPROFILER_STATUS_SUCCESS;
}

const char *rocprofiler_get_status_string(T(status) status) { return "The double says no"; }

T(status) rocprofiler_at_internal_thread_create(T(internal_thread_library_cb) before,
                                                T(internal_thread_library_cb) after, int libraries, void *data) {
    if (libraries & ROCPROFILER_LIBRARY) before_thread = before, after_thread = after;
    return ROCPROFILER_STATUS_SUCCESS;
}

T(status) rocprofiler_create_context(T(context_id) *context) {
    static int count;
    T(status) status = context->handle ? ROCPROFILER_STATUS_ERROR : may_configure("CONTEXT");
    if (!status) context->handle = ++count;
    return status;
}

static void *idle(void *unused) {
    for (;;) pause();
}

T(status) rocprofiler_start_context(T(context_id) context) {
    // So does 0.6 start the thread for counters: without a word to the tools.
    if (knob("DOUBLE_UNANNOUNCED")) spawn(idle);
    contexts[context.handle].is_active = true;
    return ROCPROFILER_STATUS_SUCCESS;
}

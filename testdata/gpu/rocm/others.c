// What else a process with ROCm may hold, by the macro that is defined.
#include <dlfcn.h>
#include <stdio.h>

#include "sdk.h"

#if defined EARLY
// A library with device code registers that in its constructor, which may run before ours.
int __hipRegisterFatBinary(const void *);
__attribute__((constructor)) static void register_code(void) { __hipRegisterFatBinary(0); }

#elif defined LOADER
// Runs app.c as a plugin, so that ROCm comes late and not into the global scope.
int main(int count, char **words) {
    int (*run)(int, char **) = dlsym(dlopen("./plugin.so", RTLD_LAZY), "main");
    return run(count, words);
}

#elif defined TOOL
// Another tool of the SDK, which counts the calls of HIP.
T(status) rocprofiler_create_context(T(context_id) *), rocprofiler_start_context(T(context_id));
T(status) rocprofiler_configure_callback_tracing_service(T(context_id), T(callback_tracing_kind),
    const T(tracing_operation) *, size_t, T(callback_tracing_cb), void *);
static int calls;

static void count(T(callback_tracing_record) record, T(user_data) *word, void *data) {
    calls += record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT;
}

static int initialize(void (*finalize)(T(client_id)), void *data) {
    T(context_id) context = {0};
    rocprofiler_create_context(&context);
    rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, 0, 0, count, 0);
    return rocprofiler_start_context(context);
}

static void finalize(void *data) { printf("the other tool saw %d calls\n", calls); }

T(tool_configure_result) *rocprofiler_configure(uint32_t version, const char *text, uint32_t priority, T(client_id) *id) {
    static T(tool_configure_result) tool = {sizeof tool, initialize, finalize};
    return &tool;
}
#endif

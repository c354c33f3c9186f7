// The double of the SDK: callbacks around calls, and for kernels that are loaded. See double.h.
#define _GNU_SOURCE
#include <unistd.h>
#include <x86intrin.h>

#include "double.h"

#define KIND(name) [ROCPROFILER_CALLBACK_TRACING_##name] = #name,
static const char *const KINDS[MOST_KINDS] = {
    KIND(HSA_CORE_API) KIND(HSA_AMD_EXT_API) KIND(HSA_IMAGE_EXT_API) KIND(HSA_FINALIZE_EXT_API)
    KIND(HIP_RUNTIME_API) KIND(HIP_COMPILER_API) KIND(MARKER_CORE_API) KIND(MARKER_CONTROL_API) KIND(CODE_OBJECT)
    SINCE_0_5(KIND(RCCL_API)) SINCE_0_6(KIND(ROCDECODE_API)) SINCE_1(KIND(ROCJPEG_API))
};

#define ARGUMENT(library, function, name, type) \
    {#name, type, offsetof(T(callback_tracing_##library##_api_data), args.function.name)},
#define FUNCTION(kind, library, name, ...) \
    {ROCPROFILER_CALLBACK_TRACING_##kind, #name, {EACH(ARGUMENT, library, name, __VA_ARGS__)}},
// A function's operation is its place here.
static const struct {
    T(callback_tracing_kind) kind;
    const char *name;
    struct { const char *name, *type; size_t offset; } arguments[8];
} FUNCTION_LIST[] = {FUNCTIONS(FUNCTION)};

__thread uint64_t current_correlation;

uint64_t new_correlation(void) {
    static _Atomic uint64_t last;
    return ++last;
}

static bool wants(int context, enum function function) {
    return contexts[context].is_active && contexts[context].wants_function[function] && !end_status;
}

static void tell(int context, T(callback_tracing_kind) kind, int operation, T(callback_phase) phase, struct call *call) {
    static __thread uint64_t thread;
    T(callback_tracing_record) record = {
        .context_id = {context}, .thread_id = thread ? thread : (thread = gettid()),
        .correlation_id = {.internal = call->correlation},
        .kind = kind, .operation = operation, .phase = phase, .payload = call->data,
    };
    uint64_t before = __rdtsc();
    contexts[context].on_call[kind](record, &call->words[context], contexts[context].call_data[kind]);
    call_cycles += __rdtsc() - before;
}

// A call that no tool wants has no correlation id.
static void enter(struct call *call) {
    call->outer_correlation = current_correlation;
    for (int context = 0; context < MOST_CONTEXTS; context++) {
        if (!wants(context, call->function)) continue;
        if (!call->correlation) current_correlation = call->correlation = new_correlation();
        tell(context, FUNCTION_LIST[call->function].kind, call->function, ROCPROFILER_CALLBACK_PHASE_ENTER, call);
    }
}

static void leave(struct call *call) {
    for (int context = 0; context < MOST_CONTEXTS; context++)
        if (call->correlation && wants(context, call->function))
            tell(context, FUNCTION_LIST[call->function].kind, call->function, ROCPROFILER_CALLBACK_PHASE_EXIT, call);
    current_correlation = call->outer_correlation;
}

// The name lasts only as long as the callback.
static void load_kernel(uint64_t id, const char *name) {
    char *copy = strdup(name);
    T(callback_tracing_code_object_load_data) code = {
        .size = sizeof code, .code_object_id = 100 + id, .rocp_agent = agent_of(0), .uri = "file:///app#offset=8192",
    };
    T(callback_tracing_code_object_kernel_symbol_register_data) symbol = {
        .size = sizeof symbol, .kernel_id = id, .code_object_id = 100 + id, .kernel_name = copy, .kernarg_segment_size = 24,
        .group_segment_size = 512, .private_segment_size = 16, .sgpr_count = 32, .arch_vgpr_count = 48,
    };
    T(callback_tracing_kind) kind = ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT;
    for (int context = 0; context < MOST_CONTEXTS; context++) {
        if (!contexts[context].is_active || !contexts[context].on_call[kind]) continue;
        tell(context, kind, ROCPROFILER_CODE_OBJECT_LOAD, ROCPROFILER_CALLBACK_PHASE_ENTER, &(struct call){.data = &code});
        tell(context, kind, ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, ROCPROFILER_CALLBACK_PHASE_ENTER,
             &(struct call){.data = &symbol});
    }
    explicit_bzero(copy, strlen(copy));
    free(copy);
}

void trace_calls(struct table *table) { table->enter = enter, table->leave = leave, table->load_kernel = load_kernel; }

T(status) rocprofiler_configure_callback_tracing_service(T(context_id) id, T(callback_tracing_kind) kind,
                                                         SINCE_0_5(const) T(tracing_operation) *operations, size_t count,
                                                         T(callback_tracing_cb) callback, void *data) {
    struct context *context = &contexts[id.handle];
    T(status) status = context->on_call[kind] ? ROCPROFILER_STATUS_ERROR : may_configure(KINDS[kind]);
    if (status) return status;
    context->on_call[kind] = callback, context->call_data[kind] = data;
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        bool is_listed = count == 0;
        for (size_t index = 0; index < count; index++) is_listed |= operations[index] == function;
        context->wants_function[function] |= is_listed && FUNCTION_LIST[function].kind == kind;
    }
    return status;
}

T(status) rocprofiler_query_callback_tracing_kind_name(T(callback_tracing_kind) kind, const char **name, uint64_t *length) {
    *name = kind < (int)MOST_KINDS ? KINDS[kind] : 0;
    return *name ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND;
}

#if SDK_VERSION >= 500
typedef T(tracing_operation) operation_t;
#else
typedef uint32_t operation_t;
#endif
T(status) rocprofiler_query_callback_tracing_kind_operation_name(T(callback_tracing_kind) kind, operation_t operation,
                                                                 const char **name, uint64_t *length) {
    *name = FUNCTION_LIST[operation].name;
    return ROCPROFILER_STATUS_SUCCESS;
}

T(status) rocprofiler_iterate_callback_tracing_kind_operations(T(callback_tracing_kind) kind,
                                                               T(callback_tracing_kind_operation_cb) callback, void *data) {
    for (int function = 0; function < FUNCTION_COUNT; function++)
        if (FUNCTION_LIST[function].kind == kind && callback(kind, function, data)) break;
    return ROCPROFILER_STATUS_SUCCESS;
}

// The real addresses lie in a copy that is gone. These cannot be read at all.
T(status) rocprofiler_iterate_callback_tracing_kind_operation_args(T(callback_tracing_record) record,
    T(callback_tracing_operation_args_cb) callback, int32_t most_followed, void *data) {
    const char *kind = KINDS[record.kind];
    if (!strcmp(kind, "RCCL_API") || !strcmp(kind, "ROCJPEG_API") || (SDK_VERSION < 10000 && !strcmp(kind, "ROCDECODE_API")))
        return ROCPROFILER_STATUS_ERROR;
    __auto_type arguments = FUNCTION_LIST[record.operation].arguments;
    for (int index = 0; arguments[index].name; index++)
        if (callback(record.kind, record.operation, index, (void *)(1000 + arguments[index].offset), 0,
                     arguments[index].type, arguments[index].name, "", 0, data))
            break;
    return ROCPROFILER_STATUS_SUCCESS;
}

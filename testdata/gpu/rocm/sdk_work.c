// The double of the SDK: the records of what the GPUs do. See double.h.
#define _GNU_SOURCE
#include <unistd.h>
#include <x86intrin.h>

#include "double.h"

#define KIND(name) ROCPROFILER_BUFFER_TRACING_##name
#define NAMED(name) [KIND(name)] = #name,
static const char *const KINDS[MOST_KINDS] = {
    NAMED(MEMORY_COPY) NAMED(KERNEL_DISPATCH) NAMED(SCRATCH_MEMORY) SINCE_0_6(NAMED(MEMORY_ALLOCATION))
#if SDK_VERSION >= 10000
    NAMED(KFD_PAGE_MIGRATE)
#else
    NAMED(PAGE_MIGRATION)
#endif
};

T(kernel_dispatch_info) dispatch_info(const struct work *work) {
    T(dim3) blocks = work->blocks, block = work->block;
    return (T(kernel_dispatch_info)){
        .size = 72, .agent_id = agent_of(work->device), .queue_id = {work->queue}, .kernel_id = work->kernel,
        .dispatch_id = work->dispatch, .private_segment_size = 16, .group_segment_size = 512 + work->bytes,
        .workgroup_size = block, .grid_size = {blocks.x * block.x, blocks.y * block.y, blocks.z * block.z},
    };
}

static int direction(const struct work *work) {
    return work->source < 0 ? ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE : ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST;
}

static void launch(struct work *work) {
    static _Atomic uint64_t last_dispatch;
    static __thread uint64_t thread;
    work->thread = thread ? thread : (thread = gettid());
    work->correlation = current_correlation ? current_correlation : new_correlation();
    if (work->kind != KERNEL && work->kind != COPY) return;
    if (work->kind == KERNEL) work->dispatch = ++last_dispatch;
    int request = work->kind == KERNEL ? ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH
                                       : ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY;
    for (int id = 0; id < MOST_CONTEXTS; id++) {
        struct context *context = &contexts[id];
        bool is_wanted = context->wants_record[work->kind == KERNEL ? KIND(KERNEL_DISPATCH) : KIND(MEMORY_COPY)];
        if (!context->is_active || !is_wanted || !(context->launch_kinds >> request & 1)) continue;
        uint64_t before = __rdtsc();
        context->on_launch(thread, (T(context_id)){id}, request, direction(work), work->correlation, &work->externals[id], 0);
        launch_cycles += __rdtsc() - before;
    }
    if (work->kind == KERNEL) choose_counters(work);
}

#define PUT(name, type, ...) do { \
    T(buffer_tracing_##type##_record) record = {.kind = KIND(name), __VA_ARGS__}; \
    put_record(context, KIND(name), &record, sizeof record); \
} while (0)
#define TIMES .start_timestamp = work->start, .end_timestamp = work->end
#define LAUNCHED TIMES, .thread_id = work->thread, .correlation_id = {work->correlation, work->externals[context]}

static void put_migration(int context, const struct work *work) {
    uint64_t first = work->address, past = first + work->bytes;
    SINCE_0_6(T(agent_id) from = agent_of(work->source), to = agent_of(work->device);)
#if SDK_VERSION >= 10000
    PUT(KFD_PAGE_MIGRATE, kfd_page_migrate, TIMES, .start_address = {.value = first}, .end_address = {.value = past},
        .src_agent = from, .dst_agent = to);
#elif SDK_VERSION >= 600
    PUT(PAGE_MIGRATION, page_migration, .operation = ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_START,
        .timestamp = work->start, .args.page_migrate_start = {first, past - 1, from, to});
    PUT(PAGE_MIGRATION, page_migration, .operation = ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_END,
        .timestamp = work->end, .args.page_migrate_end = {first, past - 1, from, to});
#else
    PUT(PAGE_MIGRATION, page_migration, .operation = ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE, TIMES,
        .page_migrate = {first, past - 1, work->source + 1, work->device + 1});
#endif
}

static void put(int context, const struct work *work) {
    T(agent_id) agent = agent_of(work->device);
    switch (work->kind) {
    case KERNEL:
        PUT(KERNEL_DISPATCH, kernel_dispatch, LAUNCHED, .dispatch_info = dispatch_info(work));
        break;
    case COPY:
        PUT(MEMORY_COPY, memory_copy, LAUNCHED, .dst_agent_id = agent, .src_agent_id = agent_of(work->source), .bytes = work->bytes,
            .operation = direction(work));
        break;
    case ALLOCATE:
        SINCE_0_6(PUT(MEMORY_ALLOCATION, memory_allocation, LAUNCHED, .operation = ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE,
                      .agent_id = agent, .address = {.ptr = (void *)work->address}, .allocation_size = work->bytes));
        break;
    case FREE:
        SINCE_0_6(PUT(MEMORY_ALLOCATION, memory_allocation, LAUNCHED, .operation = ROCPROFILER_MEMORY_ALLOCATION_FREE,
                      .address = {.ptr = (void *)work->address}));
        break;
    case SCRATCH_ALLOCATE:
        PUT(SCRATCH_MEMORY, scratch_memory, LAUNCHED, .operation = ROCPROFILER_SCRATCH_MEMORY_ALLOC, .agent_id = agent,
#if SDK_VERSION >= 10000 && !defined(NO_SCRATCH_BYTES)
            .allocation_size = work->bytes,
#endif
            .queue_id = {work->queue});
        break;
    case SCRATCH_FREE:
        PUT(SCRATCH_MEMORY, scratch_memory, LAUNCHED, .operation = ROCPROFILER_SCRATCH_MEMORY_FREE, .agent_id = agent,
            .queue_id = {work->queue});
        break;
    case MIGRATE:
        put_migration(context, work);
    }
}

static void complete(struct work *work) {
    for (int context = 0; context < MOST_CONTEXTS; context++) put(context, work);
    if (work->counter_set) report_counters(work);
}

void trace_work(struct table *table) { table->launch = launch, table->complete = complete; }

T(status) rocprofiler_query_buffer_tracing_kind_name(T(buffer_tracing_kind) kind, const char **name, uint64_t *length) {
    *name = kind < (int)MOST_KINDS ? KINDS[kind] : 0;
    return *name ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND;
}

T(status) rocprofiler_configure_buffer_tracing_service(T(context_id) context, T(buffer_tracing_kind) kind,
                                                       SINCE_0_5(const) T(tracing_operation) *operations, size_t count, T(buffer_id) buffer) {
    T(status) status = buffer.handle == 1 ? may_configure(KINDS[kind]) : ROCPROFILER_STATUS_ERROR;
    if (strstr(KINDS[kind], "PAGE") && (need_driver(), access("/dev/kfd", R_OK | W_OK))) abort();
    // The real one aborts later, at the first scratch memory.
    bool knows_queues = contexts[context.handle].wants_record[ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH];
    if (SDK_VERSION < 500 && strstr(KINDS[kind], "SCRATCH") && !knows_queues) abort();
    contexts[context.handle].wants_record[kind] = !status;
    return status;
}

T(status) rocprofiler_configure_external_correlation_id_request_service(T(context_id) context,
    SINCE_0_5(const) T(external_correlation_id_request_kind) *kinds, size_t count, T(external_correlation_id_request_cb) callback, void *data) {
    contexts[context.handle].on_launch = callback;
    while (count--) contexts[context.handle].launch_kinds |= 1ull << kinds[count];
    return ROCPROFILER_STATUS_SUCCESS;
}

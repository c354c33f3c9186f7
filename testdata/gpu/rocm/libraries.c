// The double of ROCm's run-time libraries. See double.h. One thread at a time may use the GPUs.
#include "double.h"

#include "libraries.h"

enum library { hip, hsa, marker, rccl, rocdecode, rocjpeg, LIBRARIES };
static const char *const NAMES[] = {"hip", "hsa", "roctx", "rccl", "rocdecode", "rocjpeg"};
static struct table tables[LIBRARIES];

int rocprofiler_register_library_api_table(const char *, void *, uint32_t, void **, uint64_t, uint64_t *);
static void drain(void);

// Each library registers at its first call.
static struct table *table_of(enum library library) {
    struct table *table = &tables[library];
    if (!table->drain) {
        table->drain = drain;
#ifndef WITHOUT_REGISTER
        rocprofiler_register_library_api_table(NAMES[library], 0, 1, (void **)&table, 1, &(uint64_t){0});
#endif
    }
    return table;
}

struct traced { struct table *table; struct call call; };
static void end_call(struct traced *traced) {
    if (traced->table->leave) traced->table->leave(&traced->call);
}
// Traces the rest of the block.
#define TRACE(library, name, ...) \
    T(callback_tracing_##library##_api_data) data = {.size = sizeof data __VA_OPT__(, .args.name = {__VA_ARGS__})}; \
    __attribute__((cleanup(end_call))) struct traced traced = {table_of(library), {ID_##name, &data}}; \
    if (traced.table->enter) traced.table->enter(&traced.call)

struct stream { int device; uint64_t queue, busy_until; };
static struct stream null_streams[GPUS] = {{0, 1}, {1, 2}};
static __thread int device;
static struct work pending[32];
static size_t pending_count;

// Completions come in the opposite order of the launches.
static void drain(void) {
    while (pending_count) {
        struct work *work = &pending[--pending_count];
        while (boot_ns() <= work->end + 2000) {}
        if (tables[hsa].complete) tables[hsa].complete(work);
    }
}

static struct stream *stream_of(void *stream) { return stream ? stream : &null_streams[device]; }

static void submit(struct work work, uint64_t ns, struct stream *stream) {
    if (pending_count == COUNT(pending)) drain();
    if (table_of(hsa)->launch) tables[hsa].launch(&work);
    uint64_t now = boot_ns() + 2000;
    work.queue = stream->queue;
    work.start = stream->busy_until > now ? stream->busy_until : now;
    stream->busy_until = (work.end = work.start + ns) + 50;
    pending[pending_count++] = work;
}

static void at_once(struct work work) {
    if (table_of(hsa)->launch) tables[hsa].launch(&work);
    work.start = boot_ns(), work.end = boot_ns();
    if (tables[hsa].complete) tables[hsa].complete(&work);
}

static void dispatch(struct kernel *kernel, struct sizes blocks, struct sizes block, size_t shared, struct stream *stream) {
    static uint64_t last_id;
    if (!kernel->id) {
        kernel->id = ++last_id;
        if (table_of(hsa)->load_kernel) tables[hsa].load_kernel(kernel->id, kernel->name);
    }
    struct work work = {.device = stream->device, .source = -1, .queue = stream->queue, .address = 0x70000000};
    if (kernel->scratch) work.kind = SCRATCH_ALLOCATE, work.bytes = kernel->scratch, at_once(work);
    if (kernel->migrated) work.kind = MIGRATE, work.bytes = kernel->migrated, at_once(work);
    {
        TRACE(hsa, hsa_signal_store_screlease, {stream->queue}, -1);
        submit((struct work){KERNEL, stream->device, .kernel = kernel->id, .bytes = shared,
                             .blocks = {blocks.x, blocks.y, blocks.z}, .block = {block.x, block.y, block.z}},
               kernel->ns, stream);
    }
    if (kernel->scratch) work.kind = SCRATCH_FREE, at_once(work);
}

// A byte takes a nanosecond.
static void copy(size_t bytes, int direction, struct stream *stream) {
    int from = direction == TO_HOST ? stream->device : -1, to = direction == TO_HOST ? -1 : stream->device;
    submit((struct work){COPY, to, from, .bytes = bytes}, bytes, stream);
}

static const struct sizes ONE = {1, 1, 1};
void dispatch_without_hip(struct kernel *kernel) { dispatch(kernel, ONE, ONE, 0, &(struct stream){0, 9}); }

int API(__hipRegisterFatBinary)(const void *code) { TRACE(hip, __hipRegisterFatBinary, code); return 0; }
int API(hipSetDevice)(int chosen) { TRACE(hip, hipSetDevice, chosen); device = chosen; return 0; }
int API(hipModuleGetFunction)(void *function, void *module, const char *name) { TRACE(hip, hipModuleGetFunction, function, module, name); return 0; }

int API(hipMalloc)(void **pointer, size_t bytes) {
    static uint64_t next = 0x10000000;
    TRACE(hip, hipMalloc, pointer, bytes);
    at_once((struct work){ALLOCATE, device, .address = next, .bytes = bytes});
    *pointer = (void *)next, next += bytes;
    return 0;
}

int API(hipFree)(void *pointer) {
    TRACE(hip, hipFree, pointer);
    { TRACE(hsa, hsa_amd_memory_pool_free, pointer); at_once((struct work){FREE, .address = (uint64_t)pointer}); }
    return 0;
}

int API(hipMemcpy)(void *to, const void *from, size_t bytes, int direction) {
    TRACE(hip, hipMemcpy, to, from, bytes, direction);
    copy(bytes, direction, stream_of(0)), drain();
    return 0;
}

int API(hipMemcpyAsync)(void *to, const void *from, size_t bytes, int direction, void *stream) {
    TRACE(hip, hipMemcpyAsync, to, from, bytes, direction, stream);
    copy(bytes, direction, stream_of(stream));
    return 0;
}

int API(hipLaunchKernel)(struct kernel *kernel, struct sizes blocks, struct sizes block, size_t shared, void *stream) {
    TRACE(hip, hipLaunchKernel, kernel, {blocks.x, blocks.y, blocks.z}, {block.x, block.y, block.z}, 0, shared, stream);
    dispatch(kernel, blocks, block, shared, stream_of(stream));
    return 0;
}

int API(hipModuleLaunchKernel)(struct kernel *kernel, unsigned a, unsigned b, unsigned c, unsigned x, unsigned y, unsigned z,
                               unsigned shared, void *stream, void **parameters, void **extra) {
    TRACE(hip, hipModuleLaunchKernel, (void *)kernel, a, b, c, x, y, z, shared, stream);
    dispatch(kernel, (struct sizes){a, b, c}, (struct sizes){x, y, z}, shared, stream_of(stream));
    return 0;
}

int API(hipGraphLaunch)(struct kernel *kernel, void *stream) {
    TRACE(hip, hipGraphLaunch, (void *)kernel, stream);
    for (int node = 0; node < 3; node++) dispatch(kernel, ONE, ONE, 0, stream_of(stream));
    return 0;
}

int API(hipStreamCreate)(void **stream) {
    static uint64_t last_queue = GPUS;
    TRACE(hip, hipStreamCreate, (hipStream_t *)stream);
    *(struct stream *)(*stream = malloc(sizeof(struct stream))) = (struct stream){device, ++last_queue};
    return 0;
}

int API(hipStreamSynchronize)(void *stream) { TRACE(hip, hipStreamSynchronize, stream); drain(); return 0; }
int API(hipStreamWaitEvent)(void *stream, void *event) { TRACE(hip, hipStreamWaitEvent, stream, event); drain(); return 0; }
int API(hipEventRecord)(void *event, void *stream) { TRACE(hip, hipEventRecord, event, stream); return 0; }
int API(hipEventSynchronize)(void *event) { TRACE(hip, hipEventSynchronize, event); drain(); return 0; }
int API(hipDeviceSynchronize)(void) { TRACE(hip, hipDeviceSynchronize); drain(); return 0; }

int API(roctxMarkA)(const char *text) { TRACE(marker, roctxMarkA, text); return 0; }
int API(roctxRangePushA)(const char *text) { TRACE(marker, roctxRangePushA, text); return 0; }
int API(roctxRangePop)(void) { TRACE(marker, roctxRangePop); return 0; }
int API(roctxRangeStop)(uint64_t id) { TRACE(marker, roctxRangeStop, id); return 0; }
int API(roctxProfilerPause)(uint64_t thread) { TRACE(marker, roctxProfilerPause, thread); return 0; }
int API(roctxProfilerResume)(uint64_t thread) { TRACE(marker, roctxProfilerResume, thread); return 0; }
uint64_t API(roctxRangeStartA)(const char *text) {
    static uint64_t last;
    TRACE(marker, roctxRangeStartA, text);
    return data.retval.roctx_range_id_t_retval = ++last;
}

#if SDK_VERSION >= 500
int API(ncclSend)(size_t count, int type, int peer, struct communicator *all) {
    TRACE(rccl, ncclSend, 0, count, type, peer, (void *)all);
    return data.retval.ncclResult_t_retval = peer < all->size ? 0 : 4;
}
int API(ncclAllGather)(size_t count, int type, struct communicator *all) {
    TRACE(rccl, ncclAllGather, 0, 0, count, type, (void *)all);
    return API(ncclSend)(count, type, 0, all);
}
int API(ncclBroadcast)(size_t count, int type, int root, struct communicator *all) { TRACE(rccl, ncclBroadcast, 0, 0, count, type, root, (void *)all); return 0; }
int API(ncclCommCount)(struct communicator *all, int *count) { TRACE(rccl, ncclCommCount, (void *)all, count); *count = all->size; return 0; }
int API(ncclCommUserRank)(struct communicator *all, int *rank) { TRACE(rccl, ncclCommUserRank, (void *)all, rank); *rank = all->rank; return 0; }
#else
int API(ncclSend)(size_t count, int type, int peer, struct communicator *all) { return peer < all->size ? 0 : 4; }
int API(ncclAllGather)(size_t count, int type, struct communicator *all) { return 0; }
int API(ncclBroadcast)(size_t count, int type, int root, struct communicator *all) { return 0; }
#endif
int API(rocDecDestroyDecoder)(void *handle) { SINCE_0_6(TRACE(rocdecode, rocDecDestroyDecoder, handle);) return 0; }
int API(rocJpegDestroy)(void *handle) { SINCE_1(TRACE(rocjpeg, rocJpegDestroy, handle);) return 0; }

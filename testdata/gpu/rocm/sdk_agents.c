// The double of the SDK: a CPU, two GPUs and their counters. See double.h.
#include "double.h"

T(agent_id) agent_of(int device) { return (T(agent_id)){40001 + device}; }

T(status) rocprofiler_query_available_agents(T(agent_version) version, T(query_available_agents_cb) callback,
                                             size_t size, void *data) {
    if (version != ROCPROFILER_AGENT_INFO_VERSION_0 || size > sizeof(T(agent_v0))) return ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI;
    if (SDK_VERSION < 10000) need_driver();
    T(agent_v0) agents[GPUS + 1];
    const void *list[GPUS + 1];
    for (int node = 0; node <= GPUS; node++) {
        list[node] = &agents[node];
        agents[node] = (T(agent_v0)){
            .size = sizeof *agents, .id = agent_of(node - 1), .node_id = node, .logical_node_id = node,
            .type = node ? ROCPROFILER_AGENT_TYPE_GPU : ROCPROFILER_AGENT_TYPE_CPU, .logical_node_type_id = node ? node - 1 : 0,
            .name = node ? "gfx90a" : "Double CPU", .vendor_name = "AMD", .product_name = node ? "Double GPU" : "Double CPU",
            .model_name = node ? "aldebaran" : "", .gpu_id = 1000 * node, .cu_count = 104, .simd_count = 416,
            .wave_front_size = 64, .lds_size_in_kb = 64,
        };
    }
    return callback(version, list, GPUS + 1, data);
}

// Instance i of a counter reads (i + 1) * its scale * the dispatch's blocks. Only GPU 0 has the last,
// and TCC_HIT cannot be counted together with TCC_MISS.
static const struct { const char *name, *description, *block; size_t instances; double scale; } COUNTERS[] = {
    {"SQ_WAVES", "Waves that were launched", "SQ", 4, 1},
    {"TCC_HIT", "Hits of the level 2 cache", "TCC", 2, 100},
    {"TCC_MISS", "Misses of the level 2 cache", "TCC", 2, 10},
    {"GPUBusy", "The share of time that the GPU was busy", "", 1, 0.25},
};

T(status) rocprofiler_iterate_agent_supported_counters(T(agent_id) agent, T(available_counters_cb) callback, void *data) {
    T(counter_id) ids[] = {{0}, {1}, {2}, {3}};
    if (agent.handle == agent_of(-1).handle) return ROCPROFILER_STATUS_ERROR;
    return callback(agent, ids, COUNT(ids) - (agent.handle != agent_of(0).handle), data);
}

T(status) rocprofiler_query_counter_info(T(counter_id) id, T(counter_info_version_id) version, void *info) {
    if (version != ROCPROFILER_COUNTER_INFO_VERSION_0) return ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI;
    __auto_type counter = &COUNTERS[id.handle];
    *(T(counter_info_v0) *)info = (T(counter_info_v0)){
        id, counter->name, counter->description, counter->block, *counter->block ? "" : "100*ACTIVE/ALL"};
    return ROCPROFILER_STATUS_SUCCESS;
}

T(status) rocprofiler_query_counter_instance_count(T(agent_id) agent, T(counter_id) id, size_t *count) {
    *count = COUNTERS[id.handle].instances;
    return ROCPROFILER_STATUS_SUCCESS;
}

T(status) rocprofiler_query_record_counter_id(uint64_t instance, T(counter_id) *id) {
    id->handle = instance >> 48;
    return ROCPROFILER_STATUS_SUCCESS;
}

#if SDK_VERSION >= 10000
typedef T(counter_config_id) set_t;
#define CREATE_SET rocprofiler_create_counter_config
#else
typedef T(profile_config_id) set_t;
#define CREATE_SET rocprofiler_create_profile_config
#endif

// A set's id is its agent's, and a bit for each counter.
T(status) CREATE_SET(T(agent_id) agent, T(counter_id) *ids, size_t count, set_t *set) {
    uint64_t bits = 0;
    while (count--) bits |= 1 << ids[count].handle;
    if (set->handle || (bits & 6) == 6) return ROCPROFILER_STATUS_ERROR;
    set->handle = agent.handle << 8 | bits;
    return ROCPROFILER_STATUS_SUCCESS;
}

#if SDK_VERSION >= 500
typedef T(dispatch_counting_service_data) counted_t;
static void (*choose)(counted_t, set_t *, T(user_data) *, void *);
static void (*take)(counted_t, T(record_counter) *, size_t, T(user_data), void *);
static T(user_data) user_data[1024];

T(status) rocprofiler_configure_callback_dispatch_counting_service(T(context_id) context, __typeof__(choose) first,
    void *first_data, __typeof__(take) second, void *second_data) {
    T(status) status = may_configure("COUNTERS");
    if (!status) choose = first, take = second;
    return status;
}

static counted_t counted(const struct work *work, bool has_ended) {
    return (counted_t){.size = sizeof(counted_t), .correlation_id = {work->correlation}, .dispatch_info = dispatch_info(work),
                       .start_timestamp = has_ended * work->start, .end_timestamp = has_ended * work->end};
}

void choose_counters(struct work *work) {
    set_t set = {0};
    T(user_data) *word = &user_data[work->dispatch % COUNT(user_data)];
    word->value = 0;
    if (choose) choose(counted(work, false), &set, word, 0);
    if (set.handle && set.handle >> 8 != agent_of(work->device).handle) abort();
    work->counter_set = set.handle;
}

void report_counters(struct work *work) {
    T(record_counter) values[16];
    size_t count = 0;
    for (uint64_t id = COUNT(COUNTERS); id--;)
        for (size_t instance = 0; work->counter_set >> id & 1 && instance < COUNTERS[id].instances; instance++)
            values[count++] = (T(record_counter)){id << 48 | instance << 12, (instance + 1) * COUNTERS[id].scale * work->blocks.x};
    take(counted(work, true), values, count, user_data[work->dispatch % COUNT(user_data)], 0);
}
#else
void choose_counters(struct work *work) {}
void report_counters(struct work *work) {}
#endif

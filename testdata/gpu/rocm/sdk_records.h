// The SDK's agents, records and counters. Include sdk.h instead.
typedef enum { ROCPROFILER_AGENT_INFO_VERSION_0 = 1 } T(agent_version);
enum { ROCPROFILER_AGENT_TYPE_CPU = 1, ROCPROFILER_AGENT_TYPE_GPU };
typedef struct {
    uint64_t size;
    T(agent_id) id;
    uint32_t type, cpu_cores_count, simd_count, unused_1[6], lds_size_in_kb, unused_2[2];
    uint32_t wave_front_size, num_xcc, cu_count, unused_3[25];
    uint64_t local_mem_size, hive_id, gpu_id, unused_4[6];
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id;
    int32_t logical_node_id, logical_node_type_id, visibility;
    SINCE_1(uint8_t uuid[16];)
} T(agent_v0);
typedef T(status) (*T(query_available_agents_cb))(T(agent_version), const void **, size_t, void *);

typedef enum {
    ROCPROFILER_BUFFER_TRACING_MEMORY_COPY = 10,
    ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH,
#if SDK_VERSION >= 10000
    ROCPROFILER_BUFFER_TRACING_SCRATCH_MEMORY,
    ROCPROFILER_BUFFER_TRACING_MEMORY_ALLOCATION = 16,
    ROCPROFILER_BUFFER_TRACING_KFD_PAGE_MIGRATE = 29,
#else
    ROCPROFILER_BUFFER_TRACING_PAGE_MIGRATION,
    ROCPROFILER_BUFFER_TRACING_SCRATCH_MEMORY,
    ROCPROFILER_BUFFER_TRACING_MEMORY_ALLOCATION = 17,
#endif
} T(buffer_tracing_kind);
typedef enum { ROCPROFILER_BUFFER_POLICY_LOSSLESS = 2 } T(buffer_policy);
enum { ROCPROFILER_BUFFER_CATEGORY_TRACING = 1 };
enum {
    ROCPROFILER_MEMORY_COPY_HOST_TO_HOST = 1, ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE,
    ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST, ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE,
};
enum {
    ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE = 1, ROCPROFILER_MEMORY_ALLOCATION_VMEM_ALLOCATE,
    ROCPROFILER_MEMORY_ALLOCATION_FREE, ROCPROFILER_MEMORY_ALLOCATION_VMEM_FREE,
};
enum { ROCPROFILER_SCRATCH_MEMORY_ALLOC = 1, ROCPROFILER_SCRATCH_MEMORY_FREE, ROCPROFILER_SCRATCH_MEMORY_ASYNC_RECLAIM };
enum { ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE = 1, ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_START = 1, ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_END };

typedef struct { uint32_t category, kind; void *payload; } T(record_header);
typedef void (*T(buffer_tracing_cb))(T(context_id), T(buffer_id), T(record_header) **, size_t, void *, uint64_t);

typedef struct {
    uint64_t size;
    T(agent_id) agent_id;
    T(queue_id) queue_id;
    uint64_t kernel_id, dispatch_id;
    uint32_t private_segment_size, group_segment_size;
    T(dim3) workgroup_size, grid_size;
    uint8_t reserved[56];
} T(kernel_dispatch_info);

// A later minor version may add to the end of a record.
#if SDK_VERSION > 10000
#define GROWTH uint64_t growth[3];
#else
#define GROWTH
#endif
#define RECORD(name, ...) \
    typedef struct { uint64_t size; uint32_t kind; int32_t operation; __VA_ARGS__ GROWTH } T(buffer_tracing_##name##_record)
#define SPAN uint64_t thread_id, start_timestamp, end_timestamp;
RECORD(kernel_dispatch, T(async_correlation_id) correlation_id; SPAN T(kernel_dispatch_info) dispatch_info;);
RECORD(memory_copy, T(async_correlation_id) correlation_id; SPAN T(agent_id) dst_agent_id, src_agent_id;
    uint64_t bytes; SINCE_1(T(address) dst_address, src_address;));
RECORD(memory_allocation, T(correlation_id) correlation_id; SPAN T(agent_id) agent_id; T(address) address;
    uint64_t allocation_size;);
RECORD(kfd_page_migrate, uint64_t start_timestamp, end_timestamp; uint32_t pid; T(address) start_address, end_address;
    T(agent_id) src_agent, dst_agent, prefetch_agent, preferred_agent; int32_t error_code;);
#if SDK_VERSION >= 600
RECORD(scratch_memory, T(correlation_id) correlation_id; T(agent_id) agent_id; T(queue_id) queue_id; SPAN
    uint32_t flags; SINCE_1(uint64_t allocation_size;));
RECORD(page_migration, uint64_t timestamp; uint32_t pid; union {
    struct { uint64_t start_addr, end_addr; T(agent_id) from_agent, to_agent; } page_migrate_start, page_migrate_end;
    uint64_t reserved[16];
} args;);
#else
RECORD(scratch_memory, T(agent_id) agent_id; T(queue_id) queue_id; SPAN T(correlation_id) correlation_id; uint32_t flags;);
RECORD(page_migration, uint64_t start_timestamp, end_timestamp; uint32_t pid; union {
    struct { uint64_t start_addr, end_addr; uint32_t from_node, to_node; } page_migrate;
    uint64_t reserved[12];
};);
#endif

typedef enum { ROCPROFILER_COUNTER_INFO_VERSION_0 = 1 } T(counter_info_version_id);
typedef struct { T(counter_id) id; const char *name, *description, *block, *expression; uint8_t flags; } T(counter_info_v0);
typedef struct { uint64_t id; double counter_value; uint64_t dispatch_id; T(user_data) user_data; T(agent_id) agent_id; } T(record_counter);
typedef struct {
    uint64_t size;
    T(async_correlation_id) correlation_id;
    uint64_t start_timestamp, end_timestamp;
    T(kernel_dispatch_info) dispatch_info;
} T(dispatch_counting_service_data);
typedef T(counter_config_id) T(profile_config_id);
typedef T(status) (*T(available_counters_cb))(T(agent_id), T(counter_id) *, size_t, void *);

// The SDK's basic types, and the data of its callbacks. Include sdk.h instead.
#define HANDLE(name) typedef struct { uint64_t handle; } name
HANDLE(T(agent_id));
HANDLE(T(queue_id));
HANDLE(T(context_id));
HANDLE(T(buffer_id));
HANDLE(T(counter_id));
HANDLE(T(counter_config_id));
typedef struct hsa_signal_s { uint64_t handle; } hsa_signal_t;
typedef union { uint64_t value; void *ptr; } T(user_data), T(address);
typedef struct { uint32_t x, y, z; } T(dim3);
typedef struct { uint64_t internal; T(user_data) external; } T(async_correlation_id);
typedef struct { uint64_t internal; T(user_data) external; SINCE_1(uint64_t ancestor;) } T(correlation_id);

typedef enum {
    ROCPROFILER_STATUS_SUCCESS,
    ROCPROFILER_STATUS_ERROR,
    ROCPROFILER_STATUS_ERROR_KIND_NOT_FOUND = 4,
    ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED = 16,
    ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI = 18,
} T(status);
typedef enum {
    ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API = 1,
    ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HSA_IMAGE_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HSA_FINALIZE_EXT_API,
    ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API,
    ROCPROFILER_CALLBACK_TRACING_HIP_COMPILER_API,
    ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API,
    ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API,
    ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT = 10,
    ROCPROFILER_CALLBACK_TRACING_RCCL_API = 14,
    ROCPROFILER_CALLBACK_TRACING_ROCDECODE_API = 18,
    ROCPROFILER_CALLBACK_TRACING_ROCJPEG_API,
} T(callback_tracing_kind);
typedef enum { ROCPROFILER_CALLBACK_PHASE_ENTER = 1, ROCPROFILER_CALLBACK_PHASE_EXIT } T(callback_phase);
typedef enum { ROCPROFILER_LIBRARY = 1 } T(runtime_library);
typedef enum {
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY = 10,
    ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
} T(external_correlation_id_request_kind);
enum { ROCPROFILER_CODE_OBJECT_LOAD = 1, ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER };
typedef int32_t T(tracing_operation);

typedef struct { SINCE_1(size_t size;) const char *name; const uint32_t handle; } T(client_id);
typedef struct {
    size_t size;
    int (*initialize)(void (*)(T(client_id)), void *);
    void (*finalize)(void *);
    void *tool_data;
} T(tool_configure_result);
typedef T(tool_configure_result) *(*T(configure_func))(uint32_t, const char *, uint32_t, T(client_id) *);

typedef struct {
    T(context_id) context_id;
    uint64_t thread_id;
    T(correlation_id) correlation_id;
    T(callback_tracing_kind) kind;
    T(tracing_operation) operation;
    T(callback_phase) phase;
    void *payload;
} T(callback_tracing_record);
typedef void (*T(callback_tracing_cb))(T(callback_tracing_record), T(user_data) *, void *);
typedef int (*T(callback_tracing_kind_operation_cb))(T(callback_tracing_kind), T(tracing_operation), void *);
typedef int (*T(callback_tracing_operation_args_cb))(T(callback_tracing_kind), T(tracing_operation), uint32_t,
    const void *, int32_t, const char *, const char *, const char *, int32_t, void *);
typedef int (*T(external_correlation_id_request_cb))(uint64_t, T(context_id),
    T(external_correlation_id_request_kind), T(tracing_operation), uint64_t, T(user_data) *, void *);
typedef void (*T(internal_thread_library_cb))(T(runtime_library), void *);

typedef struct {
    uint64_t size, code_object_id;
    T(agent_id) rocp_agent;
    uint64_t hsa_agent;
    const char *uri;
    uint64_t load_base, load_size, load_delta;
} T(callback_tracing_code_object_load_data);
typedef struct {
    uint64_t size, kernel_id, code_object_id;
    const char *kernel_name;
    uint64_t kernel_object;
    uint32_t kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size;
    uint32_t sgpr_count, arch_vgpr_count, accum_vgpr_count;
} T(callback_tracing_code_object_kernel_symbol_register_data);

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ncclComm *ncclComm_t;
#define hipStreamPerThread ((hipStream_t)2)
enum {
    ncclInt8, ncclUint8, ncclInt32, ncclUint32, ncclInt64, ncclUint64,
    ncclFloat16, ncclFloat32, ncclFloat64, ncclBfloat16, ncclFp8E4M3, ncclFp8E5M2,
};

#define API_DATA(library, ...) \
    typedef struct { \
        uint64_t size; \
        union { __VA_ARGS__ } args; \
        union { uint64_t roctx_range_id_t_retval; int32_t ncclResult_t_retval; } retval; \
    } T(callback_tracing_##library##_api_data)
API_DATA(hip,
    struct { const void *data; } __hipRegisterFatBinary;
    struct { int deviceId; } hipSetDevice;
    struct { void **ptr; size_t size; } hipMalloc;
    struct { void *ptr; } hipFree;
    struct { void *function, *module; const char *kname; } hipModuleGetFunction;
    struct { void *dst; const void *src; size_t sizeBytes; int kind; } hipMemcpy;
    struct { void *dst; const void *src; size_t sizeBytes; int kind; hipStream_t stream; } hipMemcpyAsync;
    struct {
        const void *function_address;
        T(dim3) numBlocks, dimBlocks;
        void **args;
        size_t sharedMemBytes;
        hipStream_t stream;
    } hipLaunchKernel;
    struct {
        void *func;
        unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
        hipStream_t stream;
    } hipModuleLaunchKernel;
    struct { void *graphExec; hipStream_t stream; } hipGraphLaunch;
    struct { hipStream_t *stream; } hipStreamCreate;
    struct { hipStream_t stream; } hipStreamSynchronize;
    struct { hipEvent_t event; hipStream_t stream; } hipEventRecord;
    struct { hipEvent_t event; } hipEventSynchronize;
    struct { hipStream_t stream; hipEvent_t event; unsigned flags; } hipStreamWaitEvent;
    struct { char none; } hipDeviceSynchronize;);
API_DATA(hsa,
    struct { hsa_signal_t signal; int64_t value; } hsa_signal_store_screlease;
    struct { void *ptr; } hsa_amd_memory_pool_free;);
API_DATA(marker,
    struct { const char *message; } roctxMarkA, roctxRangePushA, roctxRangeStartA;
    struct { uint64_t id; } roctxRangeStop;
    struct { uint64_t tid; } roctxProfilerPause, roctxProfilerResume;
    struct { char none; } roctxRangePop;);
API_DATA(rccl,
    struct { const void *sendbuff; size_t count; int datatype, peer; ncclComm_t comm; hipStream_t stream; } ncclSend;
    struct { const void *sendbuff; void *recvbuff; size_t sendcount; int datatype; ncclComm_t comm; hipStream_t stream; } ncclAllGather;
    struct { const void *sendbuff; void *recvbuff; size_t count; int datatype, root; ncclComm_t comm; hipStream_t stream; } ncclBroadcast;
    struct { void *recvbuff; size_t count; int datatype, peer; ncclComm_t comm; hipStream_t stream; } ncclRecv;
    struct { const void *sendbuff; void *recvbuff; size_t count; int datatype, op; ncclComm_t comm; hipStream_t stream; } ncclAllReduce;
    struct { const void *sendbuff; void *recvbuff; size_t recvcount; int datatype, op; ncclComm_t comm; hipStream_t stream; } ncclReduceScatter;
    struct { const void *sendbuff; void *recvbuff; size_t count; int datatype; ncclComm_t comm; hipStream_t stream; } ncclAllToAll;
    struct { const void *sendbuff, *sendcounts, *sdispls, *recvbuff, *recvcounts, *rdispls; int datatype; ncclComm_t comm; hipStream_t stream; } ncclAllToAllv;
    struct { const void *sendbuff; void *recvbuff; size_t count; int datatype, op, root; ncclComm_t comm; hipStream_t stream; } ncclReduce;
    struct { const void *sendbuff; void *recvbuff; size_t sendcount; int datatype, root; ncclComm_t comm; hipStream_t stream; } ncclGather;
    struct { const void *sendbuff; void *recvbuff; size_t recvcount; int datatype, root; ncclComm_t comm; hipStream_t stream; } ncclScatter;
    struct { ncclComm_t comm; int *count; } ncclCommCount;
    struct { ncclComm_t comm; int *rank; } ncclCommUserRank;);
API_DATA(rocdecode, struct { void *decoder_handle; } rocDecDestroyDecoder;);
API_DATA(rocjpeg, struct { void *handle; } rocJpegDestroy;);

// The functions that the double traces: kind, library and name, then each argument with the name
// that C++'s typeid gives its type.
#define STREAM "P12ihipStream_t"
#define EVENT "P11ihipEvent_t"
#define DIM3 "18rocprofiler_dim3_t"
#define FUNCTIONS(F) \
    F(HIP_COMPILER_API, hip, __hipRegisterFatBinary, (data, "PKv")) \
    F(HIP_RUNTIME_API, hip, hipSetDevice, (deviceId, "i")) \
    F(HIP_RUNTIME_API, hip, hipMalloc, (ptr, "PPv"), (size, "m")) \
    F(HIP_RUNTIME_API, hip, hipFree, (ptr, "Pv")) \
    F(HIP_RUNTIME_API, hip, hipModuleGetFunction, (function, "PP18ihipModuleSymbol_t"), (module, "P12ihipModule_t"), (kname, "PKc")) \
    F(HIP_RUNTIME_API, hip, hipMemcpy, (dst, "Pv"), (src, "PKv"), (sizeBytes, "m"), (kind, "13hipMemcpyKind")) \
    F(HIP_RUNTIME_API, hip, hipMemcpyAsync, (dst, "Pv"), (src, "PKv"), (sizeBytes, "m"), (kind, "13hipMemcpyKind"), (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipLaunchKernel, (function_address, "PKv"), (numBlocks, DIM3), (dimBlocks, DIM3), (args, "PPv"), (sharedMemBytes, "m"), (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipModuleLaunchKernel, (func, "P18ihipModuleSymbol_t"), (gridDimX, "j"), (blockDimX, "j"), (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipGraphLaunch, (graphExec, "P12hipGraphExec"), (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipStreamCreate, (stream, "P" STREAM)) \
    F(HIP_RUNTIME_API, hip, hipStreamSynchronize, (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipStreamWaitEvent, (stream, STREAM), (event, EVENT), (flags, "j")) \
    F(HIP_RUNTIME_API, hip, hipEventRecord, (event, EVENT), (stream, STREAM)) \
    F(HIP_RUNTIME_API, hip, hipEventSynchronize, (event, EVENT)) \
    F(HIP_RUNTIME_API, hip, hipDeviceSynchronize) \
    F(HSA_CORE_API, hsa, hsa_signal_store_screlease, (signal, "12hsa_signal_s"), (value, "l")) \
    F(HSA_AMD_EXT_API, hsa, hsa_amd_memory_pool_free, (ptr, "Pv")) \
    F(MARKER_CORE_API, marker, roctxMarkA, (message, "PKc")) \
    F(MARKER_CORE_API, marker, roctxRangePushA, (message, "PKc")) \
    F(MARKER_CORE_API, marker, roctxRangePop) \
    F(MARKER_CORE_API, marker, roctxRangeStartA, (message, "PKc")) \
    F(MARKER_CORE_API, marker, roctxRangeStop, (id, "m")) \
    F(MARKER_CONTROL_API, marker, roctxProfilerPause, (tid, "m")) \
    F(MARKER_CONTROL_API, marker, roctxProfilerResume, (tid, "m")) \
    SINCE_0_5( \
        F(RCCL_API, rccl, ncclSend) \
        F(RCCL_API, rccl, ncclAllGather) \
        F(RCCL_API, rccl, ncclBroadcast) \
        F(RCCL_API, rccl, ncclCommCount) \
        F(RCCL_API, rccl, ncclCommUserRank)) \
    SINCE_0_6(F(ROCDECODE_API, rocdecode, rocDecDestroyDecoder, (decoder_handle, "Pv"))) \
    SINCE_1(F(ROCJPEG_API, rocjpeg, rocJpegDestroy))

// Applies a macro to the library, the function and both halves of each argument.
#define EACH(M, l, f, ...) __VA_OPT__(EACH_1(M, l, f, __VA_ARGS__))
#define ONE(M, l, f, pair) APPLY(M, l, f, OPEN pair)
#define OPEN(...) __VA_ARGS__
#define APPLY(M, ...) M(__VA_ARGS__)
#define EACH_1(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(EACH_2(M, l, f, __VA_ARGS__))
#define EACH_2(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(EACH_3(M, l, f, __VA_ARGS__))
#define EACH_3(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(EACH_4(M, l, f, __VA_ARGS__))
#define EACH_4(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(EACH_5(M, l, f, __VA_ARGS__))
#define EACH_5(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(EACH_6(M, l, f, __VA_ARGS__))
#define EACH_6(M, l, f, pair, ...) ONE(M, l, f, pair) __VA_OPT__(ONE(M, l, f, __VA_ARGS__))

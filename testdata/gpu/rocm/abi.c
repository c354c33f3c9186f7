// Every size, offset and constant of rocprofiler-sdk that rocm/src/abi.rs has, for the C compiler to
// check. docs/testing.md tells how to check it against the real headers.
#include "sdk.h"

#ifdef REAL_HEADERS
#include <rocprofiler-register/rocprofiler-register.h>
#else
enum { ROCP_REG_SUCCESS, ROCP_REG_NO_TOOLS };
#endif

#define VERSIONS(first, past) (SDK_VERSION >= first && SDK_VERSION < past)
#define VALUE(expression, value) _Static_assert((expression) == value, #expression)
#define SIZE(type, size) VALUE(sizeof(T(type)), size)
#define FIELD(type, name, offset, size) \
    VALUE(offsetof(T(type), name), offset); VALUE(sizeof(((T(type) *)0)->name), size)
#define RCCL(argument, offset, size) FIELD(callback_tracing_rccl_api_data, args.argument, offset, size)
#define RESULT_FROM_END(library) \
    sizeof(T(callback_tracing_##library##_api_data)) - offsetof(T(callback_tracing_##library##_api_data), retval)
// The first builds of 1.0 end where the later ones have the bytes.
#ifdef NO_SCRATCH_BYTES
#define OFFSET_OF_SCRATCH_BYTES sizeof(T(buffer_tracing_scratch_memory_record))
#else
#define OFFSET_OF_SCRATCH_BYTES offsetof(T(buffer_tracing_scratch_memory_record), allocation_size)
#endif

// The table.

#if VERSIONS(400, 600)
FIELD(buffer_tracing_scratch_memory_record, size, 0, 8);
FIELD(buffer_tracing_scratch_memory_record, operation, 12, 4);
FIELD(buffer_tracing_scratch_memory_record, agent_id, 16, 8);
FIELD(buffer_tracing_scratch_memory_record, queue_id, 24, 8);
FIELD(buffer_tracing_scratch_memory_record, thread_id, 32, 8);
FIELD(buffer_tracing_scratch_memory_record, start_timestamp, 40, 8);
FIELD(buffer_tracing_scratch_memory_record, end_timestamp, 48, 8);
FIELD(buffer_tracing_scratch_memory_record, correlation_id.internal, 56, 8);
FIELD(buffer_tracing_page_migration_record, size, 0, 8);
FIELD(buffer_tracing_page_migration_record, operation, 12, 4);
FIELD(buffer_tracing_page_migration_record, start_timestamp, 16, 8);
FIELD(buffer_tracing_page_migration_record, end_timestamp, 24, 8);
FIELD(buffer_tracing_page_migration_record, page_migrate.start_addr, 40, 8);
FIELD(buffer_tracing_page_migration_record, page_migrate.end_addr, 48, 8);
FIELD(buffer_tracing_page_migration_record, page_migrate.from_node, 56, 4);
FIELD(buffer_tracing_page_migration_record, page_migrate.to_node, 60, 4);
VALUE(ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE, 1);
#endif

#if VERSIONS(400, 700)
SIZE(callback_tracing_record, 56);
FIELD(callback_tracing_record, correlation_id.internal, 16, 8);
FIELD(callback_tracing_record, kind, 32, 4);
FIELD(callback_tracing_record, operation, 36, 4);
FIELD(callback_tracing_record, phase, 40, 4);
FIELD(callback_tracing_record, payload, 48, 8);
#endif

#if VERSIONS(400, 20000)
SIZE(tool_configure_result, 32);
FIELD(tool_configure_result, size, 0, 8);
FIELD(tool_configure_result, initialize, 8, 8);
FIELD(tool_configure_result, finalize, 16, 8);
FIELD(tool_configure_result, tool_data, 24, 8);
FIELD(agent_v0, size, 0, 8);
FIELD(agent_v0, id, 8, 8);
FIELD(agent_v0, type, 16, 4);
FIELD(agent_v0, simd_count, 24, 4);
FIELD(agent_v0, lds_size_in_kb, 52, 4);
FIELD(agent_v0, wave_front_size, 64, 4);
FIELD(agent_v0, cu_count, 72, 4);
FIELD(agent_v0, local_mem_size, 176, 8);
FIELD(agent_v0, gpu_id, 192, 8);
FIELD(agent_v0, name, 248, 8);
FIELD(agent_v0, vendor_name, 256, 8);
FIELD(agent_v0, product_name, 264, 8);
FIELD(agent_v0, model_name, 272, 8);
FIELD(agent_v0, node_id, 280, 4);
FIELD(agent_v0, logical_node_id, 284, 4);
FIELD(agent_v0, logical_node_type_id, 288, 4);
FIELD(callback_tracing_code_object_load_data, size, 0, 8);
FIELD(callback_tracing_code_object_load_data, code_object_id, 8, 8);
FIELD(callback_tracing_code_object_load_data, rocp_agent, 16, 8);
FIELD(callback_tracing_code_object_load_data, uri, 32, 8);
FIELD(callback_tracing_code_object_load_data, load_base, 40, 8);
FIELD(callback_tracing_code_object_load_data, load_size, 48, 8);
FIELD(callback_tracing_code_object_load_data, load_delta, 56, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, size, 0, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, kernel_id, 8, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, code_object_id, 16, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, kernel_name, 24, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, kernel_object, 32, 8);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, kernarg_segment_size, 40, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, kernarg_segment_alignment, 44, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, group_segment_size, 48, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, private_segment_size, 52, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, sgpr_count, 56, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, arch_vgpr_count, 60, 4);
FIELD(callback_tracing_code_object_kernel_symbol_register_data, accum_vgpr_count, 64, 4);
FIELD(record_header, category, 0, 4);
FIELD(record_header, kind, 4, 4);
FIELD(record_header, payload, 8, 8);
SIZE(kernel_dispatch_info, 128);
FIELD(kernel_dispatch_info, agent_id, 8, 8);
FIELD(kernel_dispatch_info, queue_id, 16, 8);
FIELD(kernel_dispatch_info, kernel_id, 24, 8);
FIELD(kernel_dispatch_info, dispatch_id, 32, 8);
FIELD(kernel_dispatch_info, private_segment_size, 40, 4);
FIELD(kernel_dispatch_info, group_segment_size, 44, 4);
FIELD(kernel_dispatch_info, workgroup_size, 48, 12);
FIELD(kernel_dispatch_info, grid_size, 60, 12);
FIELD(buffer_tracing_kernel_dispatch_record, size, 0, 8);
FIELD(buffer_tracing_kernel_dispatch_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_kernel_dispatch_record, correlation_id.external, 24, 8);
FIELD(buffer_tracing_kernel_dispatch_record, thread_id, 32, 8);
FIELD(buffer_tracing_kernel_dispatch_record, start_timestamp, 40, 8);
FIELD(buffer_tracing_kernel_dispatch_record, end_timestamp, 48, 8);
FIELD(buffer_tracing_kernel_dispatch_record, dispatch_info, 56, 128);
FIELD(buffer_tracing_memory_copy_record, size, 0, 8);
FIELD(buffer_tracing_memory_copy_record, operation, 12, 4);
FIELD(buffer_tracing_memory_copy_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_memory_copy_record, correlation_id.external, 24, 8);
FIELD(buffer_tracing_memory_copy_record, thread_id, 32, 8);
FIELD(buffer_tracing_memory_copy_record, start_timestamp, 40, 8);
FIELD(buffer_tracing_memory_copy_record, end_timestamp, 48, 8);
FIELD(buffer_tracing_memory_copy_record, dst_agent_id, 56, 8);
FIELD(buffer_tracing_memory_copy_record, src_agent_id, 64, 8);
FIELD(buffer_tracing_memory_copy_record, bytes, 72, 8);
SIZE(counter_info_v0, 48);
FIELD(counter_info_v0, name, 8, 8);
FIELD(counter_info_v0, description, 16, 8);
FIELD(counter_info_v0, block, 24, 8);
FIELD(counter_info_v0, expression, 32, 8);
VALUE(ROCPROFILER_STATUS_SUCCESS, 0);
VALUE(ROCPROFILER_AGENT_INFO_VERSION_0, 1);
VALUE(ROCPROFILER_AGENT_TYPE_GPU, 2);
VALUE(ROCPROFILER_BUFFER_CATEGORY_TRACING, 1);
VALUE(ROCPROFILER_BUFFER_POLICY_LOSSLESS, 2);
VALUE(ROCPROFILER_CALLBACK_PHASE_ENTER, 1);
VALUE(ROCPROFILER_CODE_OBJECT_LOAD, 1);
VALUE(ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER, 2);
VALUE(ROCPROFILER_COUNTER_INFO_VERSION_0, 1);
VALUE(ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY, 10);
VALUE(ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH, 11);
VALUE(ROCPROFILER_LIBRARY, 1);
VALUE(ROCPROFILER_MEMORY_COPY_HOST_TO_HOST, 1);
VALUE(ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE, 2);
VALUE(ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST, 3);
VALUE(ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE, 4);
VALUE(ROCPROFILER_SCRATCH_MEMORY_ALLOC, 1);
VALUE(ROCPROFILER_SCRATCH_MEMORY_FREE, 2);
VALUE(ROCPROFILER_SCRATCH_MEMORY_ASYNC_RECLAIM, 3);
VALUE(offsetof(T(callback_tracing_hip_api_data), args), 8);
VALUE(offsetof(T(callback_tracing_hsa_api_data), args), 8);
VALUE(offsetof(T(callback_tracing_marker_api_data), args), 8);
VALUE(RESULT_FROM_END(marker), 8);
VALUE(ROCP_REG_SUCCESS, 0);
VALUE(ROCP_REG_NO_TOOLS, 1);
VALUE((uintptr_t)hipStreamPerThread, 2);
#endif

#if VERSIONS(500, 20000)
SIZE(dispatch_counting_service_data, 168);
FIELD(dispatch_counting_service_data, size, 0, 8);
FIELD(dispatch_counting_service_data, correlation_id.internal, 8, 8);
FIELD(dispatch_counting_service_data, correlation_id.external, 16, 8);
FIELD(dispatch_counting_service_data, start_timestamp, 24, 8);
FIELD(dispatch_counting_service_data, end_timestamp, 32, 8);
FIELD(dispatch_counting_service_data, dispatch_info, 40, 128);
SIZE(record_counter, 40);
FIELD(record_counter, id, 0, 8);
FIELD(record_counter, counter_value, 8, 8);
VALUE(offsetof(T(callback_tracing_rccl_api_data), args), 8);
VALUE(RESULT_FROM_END(rccl), 8);
VALUE(ncclInt8, 0);
VALUE(ncclUint8, 1);
VALUE(ncclInt32, 2);
VALUE(ncclUint32, 3);
VALUE(ncclInt64, 4);
VALUE(ncclUint64, 5);
VALUE(ncclFloat16, 6);
VALUE(ncclFloat32, 7);
VALUE(ncclFloat64, 8);
VALUE(ncclBfloat16, 9);
VALUE(ncclFp8E4M3, 10);
VALUE(ncclFp8E5M2, 11);
RCCL(ncclSend.sendbuff, 8, 8);
RCCL(ncclSend.count, 16, 8);
RCCL(ncclSend.datatype, 24, 4);
RCCL(ncclSend.peer, 28, 4);
RCCL(ncclSend.comm, 32, 8);
RCCL(ncclSend.stream, 40, 8);
RCCL(ncclRecv.recvbuff, 8, 8);
RCCL(ncclRecv.count, 16, 8);
RCCL(ncclRecv.datatype, 24, 4);
RCCL(ncclRecv.peer, 28, 4);
RCCL(ncclRecv.comm, 32, 8);
RCCL(ncclRecv.stream, 40, 8);
RCCL(ncclAllReduce.sendbuff, 8, 8);
RCCL(ncclAllReduce.recvbuff, 16, 8);
RCCL(ncclAllReduce.count, 24, 8);
RCCL(ncclAllReduce.datatype, 32, 4);
RCCL(ncclAllReduce.op, 36, 4);
RCCL(ncclAllReduce.comm, 40, 8);
RCCL(ncclAllReduce.stream, 48, 8);
RCCL(ncclAllGather.sendbuff, 8, 8);
RCCL(ncclAllGather.recvbuff, 16, 8);
RCCL(ncclAllGather.sendcount, 24, 8);
RCCL(ncclAllGather.datatype, 32, 4);
RCCL(ncclAllGather.comm, 40, 8);
RCCL(ncclAllGather.stream, 48, 8);
RCCL(ncclReduceScatter.sendbuff, 8, 8);
RCCL(ncclReduceScatter.recvbuff, 16, 8);
RCCL(ncclReduceScatter.recvcount, 24, 8);
RCCL(ncclReduceScatter.datatype, 32, 4);
RCCL(ncclReduceScatter.op, 36, 4);
RCCL(ncclReduceScatter.comm, 40, 8);
RCCL(ncclReduceScatter.stream, 48, 8);
RCCL(ncclAllToAll.sendbuff, 8, 8);
RCCL(ncclAllToAll.recvbuff, 16, 8);
RCCL(ncclAllToAll.count, 24, 8);
RCCL(ncclAllToAll.datatype, 32, 4);
RCCL(ncclAllToAll.comm, 40, 8);
RCCL(ncclAllToAll.stream, 48, 8);
RCCL(ncclAllToAllv.sendbuff, 8, 8);
RCCL(ncclAllToAllv.sendcounts, 16, 8);
RCCL(ncclAllToAllv.sdispls, 24, 8);
RCCL(ncclAllToAllv.recvbuff, 32, 8);
RCCL(ncclAllToAllv.recvcounts, 40, 8);
RCCL(ncclAllToAllv.rdispls, 48, 8);
RCCL(ncclAllToAllv.datatype, 56, 4);
RCCL(ncclAllToAllv.comm, 64, 8);
RCCL(ncclAllToAllv.stream, 72, 8);
RCCL(ncclBroadcast.sendbuff, 8, 8);
RCCL(ncclBroadcast.recvbuff, 16, 8);
RCCL(ncclBroadcast.count, 24, 8);
RCCL(ncclBroadcast.datatype, 32, 4);
RCCL(ncclBroadcast.root, 36, 4);
RCCL(ncclBroadcast.comm, 40, 8);
RCCL(ncclBroadcast.stream, 48, 8);
RCCL(ncclReduce.sendbuff, 8, 8);
RCCL(ncclReduce.recvbuff, 16, 8);
RCCL(ncclReduce.count, 24, 8);
RCCL(ncclReduce.datatype, 32, 4);
RCCL(ncclReduce.op, 36, 4);
RCCL(ncclReduce.root, 40, 4);
RCCL(ncclReduce.comm, 48, 8);
RCCL(ncclReduce.stream, 56, 8);
RCCL(ncclGather.sendbuff, 8, 8);
RCCL(ncclGather.recvbuff, 16, 8);
RCCL(ncclGather.sendcount, 24, 8);
RCCL(ncclGather.datatype, 32, 4);
RCCL(ncclGather.root, 36, 4);
RCCL(ncclGather.comm, 40, 8);
RCCL(ncclGather.stream, 48, 8);
RCCL(ncclScatter.sendbuff, 8, 8);
RCCL(ncclScatter.recvbuff, 16, 8);
RCCL(ncclScatter.recvcount, 24, 8);
RCCL(ncclScatter.datatype, 32, 4);
RCCL(ncclScatter.root, 36, 4);
RCCL(ncclScatter.comm, 40, 8);
RCCL(ncclScatter.stream, 48, 8);
#endif

#if VERSIONS(600, 700)
FIELD(buffer_tracing_memory_allocation_record, size, 0, 8);
FIELD(buffer_tracing_memory_allocation_record, operation, 12, 4);
FIELD(buffer_tracing_memory_allocation_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_memory_allocation_record, thread_id, 32, 8);
FIELD(buffer_tracing_memory_allocation_record, start_timestamp, 40, 8);
FIELD(buffer_tracing_memory_allocation_record, end_timestamp, 48, 8);
FIELD(buffer_tracing_memory_allocation_record, agent_id, 56, 8);
FIELD(buffer_tracing_memory_allocation_record, address, 64, 8);
FIELD(buffer_tracing_memory_allocation_record, allocation_size, 72, 8);
FIELD(buffer_tracing_scratch_memory_record, size, 0, 8);
FIELD(buffer_tracing_scratch_memory_record, operation, 12, 4);
FIELD(buffer_tracing_scratch_memory_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_scratch_memory_record, agent_id, 32, 8);
FIELD(buffer_tracing_scratch_memory_record, queue_id, 40, 8);
FIELD(buffer_tracing_scratch_memory_record, thread_id, 48, 8);
FIELD(buffer_tracing_scratch_memory_record, start_timestamp, 56, 8);
FIELD(buffer_tracing_scratch_memory_record, end_timestamp, 64, 8);
FIELD(buffer_tracing_page_migration_record, size, 0, 8);
FIELD(buffer_tracing_page_migration_record, operation, 12, 4);
FIELD(buffer_tracing_page_migration_record, timestamp, 16, 8);
FIELD(buffer_tracing_page_migration_record, args.page_migrate_end.start_addr, 32, 8);
FIELD(buffer_tracing_page_migration_record, args.page_migrate_end.end_addr, 40, 8);
FIELD(buffer_tracing_page_migration_record, args.page_migrate_end.from_agent, 48, 8);
FIELD(buffer_tracing_page_migration_record, args.page_migrate_end.to_agent, 56, 8);
VALUE(ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_START, 1);
VALUE(ROCPROFILER_PAGE_MIGRATION_PAGE_MIGRATE_END, 2);
#endif

#if VERSIONS(600, 20000)
VALUE(ROCPROFILER_MEMORY_ALLOCATION_ALLOCATE, 1);
VALUE(ROCPROFILER_MEMORY_ALLOCATION_VMEM_ALLOCATE, 2);
VALUE(ROCPROFILER_MEMORY_ALLOCATION_FREE, 3);
VALUE(ROCPROFILER_MEMORY_ALLOCATION_VMEM_FREE, 4);
VALUE(offsetof(T(callback_tracing_rocdecode_api_data), args), 8);
#endif

#if VERSIONS(10000, 20000)
SIZE(callback_tracing_record, 64);
FIELD(callback_tracing_record, correlation_id.internal, 16, 8);
FIELD(callback_tracing_record, kind, 40, 4);
FIELD(callback_tracing_record, operation, 44, 4);
FIELD(callback_tracing_record, phase, 48, 4);
FIELD(callback_tracing_record, payload, 56, 8);
FIELD(buffer_tracing_memory_copy_record, dst_address, 80, 8);
FIELD(buffer_tracing_memory_copy_record, src_address, 88, 8);
FIELD(buffer_tracing_memory_allocation_record, size, 0, 8);
FIELD(buffer_tracing_memory_allocation_record, operation, 12, 4);
FIELD(buffer_tracing_memory_allocation_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_memory_allocation_record, thread_id, 40, 8);
FIELD(buffer_tracing_memory_allocation_record, start_timestamp, 48, 8);
FIELD(buffer_tracing_memory_allocation_record, end_timestamp, 56, 8);
FIELD(buffer_tracing_memory_allocation_record, agent_id, 64, 8);
FIELD(buffer_tracing_memory_allocation_record, address, 72, 8);
FIELD(buffer_tracing_memory_allocation_record, allocation_size, 80, 8);
FIELD(buffer_tracing_scratch_memory_record, size, 0, 8);
FIELD(buffer_tracing_scratch_memory_record, operation, 12, 4);
FIELD(buffer_tracing_scratch_memory_record, correlation_id.internal, 16, 8);
FIELD(buffer_tracing_scratch_memory_record, agent_id, 40, 8);
FIELD(buffer_tracing_scratch_memory_record, queue_id, 48, 8);
FIELD(buffer_tracing_scratch_memory_record, thread_id, 56, 8);
FIELD(buffer_tracing_scratch_memory_record, start_timestamp, 64, 8);
FIELD(buffer_tracing_scratch_memory_record, end_timestamp, 72, 8);
FIELD(buffer_tracing_scratch_memory_record, flags, 80, 4);
FIELD(buffer_tracing_kfd_page_migrate_record, size, 0, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, start_timestamp, 16, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, end_timestamp, 24, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, start_address, 40, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, end_address, 48, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, src_agent, 56, 8);
FIELD(buffer_tracing_kfd_page_migrate_record, dst_agent, 64, 8);
VALUE(offsetof(T(callback_tracing_rocjpeg_api_data), args), 8);
VALUE(OFFSET_OF_SCRATCH_BYTES, 88);
#endif

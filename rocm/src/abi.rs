//! The SDK's structures and constants, as far as they are used, with the versions that have them.
//!
//! Kinds of tracing and their operations are numbered differently from version to version, so most
//! are looked up by name and do not stand here.
#![allow(missing_docs, reason = "the names are the SDK's")]

use std::ffi::{c_char, c_int, c_void};

use crate::table::{constants, structures};

// As the SDK numbers them.
pub const V0_4: u32 = 400;
pub const V0_5: u32 = 500;
pub const V0_6: u32 = 600;
pub const V0_7: u32 = 700;
pub const V1: u32 = 10_000;
pub const V2: u32 = 20_000;

pub type Status = c_int;
/// An agent, queue, context, buffer, counter or set of counters. Each is a structure of one number.
pub type Handle = u64;

structures! {
    Tool = "tool_configure_result" in V0_4..V2, SIZE {
        size: usize,
        initialize: extern "C" fn(*const c_void, *mut c_void) -> c_int,
        finalize: extern "C" fn(*mut c_void),
        tool_data: usize,
    }
    Agent = "agent_v0" in V0_4..V2, {
        size: u64,
        id: Handle,
        kind: u32 = "type",
        _cores: u32,
        simd_count: u32,
        _banks_to_waves: [u32; 6],
        lds_size_in_kb: u32,
        _gds: [u32; 2],
        wave_front_size: u32,
        _xcc: u32,
        cu_count: u32,
        _arrays_to_limits: [u32; 25],
        local_mem_size: u64,
        _hive: u64,
        gpu_id: u64,
        _limits_to_links: [u64; 6],
        name: *const c_char,
        vendor_name: *const c_char,
        product_name: *const c_char,
        model_name: *const c_char,
        node_id: u32,
        logical_node_id: i32,
        logical_node_type_id: i32,
    }
    /// Passed by value, so its size is part of the calling convention.
    Call = "callback_tracing_record" in V1..V2, SIZE {
        _context_and_thread: [u64; 2],
        correlation: u64 = "correlation_id.internal",
        _external_and_ancestor: [u64; 2],
        kind: u32,
        operation: i32,
        phase: u32,
        payload: *const u8,
    }
    OldCall = "callback_tracing_record" in V0_4..V0_7, SIZE {
        _context_and_thread: [u64; 2],
        correlation: u64 = "correlation_id.internal",
        _external: u64,
        kind: u32,
        operation: i32,
        phase: u32,
        payload: *const u8,
    }
    CodeObject = "callback_tracing_code_object_load_data" in V0_4..V2, {
        size: u64,
        code_object_id: u64,
        agent: Handle = "rocp_agent",
        _hsa_agent: u64,
        uri: *const c_char,
        load_base: u64,
        load_size: u64,
        load_delta: u64,
    }
    Symbol = "callback_tracing_code_object_kernel_symbol_register_data" in V0_4..V2, {
        size: u64,
        kernel_id: u64,
        code_object_id: u64,
        kernel_name: *const c_char,
        kernel_object: u64,
        kernarg_segment_size: u32,
        kernarg_segment_alignment: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        sgpr_count: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
    }
    Header = "record_header" in V0_4..V2, {
        category: u32,
        kind: u32,
        payload: *const u64,
    }
    DispatchInfo = "kernel_dispatch_info" in V0_4..V2, SIZE {
        _size: u64,
        agent_id: Handle,
        queue_id: Handle,
        kernel_id: u64,
        dispatch_id: u64,
        private_segment_size: u32,
        group_segment_size: u32,
        workgroup_size: [u32; 3],
        grid_size: [u32; 3],
        _reserved: [u64; 7],
    }
    Dispatch = "buffer_tracing_kernel_dispatch_record" in V0_4..V2, {
        size: u64,
        _kind_and_operation: u64,
        correlation: u64 = "correlation_id.internal",
        external: u64 = "correlation_id.external",
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }
    MemoryCopy = "buffer_tracing_memory_copy_record" in V0_4..V2, {
        size: u64,
        _kind: u32,
        operation: i32,
        correlation: u64 = "correlation_id.internal",
        external: u64 = "correlation_id.external",
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dst_agent_id: Handle,
        src_agent_id: Handle,
        bytes: u64,
    }
    AddressedCopy = "buffer_tracing_memory_copy_record" in V1..V2, {
        _copy: MemoryCopy,
        dst_address: u64,
        src_address: u64,
    }
    Allocation = "buffer_tracing_memory_allocation_record" in V1..V2, {
        size: u64,
        _kind: u32,
        operation: i32,
        correlation: u64 = "correlation_id.internal",
        _external_and_ancestor: [u64; 2],
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        agent_id: Handle,
        address: u64,
        allocation_size: u64,
    }
    OldAllocation = "buffer_tracing_memory_allocation_record" in V0_6..V0_7, {
        size: u64,
        _kind: u32,
        operation: i32,
        correlation: u64 = "correlation_id.internal",
        _external: u64,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        agent_id: Handle,
        address: u64,
        allocation_size: u64,
    }
    /// The number of bytes follows it in the later builds of 1.0, as `size` tells.
    Scratch = "buffer_tracing_scratch_memory_record" in V1..V2, {
        size: u64,
        _kind: u32,
        operation: i32,
        correlation: u64 = "correlation_id.internal",
        _external_and_ancestor: [u64; 2],
        agent_id: Handle,
        queue_id: Handle,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        flags: u32,
    }
    OldScratch = "buffer_tracing_scratch_memory_record" in V0_6..V0_7, {
        size: u64,
        _kind: u32,
        operation: i32,
        correlation: u64 = "correlation_id.internal",
        _external: u64,
        agent_id: Handle,
        queue_id: Handle,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
    }
    OldestScratch = "buffer_tracing_scratch_memory_record" in V0_4..V0_6, {
        size: u64,
        _kind: u32,
        operation: i32,
        agent_id: Handle,
        queue_id: Handle,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        correlation: u64 = "correlation_id.internal",
    }
    Migration = "buffer_tracing_kfd_page_migrate_record" in V1..V2, {
        size: u64,
        _kind_and_operation: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        _pid: u64,
        start_address: u64,
        end_address: u64,
        src_agent: Handle,
        dst_agent: Handle,
    }
    /// A migration's start or its end. The second address is that of the last byte.
    MigrationEdge = "buffer_tracing_page_migration_record" in V0_6..V0_7, {
        size: u64,
        _kind: u32,
        operation: i32,
        timestamp: u64,
        _pid: u64,
        first_address: u64 = "args.page_migrate_end.start_addr",
        last_address: u64 = "args.page_migrate_end.end_addr",
        from_agent: Handle = "args.page_migrate_end.from_agent",
        to_agent: Handle = "args.page_migrate_end.to_agent",
    }
    OldestMigration = "buffer_tracing_page_migration_record" in V0_4..V0_6, {
        size: u64,
        _kind: u32,
        operation: i32,
        start_timestamp: u64,
        end_timestamp: u64,
        _pid: u64,
        first_address: u64 = "page_migrate.start_addr",
        last_address: u64 = "page_migrate.end_addr",
        from_node: u32 = "page_migrate.from_node",
        to_node: u32 = "page_migrate.to_node",
    }
    CounterInfo = "counter_info_v0" in V0_4..V2, SIZE {
        _id: Handle,
        name: *const c_char,
        description: *const c_char,
        block: *const c_char,
        expression: *const c_char,
        _flags: u8,
    }
    /// Passed by value. Before 0.5 it has no times.
    CountedDispatch = "dispatch_counting_service_data" in V0_5..V2, SIZE {
        size: u64,
        correlation: u64 = "correlation_id.internal",
        external: u64 = "correlation_id.external",
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }
    CounterValue = "record_counter" in V0_5..V2, SIZE {
        id: u64,
        counter_value: f64,
        _dispatch_to_agent: [u64; 3],
    }
}

constants! {
    V0_4..V2 => {
        STATUS_SUCCESS: Status = 0;
        AGENT_INFO_VERSION_0: u32 = 1;
        AGENT_TYPE_GPU: u32 = 2;
        BUFFER_CATEGORY_TRACING: u32 = 1;
        BUFFER_POLICY_LOSSLESS: u32 = 2;
        CALLBACK_PHASE_ENTER: u32 = 1;
        CODE_OBJECT_LOAD: i32 = 1;
        CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER: i32 = 2;
        COUNTER_INFO_VERSION_0: u32 = 1;
        EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY: u32 = 10;
        EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH: u32 = 11;
        LIBRARY: c_int = 1;
        MEMORY_COPY_HOST_TO_HOST: i32 = 1;
        MEMORY_COPY_HOST_TO_DEVICE: i32 = 2;
        MEMORY_COPY_DEVICE_TO_HOST: i32 = 3;
        MEMORY_COPY_DEVICE_TO_DEVICE: i32 = 4;
        SCRATCH_MEMORY_ALLOC: i32 = 1;
        SCRATCH_MEMORY_FREE: i32 = 2;
        SCRATCH_MEMORY_ASYNC_RECLAIM: i32 = 3;
        HIP_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_hip_api_data), args)";
        HSA_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_hsa_api_data), args)";
        MARKER_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_marker_api_data), args)";
        MARKER_RESULT_FROM_END: usize = 8, "RESULT_FROM_END(marker)";
        REGISTERED: c_int = 0, "ROCP_REG_SUCCESS";
        NO_TOOLS: c_int = 1, "ROCP_REG_NO_TOOLS";
        STREAM_PER_THREAD: u64 = 2, "(uintptr_t)hipStreamPerThread";
    }
    V0_4..V0_6 => {
        PAGE_MIGRATION_PAGE_MIGRATE: i32 = 1;
    }
    V0_5..V2 => {
        RCCL_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_rccl_api_data), args)";
        RCCL_RESULT_FROM_END: usize = 8, "RESULT_FROM_END(rccl)";
        RCCL_INT8: u64 = 0, "ncclInt8";
        RCCL_UINT8: u64 = 1, "ncclUint8";
        RCCL_INT32: u64 = 2, "ncclInt32";
        RCCL_UINT32: u64 = 3, "ncclUint32";
        RCCL_INT64: u64 = 4, "ncclInt64";
        RCCL_UINT64: u64 = 5, "ncclUint64";
        RCCL_FLOAT16: u64 = 6, "ncclFloat16";
        RCCL_FLOAT32: u64 = 7, "ncclFloat32";
        RCCL_FLOAT64: u64 = 8, "ncclFloat64";
        RCCL_BFLOAT16: u64 = 9, "ncclBfloat16";
        RCCL_FLOAT8_E4M3: u64 = 10, "ncclFp8E4M3";
        RCCL_FLOAT8_E5M2: u64 = 11, "ncclFp8E5M2";
    }
    V0_6..V0_7 => {
        PAGE_MIGRATION_PAGE_MIGRATE_START: i32 = 1;
        PAGE_MIGRATION_PAGE_MIGRATE_END: i32 = 2;
    }
    V0_6..V2 => {
        MEMORY_ALLOCATION_ALLOCATE: i32 = 1;
        MEMORY_ALLOCATION_VMEM_ALLOCATE: i32 = 2;
        MEMORY_ALLOCATION_FREE: i32 = 3;
        MEMORY_ALLOCATION_VMEM_FREE: i32 = 4;
        ROCDECODE_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_rocdecode_api_data), args)";
    }
    V1..V2 => {
        ROCJPEG_ARGUMENTS: usize = 8, "offsetof(T(callback_tracing_rocjpeg_api_data), args)";
        SCRATCH_BYTES: usize = 88, "OFFSET_OF_SCRATCH_BYTES";
    }
}

/// What the SDK passes to a callback, whose layout depends on the version.
pub trait CallRecord: Copy {
    fn into_call(self) -> Call;
}

impl CallRecord for Call {
    #[inline(always)]
    fn into_call(self) -> Call {
        self
    }
}

impl CallRecord for OldCall {
    #[inline(always)]
    fn into_call(self) -> Call {
        let Self { _context_and_thread, correlation, kind, operation, phase, payload, .. } = self;
        let _external_and_ancestor = [0; 2];
        Call {
            _context_and_thread,
            correlation,
            _external_and_ancestor,
            kind,
            operation,
            phase,
            payload,
        }
    }
}

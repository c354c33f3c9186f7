//! The SDK's functions that are called. All are looked up as it is opened: `dlsym` takes the lock of
//! the dynamic linker, which a callback must not wait for while ROCm holds a lock of its own.

use std::ffi::CStr;

pub(crate) const FUNCTIONS: &[&CStr] = &[
    c"rocprofiler_at_internal_thread_create",
    c"rocprofiler_configure_buffer_tracing_service",
    c"rocprofiler_configure_callback_dispatch_counting_service",
    c"rocprofiler_configure_callback_tracing_service",
    c"rocprofiler_configure_external_correlation_id_request_service",
    c"rocprofiler_create_buffer",
    c"rocprofiler_create_context",
    c"rocprofiler_create_counter_config",
    c"rocprofiler_create_profile_config",
    c"rocprofiler_flush_buffer",
    c"rocprofiler_force_configure",
    c"rocprofiler_get_status_string",
    c"rocprofiler_get_version",
    c"rocprofiler_is_initialized",
    c"rocprofiler_iterate_agent_supported_counters",
    c"rocprofiler_iterate_callback_tracing_kind_operation_args",
    c"rocprofiler_iterate_callback_tracing_kind_operations",
    c"rocprofiler_query_available_agents",
    c"rocprofiler_query_buffer_tracing_kind_name",
    c"rocprofiler_query_callback_tracing_kind_name",
    c"rocprofiler_query_callback_tracing_kind_operation_name",
    c"rocprofiler_query_counter_info",
    c"rocprofiler_query_counter_instance_count",
    c"rocprofiler_query_record_counter_id",
    c"rocprofiler_set_api_table",
    c"rocprofiler_start_context",
];

// Every size, offset, constant and signature of AMD SMI that rocprof-sys uses. A unit test keeps the
// table equal to launcher/src/gpu/smi/layout.rs. To check a release of the library:
//
//   cc -fsyntax-only -I /opt/rocm/include abi.c
#include <amd_smi/amdsmi.h>
#include <stddef.h>

#if defined(AMDSMI_LIB_VERSION_YEAR) && AMDSMI_LIB_VERSION_YEAR != AMDSMI_LIB_VERSION_MAJOR
#define VERSION (AMDSMI_LIB_VERSION_YEAR * 100 + AMDSMI_LIB_VERSION_MAJOR)
#else
#define VERSION (AMDSMI_LIB_VERSION_MAJOR * 100 + AMDSMI_LIB_VERSION_MINOR)
#endif
#define VERSIONS(first, end) (VERSION >= first && VERSION < end)
#define VALUE(expression, value) _Static_assert((expression) == (value), #expression)
#define FIELD(type, field, offset, size) \
    VALUE(offsetof(amdsmi_##type##_t, field), offset); \
    VALUE(sizeof(((amdsmi_##type##_t *)0)->field), size)

#if VERSIONS(2405, 2406) && !defined(YEAR)
#define AMDSMI_PROCESSOR_TYPE_AMD_GPU AMD_GPU
#define AMDSMI_TEMPERATURE_TYPE_EDGE TEMPERATURE_TYPE_EDGE
#define AMDSMI_TEMPERATURE_TYPE_JUNCTION TEMPERATURE_TYPE_JUNCTION
#endif

// A declaration that differs from the header's is an error.
uint32_t amdsmi_get_lib_version(amdsmi_version_t *);
uint32_t amdsmi_init(uint64_t);
uint32_t amdsmi_shut_down(void);
uint32_t amdsmi_status_code_to_string(uint32_t, const char **);
uint32_t amdsmi_get_socket_handles(uint32_t *, void **);
uint32_t amdsmi_get_processor_handles(void *, uint32_t *, void **);
uint32_t amdsmi_get_processor_type(void *, processor_type_t *);
uint32_t amdsmi_get_gpu_metrics_info(void *, amdsmi_gpu_metrics_t *);
uint32_t amdsmi_get_temp_metric(void *, uint32_t, uint32_t, int64_t *);
uint32_t amdsmi_get_gpu_memory_usage(void *, uint32_t, uint64_t *);

VALUE(AMDSMI_STATUS_SUCCESS, 0);
VALUE(sizeof(processor_type_t), 4);
VALUE(sizeof(amdsmi_version_t) <= 64, 1);
#ifdef AMDSMI_LIB_VERSION_YEAR
FIELD(version, year, 0, 4);
FIELD(version, major, 4, 4);
FIELD(version, minor, 8, 4);
FIELD(version, release, 12, 4);
#else
FIELD(version, major, 0, 4);
FIELD(version, minor, 4, 4);
FIELD(version, release, 8, 4);
#endif

// The table.
VALUE(AMDSMI_INIT_AMD_GPUS, 2);
VALUE(AMDSMI_TEMPERATURE_TYPE_EDGE, 0);
VALUE(AMDSMI_TEMPERATURE_TYPE_JUNCTION, 1);
VALUE(AMDSMI_TEMP_CURRENT, 0);
VALUE(AMDSMI_MEM_TYPE_VRAM, 0);
VALUE(AMDSMI_PROCESSOR_TYPE_AMD_GPU, 1);
VALUE(sizeof(amdsmi_gpu_metrics_t) <= 65536, 1);
FIELD(gpu_metrics, average_gfx_activity, 16, 2);
FIELD(gpu_metrics, average_umc_activity, 18, 2);
FIELD(gpu_metrics, average_mm_activity, 20, 2);
FIELD(gpu_metrics, average_socket_power, 22, 2);
FIELD(gpu_metrics, current_socket_power, 120, 2);
FIELD(gpu_metrics, vcn_activity, 122, 8);
FIELD(gpu_metrics, jpeg_activity, 352, 64);
#if VERSIONS(2407, 2502)
FIELD(gpu_metrics, xcp_stats, 480, 1344);
FIELD(gpu_metrics, xcp_stats[0].jpeg_busy, 512, 64);
FIELD(gpu_metrics, xcp_stats[0].vcn_busy, 576, 8);
#endif
#if VERSIONS(2502, 2600)
FIELD(gpu_metrics, xcp_stats, 480, 1856);
FIELD(gpu_metrics, xcp_stats[0].jpeg_busy, 512, 64);
FIELD(gpu_metrics, xcp_stats[0].vcn_busy, 576, 8);
#endif
#if VERSIONS(2600, 2700)
FIELD(gpu_metrics, xcp_stats, 480, 4032);
FIELD(gpu_metrics, xcp_stats[0].jpeg_busy, 512, 80);
FIELD(gpu_metrics, xcp_stats[0].vcn_busy, 592, 8);
#endif

// What the double needs of AMD SMI's types, for the version that the macros YEAR, MAJOR and MINOR
// give. From 26 on there is no year. ../abi.c holds this against the table, as it does the real header.
#include <stdint.h>

#ifdef YEAR
#define AMDSMI_LIB_VERSION_YEAR YEAR
#endif
#define AMDSMI_LIB_VERSION_MAJOR MAJOR
#define AMDSMI_LIB_VERSION_MINOR MINOR

typedef uint32_t amdsmi_status_t, processor_type_t, amdsmi_memory_type_t;
typedef uint32_t amdsmi_temperature_type_t, amdsmi_temperature_metric_t;
typedef void *amdsmi_socket_handle, *amdsmi_processor_handle;

enum { AMDSMI_STATUS_SUCCESS, AMDSMI_INIT_AMD_GPUS = 2, AMDSMI_PROCESSOR_TYPE_AMD_GPU = 1 };
enum { AMDSMI_TEMPERATURE_TYPE_EDGE, AMDSMI_TEMPERATURE_TYPE_JUNCTION };
enum { AMDSMI_TEMP_CURRENT, AMDSMI_MEM_TYPE_VRAM = 0 };

typedef struct {
#ifdef YEAR
    uint32_t year;
#endif
    uint32_t major, minor, release;
    const char *build;
} amdsmi_version_t;

#define HAS_PARTITIONS (YEAR != 24 || MAJOR >= 7)

typedef struct {
    uint16_t before_load[8], average_gfx_activity, average_umc_activity, average_mm_activity;
    uint16_t average_socket_power, before_power[48], current_socket_power, vcn_activity[4];
    uint16_t before_jpeg[111], jpeg_activity[32], before_partitions[32];
#if HAS_PARTITIONS
    struct {
        uint16_t before[16], jpeg_busy[MAJOR >= 26 ? 40 : 32], vcn_busy[4];
        uint64_t after[MAJOR >= 26 ? 48 : MAJOR == 25 ? 16 : 8];
    } xcp_stats[8];
#endif
} amdsmi_gpu_metrics_t;

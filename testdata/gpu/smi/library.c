// A double of libamd_smi with three GPUs on two sockets, and a CPU between them. Like the real one,
// it prints and keeps a descriptor.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "abi.c"

enum { SUCCESS, INVALID, NOT_SUPPORTED, NO_PERMISSION = 10, BUSY = 30, NOT_INIT = 32 };

#ifndef INIT_STATUS
#define INIT_STATUS SUCCESS
#endif

enum { PARTITIONED, CPU, RADEON, MUTE };
static int processors[4], tables_read[4], is_up;

static int which(const int *processor) { return (int)(processor - processors); }

static void log_event(const char *event) {
    FILE *log = fopen("smi.log", "a");
    fprintf(log, "%s\n", event);
    fclose(log);
}

uint32_t amdsmi_get_lib_version(amdsmi_version_t *version) {
    if (!is_up) return NOT_INIT;
    *version = (amdsmi_version_t){.major = MAJOR, .minor = MINOR, .release = 2, .build = "double"};
#ifdef YEAR
    version->year = YEAR;
#endif
    return SUCCESS;
}

uint32_t amdsmi_init(uint64_t flags) {
    log_event("init");
    fputs("Exception caught: rsmi_init.\n", stderr);
    open("/dev/null", O_RDONLY);
    is_up = flags == AMDSMI_INIT_AMD_GPUS;
    return is_up ? INIT_STATUS : INVALID;
}

uint32_t amdsmi_shut_down(void) {
    log_event("shut down");
    return SUCCESS;
}

uint32_t amdsmi_status_code_to_string(uint32_t status, const char **text) {
    *text = status == NO_PERMISSION ? "AMDSMI_STATUS_NO_PERM: Permission denied." : "another";
    return SUCCESS;
}

static uint32_t list_two(int *first, int step, uint32_t *count, void **handles) {
    if (!handles || *count > 2) *count = 2;
    for (uint32_t index = 0; handles && index < *count; index++) handles[index] = first + index * step;
    return is_up ? SUCCESS : NOT_INIT;
}

uint32_t amdsmi_get_socket_handles(uint32_t *count, void **handles) {
    return list_two(processors, 2, count, handles);
}

uint32_t amdsmi_get_processor_handles(void *socket, uint32_t *count, void **handles) {
    return list_two(socket, 1, count, handles);
}

uint32_t amdsmi_get_processor_type(void *processor, processor_type_t *type) {
    *type = AMDSMI_PROCESSOR_TYPE_AMD_GPU + (which(processor) == CPU);
    return SUCCESS;
}

uint32_t amdsmi_get_temp_metric(void *processor, uint32_t sensor, uint32_t metric, int64_t *degrees) {
    int is_edge = sensor == AMDSMI_TEMPERATURE_TYPE_EDGE;
    if (metric != AMDSMI_TEMP_CURRENT) return INVALID;
    switch (which(processor)) {
    case PARTITIONED: *degrees = is_edge ? 50 : 61; return SUCCESS;
    case RADEON: *degrees = is_edge ? 45 : 99; return is_edge ? SUCCESS : NOT_SUPPORTED;
    default: *degrees = UINT16_MAX; return SUCCESS;
    }
}

uint32_t amdsmi_get_gpu_memory_usage(void *processor, uint32_t type, uint64_t *bytes) {
    *bytes = (uint64_t)(which(processor) + 5) * 1000000000;
    return type == AMDSMI_MEM_TYPE_VRAM && which(processor) != MUTE ? SUCCESS : NOT_SUPPORTED;
}

uint32_t amdsmi_get_gpu_metrics_info(void *processor, amdsmi_gpu_metrics_t *table) {
    int reading = tables_read[which(processor)]++;
#ifdef CRASH
    if (reading == CRASH) raise(SIGKILL);
#endif
    // A failure leaves numbers that look right.
    if (which(processor) == MUTE || reading == 1) {
        memset(table, 0, sizeof *table);
        return which(processor) == MUTE ? NOT_SUPPORTED : BUSY;
    }
    memset(table, 0xff, sizeof *table);
    if (which(processor) == RADEON) {
        table->average_gfx_activity = 7, table->average_umc_activity = 655, table->average_mm_activity = 9;
        table->average_socket_power = 35;
        table->vcn_activity[1] = 11, table->jpeg_activity[31] = 12;
        return SUCCESS;
    }
    table->average_gfx_activity = reading < 4 ? 10 + 10 * reading : 100, table->average_umc_activity = 0;
    table->average_socket_power = 500, table->current_socket_power = 550;
#if HAS_PARTITIONS
    table->xcp_stats[0].vcn_busy[0] = 21, table->xcp_stats[7].vcn_busy[3] = 22;
    table->xcp_stats[1].jpeg_busy[sizeof table->xcp_stats[1].jpeg_busy / 2 - 1] = 23;
#endif
    return SUCCESS;
}

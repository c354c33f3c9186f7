// What `rocprof-sys-avail --check-gpu` needs of HIP and hipRTC, in front of the double of ROCm. It
// keeps the GPU's memory, and does the kernel's work. FAULT names one thing that it gets wrong.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL_HEADERS // keeps its declarations out of the way of these
#include "rocm/libraries.h"

#define NEXT(name) ((int (*)())dlsym(RTLD_NEXT, #name))

static unsigned *memory;
static char source[256];
static struct kernel kernel;

static int is_fault(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

int hipRuntimeGetVersion(int *version) { return *version = 70051831, 0; }
int hipGetDeviceCount(int *count) { return (*count = is_fault("no GPU") ? 0 : 2) ? 0 : 100; }
int hipHostMalloc(void **pointer, size_t bytes, unsigned flags) { return !(*pointer = malloc(bytes)); }
int hipModuleLoadData(void **module, const char *code) { return *module = (void *)code, 0; }

int hipModuleGetFunction(struct kernel **function, const char *module, const char *name) {
    kernel.ns = is_fault("no time") ? 0 : 100000;
    if (!strstr(module, name) || asprintf((char **)&kernel.name, "%s.kd", name) < 0) return 500;
    return *function = &kernel, 0;
}

int hipMemcpy(void *to, const void *from, size_t bytes, int direction) {
    if (direction == TO_DEVICE) memory = malloc(bytes);
    memcpy(direction == TO_DEVICE ? memory : to, direction == TO_DEVICE ? from : memory, bytes);
    return NEXT(hipMemcpy)(to, from, bytes - is_fault("short copy"), direction);
}

int hipModuleLaunchKernel(struct kernel *function, unsigned x, unsigned y, unsigned z, unsigned group_x,
                          unsigned group_y, unsigned group_z, unsigned shared, void *stream, void **arguments,
                          void **extra) {
    // This one harms only a program that is being recorded.
    size_t first = is_fault("wrong results") && getenv("LD_PRELOAD");
    for (size_t item = first, items = (size_t)x * group_x; item < items; item++) memory[item]++;
    if (is_fault("small grid")) x--;
    return NEXT(hipModuleLaunchKernel)(function, x, y, z, group_x, group_y, group_z, shared, stream, arguments, extra);
}

int hiprtcCreateProgram(void **program, const char *text) { return strncpy(source, text, sizeof source - 1), 0; }
int hiprtcCompileProgram(void) { return is_fault("no compiler") ? 6 : 0; }
int hiprtcGetCodeSize(void *program, size_t *size) { return *size = sizeof source, 0; }
int hiprtcGetCode(void *program, char *code) { return memcpy(code, source, sizeof source), 0; }

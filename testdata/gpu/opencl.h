// What the OpenCL programs share: the first device, a context, and two kernels.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

// With BY_DLSYM the program is not linked to OpenCL, and looks up each function as it calls it.
#ifdef BY_DLSYM
#include <dlfcn.h>
#define CL(name) ((__typeof__(cl##name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), "cl" #name))
#else
#define CL(name) cl##name
#endif

#define CHECK(call) \
    do { \
        cl_int code = (call); \
        if (code != CL_SUCCESS) printf("line %d: error %d\n", __LINE__, code), exit(1); \
    } while (0)

enum { ITEMS = 1024, BYTES = ITEMS * sizeof(int) };

static const size_t GRID[] = {64, 16}, GROUP[] = {8, 4};
static cl_device_id device;
static cl_context context;
static cl_kernel increment, reverse;
static cl_mem buffer;

static void set_up(void) {
    const char *source =
        "int place(void) { return get_global_id(1) * get_global_size(0) + get_global_id(0); }\n"
        "kernel void increment(global int *items) { items[place()] += 1; }\n"
        "kernel void reverse(global int *items, local int *row) {\n"
        "    int at = get_local_id(1) * 8 + get_local_id(0);\n"
        "    row[at] = items[place()];\n"
        "    barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    items[place()] = row[31 - at];\n"
        "}\n";
    cl_platform_id platform;
    CHECK(CL(GetPlatformIDs)(1, &platform, NULL));
    CHECK(CL(GetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = CL(CreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = CL(CreateProgramWithSource)(context, 1, &source, NULL, NULL);
    CHECK(CL(BuildProgram)(program, 0, NULL, NULL, NULL, NULL));
    increment = CL(CreateKernel)(program, "increment", NULL);
    reverse = CL(CreateKernel)(program, "reverse", NULL);
    buffer = CL(CreateBuffer)(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    CHECK(CL(SetKernelArg)(increment, 0, sizeof buffer, &buffer));
    CHECK(CL(SetKernelArg)(reverse, 0, sizeof buffer, &buffer));
    CHECK(CL(SetKernelArg)(reverse, 1, 32 * sizeof(int), NULL));
}

#define LAUNCH(queue, kernel, count, after, event) \
    CHECK(CL(EnqueueNDRangeKernel)(queue, kernel, 2, NULL, GRID, GROUP, count, after, event))

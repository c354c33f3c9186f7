// A kernel that the host's work hides, and one that the host waits for. The device must share the host's
// memory, as PoCL does: the kernels take part in the count of arrivals.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include "known.h"

ON_PATH(host_work)
OFF_PATH(short_host_work)

static const char *SOURCE =
    "void pass(volatile global int *arrivals, int after) {\n"
    "    while (*arrivals < after) {}\n"
    "    for (volatile int round = 0; round < 50000000; round++) {}\n"
    "}\n"
    "kernel void overlapped(global int *arrivals) { pass(arrivals, 0); atomic_inc(arrivals); }\n"
    "kernel void serial(global int *arrivals) { pass(arrivals, 2); }\n";

INLINE cl_event launch(cl_command_queue queue, cl_program program, const char *name, cl_mem buffer) {
    cl_kernel kernel = clCreateKernel(program, name, 0);
    cl_event event;
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, 0, &(size_t){1}, 0, 0, 0, &event) != CL_SUCCESS) _exit(1);
    clFlush(queue);
    return event;
}

INLINE void print_time(const char *what, cl_event event) {
    cl_ulong start, end;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, 0);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, 0);
    dprintf(1, "%s %lu\n", what, end - start);
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    set_up_arrivals();
    clGetPlatformIDs(1, &platform, 0), clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
    cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, 0, 0);
    clBuildProgram(program, 0, 0, 0, 0, 0);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof *arrivals, arrivals, 0);
    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, profiled, 0);

    cl_event overlapped = launch(queue, program, "overlapped", buffer);
    host_work(1, 40);
    clFinish(queue);

    cl_event serial = launch(queue, program, "serial", buffer);
    short_host_work(0, 10);
    clFinish(queue);
    print_time("off overlapped", overlapped), print_time("on serial", serial);
}

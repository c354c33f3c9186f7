// Makes a profiled queue in a way that is not wrapped, as with an extension, until the driver gives it
// the handle of a released one that was not profiled.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "opencl.h"

enum { COUNT = 32 };

int main(void) {
    __typeof__(clCreateCommandQueue) *create = dlsym(RTLD_NEXT, "clCreateCommandQueue");
    cl_command_queue old[COUNT];
    set_up();
    for (int at = 0; at < COUNT; at++) old[at] = clCreateCommandQueue(context, device, 0, NULL);
    for (int at = 0; at < COUNT; at++) CHECK(clReleaseCommandQueue(old[at]));
    for (int round = 0; round < 1000; round++) {
        cl_command_queue queue = create(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
        for (int at = 0; at < COUNT; at++) {
            if (queue != old[at]) continue;
            cl_ulong bits, time;
            cl_event event;
            CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
            LAUNCH(queue, increment, 0, NULL, &event);
            CHECK(clFinish(queue));
            cl_int code = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &time, NULL);
            printf("properties %d, profiling %d\n", (int)bits, code);
            return 0;
        }
    }
    return 1;
}

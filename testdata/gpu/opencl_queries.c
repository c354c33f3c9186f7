// Prints everything by which a program could tell that its queues are profiled.
#include <unistd.h>

#include "opencl.h"

// The driver lets go of a command a moment after it is complete.
#define SETTLED(Query, object, name, expected) \
    ({ \
        cl_uint count = 0; \
        for (int tries = 0; tries < 10000; tries++, usleep(1000)) { \
            CHECK(CL(Query)(object, name, sizeof count, &count, NULL)); \
            if (count == expected) break; \
        } \
        count; \
    })

static void examine(const char *title, cl_command_queue queue) {
    cl_queue_properties bits, list[8] = {99, 99, 99, 99};
    size_t size = 99;
    CHECK(CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    printf("%s: bits %lu", title, bits);
    CHECK(CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
    CHECK(CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES_ARRAY, size, list, NULL));
    printf(", list of %zu: %lu %lu %lu %lu", size, list[0], list[1], list[2], list[3]);
    printf(", short %d", CL(GetCommandQueueInfo)(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));

    cl_event event;
    cl_ulong ns = 0;
    LAUNCH(queue, increment, 0, NULL, &event);
    LAUNCH(queue, increment, 1, &event, NULL);
    CHECK(CL(Finish)(queue));
    cl_int code = CL(GetEventProfilingInfo)(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL);
    printf(", profiling %d %d", code, ns != 0);
    printf(", references %u", SETTLED(GetEventInfo, event, CL_EVENT_REFERENCE_COUNT, 1));
    CHECK(CL(ReleaseEvent)(event));
    // In PoCL the buffer holds its last event, and that holds the queue.
    printf(" %u\n", SETTLED(GetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT, 2));
    CHECK(CL(ReleaseCommandQueue)(queue));
}

#define WITH(...) \
    CL(CreateCommandQueueWithProperties)(context, device, (cl_queue_properties[]){__VA_ARGS__}, &code)

int main(void) {
    cl_int code;
    set_up();
    examine("old", CL(CreateCommandQueue)(context, device, 0, NULL));
    examine("old and timed", CL(CreateCommandQueue)(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    examine("no list", CL(CreateCommandQueueWithProperties)(context, device, NULL, NULL));
    examine("empty list", WITH(0));
    examine("no bits", WITH(CL_QUEUE_PROPERTIES, 0, 0));
    examine("out of order", WITH(CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0));
    examine("timed", WITH(CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0));
    void *refused = WITH(12345, 1, 0);
    printf("unknown property: %p %d\n", refused, code);
}

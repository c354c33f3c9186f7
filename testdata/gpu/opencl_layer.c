// A layer for the loader that makes PoCL more like a GPU: its clock is decades ahead, and callbacks
// come on other threads, a fifth of a second late.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const cl_icd_dispatch *next;

struct callback {
    cl_event event;
    void (*function)(cl_event, cl_int, void *);
    void *data;
};

static void *call_late(void *argument) {
    struct callback *callback = argument;
    next->clWaitForEvents(1, &callback->event);
    usleep(200000);
    callback->function(callback->event, CL_COMPLETE, callback->data);
    return NULL;
}

static cl_int set_callback(cl_event event, cl_int status, void (*function)(cl_event, cl_int, void *),
                           void *data) {
    struct callback *callback = malloc(sizeof *callback);
    *callback = (struct callback){event, function, data};
    next->clRetainEvent(event);
    pthread_t thread;
    return pthread_create(&thread, NULL, call_late, callback);
}

static cl_int get_time(cl_event event, cl_profiling_info name, size_t room, void *ns, size_t *size) {
    cl_int code = next->clGetEventProfilingInfo(event, name, room, ns, size);
    if (code == CL_SUCCESS && ns) *(cl_ulong *)ns += 1ul << 60;
    return code;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
    static const cl_icd_dispatch layer = {.clSetEventCallback = set_callback,
                                          .clGetEventProfilingInfo = get_time};
    next = target, *own = &layer, *own_count = sizeof layer / sizeof(void *);
    return CL_SUCCESS;
}

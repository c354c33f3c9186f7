// Commands of each kind on three queues. Writes the device's times of the timed kernels to `times`.
#include "opencl.h"

enum { TIMED = 5 };
static int items[ITEMS];

void upload(cl_command_queue queue) {
    for (int at = 0; at < ITEMS; at++) items[at] = at;
    CHECK(CL(EnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, BYTES, items, 0, NULL, NULL));
}

void compute(cl_command_queue queue) {
    cl_event events[TIMED];
    for (int at = 0; at < TIMED; at++) LAUNCH(queue, increment, 0, NULL, &events[at]);
    CHECK(CL(Finish)(queue));
    FILE *file = fopen("times", "w");
    for (int at = 0; at < TIMED; at++) {
        cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                     CL_PROFILING_COMMAND_END};
        for (int name = 0; name < 3; name++) {
            cl_ulong ns;
            CHECK(CL(GetEventProfilingInfo)(events[at], names[name], sizeof ns, &ns, NULL));
            fprintf(file, "%lu%c", ns, name == 2 ? '\n' : ' ');
        }
        CHECK(CL(ReleaseEvent)(events[at]));
    }
    fclose(file);
}

// The first kernel is held back until the one that waits for it is in the queue.
void out_of_order(cl_command_queue queue) {
    cl_event gate = CL(CreateUserEvent)(context, NULL), first, second;
    LAUNCH(queue, reverse, 1, &gate, &first);
    LAUNCH(queue, reverse, 1, &first, &second);
    cl_event marker;
    CHECK(CL(EnqueueMarkerWithWaitList)(queue, 1, &second, &marker));
    CHECK(CL(SetUserEventStatus)(gate, CL_COMPLETE));
    CHECK(CL(WaitForEvents)(2, (cl_event[]){second, marker}));
}

void shuffle(cl_command_queue queue) {
    cl_mem spare = CL(CreateBuffer)(context, CL_MEM_READ_WRITE, 2 * BYTES, NULL, NULL);
    CHECK(CL(EnqueueFillBuffer)(queue, spare, &(int){7}, sizeof(int), 0, 2 * BYTES, 0, NULL, NULL));
    CHECK(CL(EnqueueCopyBuffer)(queue, spare, buffer, 0, 0, 40, 0, NULL, NULL));
    int *mapped = CL(EnqueueMapBuffer)(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 400, 0, NULL, NULL, NULL);
    mapped[20] = -1;
    CHECK(CL(EnqueueUnmapMemObject)(queue, buffer, mapped, 0, NULL, NULL));
    CHECK(CL(RetainMemObject)(spare));
    CHECK(CL(ReleaseMemObject)(spare));
    CHECK(CL(ReleaseMemObject)(spare));

    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    cl_mem image = CL(CreateImage)(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    size_t origin[3] = {0}, pixels[] = {5, 3, 1};
    CHECK(CL(EnqueueWriteImage)(queue, image, CL_FALSE, origin, pixels, 0, 0, items, 0, NULL, NULL));

    int *shared = CL(SVMAlloc)(context, CL_MEM_READ_WRITE, 256, 0);
    CHECK(CL(EnqueueSVMMemcpy)(queue, CL_TRUE, shared, items, 128, 0, NULL, NULL));
    CL(SVMFree)(context, shared);
}

void download(cl_command_queue queue) {
    size_t origin[3] = {0}, region[] = {256, 16, 1};
    CHECK(CL(EnqueueReadBufferRect)(queue, buffer, CL_TRUE, origin, origin, region, 256, 0, 256, 0,
                                    items, 0, NULL, NULL));
    long sum = 0;
    for (int at = 0; at < ITEMS; at++) sum += (long)items[at] * at;
    printf("sum %ld\n", sum);
}

void refused(cl_command_queue queue) {
    printf("refused %d", CL(EnqueueReadBuffer)(queue, buffer, CL_TRUE, BYTES, 4, items, 0, NULL, NULL));
    printf(" %p\n", (void *)CL(CreateBuffer)(context, CL_MEM_READ_WRITE, 0, NULL, NULL));
}

int main(void) {
    set_up();
    cl_command_queue timed = CL(CreateCommandQueue)(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_command_queue plain = CL(CreateCommandQueueWithProperties)(context, device, NULL, NULL);
    cl_queue_properties loose[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    upload(plain);
    compute(timed);
    out_of_order(CL(CreateCommandQueueWithProperties)(context, device, loose, NULL));
    shuffle(plain);
    download(plain);
    refused(plain);
    CHECK(CL(ReleaseMemObject)(buffer));
}

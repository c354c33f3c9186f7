// Usage: opencl_abandoned overtaken|failed. A child leaves behind a kernel that never runs, after it
// has waited for a later one or for the queue. The parent prints how often the child slept as it ended.
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opencl.h"

int main(int unused, char **arguments) {
    struct rusage *before = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() > 0) {
        int status;
        struct rusage usage;
        wait3(&status, 0, &usage);
        printf("%ld\n", usage.ru_nvcsw - before[0].ru_nvcsw - before[1].ru_nvcsw);
        return status != 0;
    }
    set_up();
    cl_command_queue queue =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), later;
    LAUNCH(queue, increment, 1, &gate, NULL);
    if (strcmp(arguments[1], "failed") == 0) {
        CHECK(clSetUserEventStatus(gate, -1));
        CHECK(clFinish(queue));
    } else {
        LAUNCH(queue, increment, 0, NULL, &later);
        CHECK(clWaitForEvents(1, &later));
    }
    getrusage(RUSAGE_SELF, &before[0]);
    getrusage(RUSAGE_CHILDREN, &before[1]);
}

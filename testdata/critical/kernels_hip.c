// On the double of ROCm: a kernel that the host's work hides, and two in a row that the host waits for.
#include "../gpu/rocm/libraries.h"
#include "known.h"

ON_PATH(host_work)
OFF_PATH(short_host_work)

int main(void) {
    struct kernel overlapped = {"overlapped.kd", 30000000}, serial = {"serial.kd", 150000000},
                  queued = {"queued.kd", 50000000};
    const struct sizes one = {1, 1, 1};
    void *stream;
    set_up_arrivals();
    hipStreamCreate(&stream);
    hipLaunchKernel(&overlapped, one, one, 0, stream);
    host_work(0, 50);
    hipStreamSynchronize(stream);

    hipLaunchKernel(&serial, one, one, 0, stream);
    hipLaunchKernel(&queued, one, one, 0, stream);
    short_host_work(0, 10);
    hipStreamSynchronize(stream);
    dprintf(1, "off overlapped %lu\non serial %lu\non queued %lu\n", overlapped.ns, serial.ns, queued.ns);
}

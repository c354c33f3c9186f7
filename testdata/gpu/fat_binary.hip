// A HIP program with device code for two kinds of GPU. With no device, each call of HIP fails.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int offset = 3;

template <typename Item> __global__ void add_offset(Item *items) { items[threadIdx.x] += offset; }

extern "C" __attribute__((noinline)) void launch(int *items) {
    add_offset<<<1, 64>>>(items);
    std::printf("launch: %s\n", hipGetErrorName(hipGetLastError()));
}

int main() {
    int count = 0, *items = nullptr;
    std::printf("devices: %s\n", hipGetErrorName(hipGetDeviceCount(&count)));
    std::printf("memory: %s\n", hipGetErrorName(hipMalloc(&items, 64 * sizeof(int))));
    launch(items);
    launch(items);
    return count > 0 ? 0 : 3;
}

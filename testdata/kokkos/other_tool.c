// A Kokkos tool that prints the kernels. One of its exported functions calls another.
#include <stdint.h>
#include <stdio.h>

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *id) {
    printf("the other tool saw %s\n", name);
}

void kokkosp_begin_parallel_scan(const char *name, uint32_t device, uint64_t *id) {
    kokkosp_begin_parallel_for(name, device, id);
}

// Calls libnuma, and prints what does not depend on the machine's nodes or on addresses.
#define _GNU_SOURCE
#include "../program.h"
#include <dlfcn.h>
#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>

// A container may forbid the system calls.
void numa_error(char *where) {}

CALLED void allocate(void) {
    char *block = numa_alloc_onnode(4096, 0);
    block[0] = 7;
    block = numa_realloc(block, 4096, 8192);
    printf("%d\n", block[0]);
    numa_tonode_memory(block, 8192, 0);
    numa_free(block, 8192);
    numa_free(numa_alloc(100), 100);
    numa_free(numa_alloc_local(200), 200);
    numa_free(numa_alloc_interleaved(300), 300);
    numa_free(numa_alloc_interleaved_subset(400, numa_all_nodes_ptr), 400);
}

CALLED void fail(void) {
    long result = mbind((void *)1, 2, -3, NULL, 5, 6);
    printf("%ld, errno %d\n", result, errno);
    result = numa_move_pages(-1, 0, NULL, NULL, NULL, 0);
    printf("%ld, errno %d\n", result, errno);
}

int main(void) {
    allocate();
    fail();
    int (*stop)(void) = dlsym(RTLD_DEFAULT, "rocprofsys_stop_thread_trace");
    if (stop) stop();
    numa_free(numa_alloc(500), 500);
}

// Probes, their slow path included, use little of the program's stack: a thread runs with 512 bytes
// left above its guard page. Without lazy binding, the program itself needs no more.
//@ flags: -pthread -fno-optimize-sibling-calls -Wl,-z,now
//@ trace: off
//@ calls: at_the_edge > leaf = 100_000
//@ stdout: ^100000$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, STACK_SIZE = 16 * PAGE, BYTES_LEFT = 512 };
static char *lowest;

CALLED long leaf(long n) { return OPAQUE(n) + 1; }

CALLED long at_the_edge(void) {
    long n = 0;
    while (n < MANY_CALLS) n = leaf(n);
    return n;
}

CALLED void *use_up_stack(void *result) {
    char filler[(char *)__builtin_frame_address(0) - lowest - BYTES_LEFT];
    (void)OPAQUE(filler);
    *(long *)result = at_the_edge();
    (void)OPAQUE(filler);
    return NULL;
}

int main(void) {
    char *guard = mmap(NULL, PAGE + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lowest = guard + PAGE;
    mprotect(lowest, STACK_SIZE, PROT_READ | PROT_WRITE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, lowest, STACK_SIZE);
    pthread_t thread;
    long result;
    if (pthread_create(&thread, &attributes, use_up_stack, &result)) return 1;
    pthread_join(thread, NULL);
    printf("%ld\n", result);
}

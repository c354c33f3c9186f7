// The program replaces `malloc` and more of libc, all of it instrumented. The runtime never enters the
// allocator, whose lock the first event of a thread comes under, nor calls this `memcpy`.
//@ build: gcc -O1
//@ build: clang -O1
//@ flags: -pthread -fno-builtin -rdynamic
//@ instrument: -i 0 -E ^(worker|malloc|calloc)$
//@ calls: take_from_arena > mark_used = 100000
//@ calls: main > copy > memcpy = 100000
//@ parents: memcpy = copy
//@ stdout: ^reentered 0, copied 100000$
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

static _Alignas(16) char arena[8 << 20];
static size_t used;
static volatile int is_locked, reentered, is_counting, copies;

CALLED void mark_used(void) { OPAQUE(0); }

CALLED void *take_from_arena(size_t size) {
    if (is_counting) mark_used();
    used += (size + 15) & ~15;
    return arena + used - ((size + 15) & ~15);
}

CALLED void *malloc(size_t size) {
    reentered += is_locked++;
    void *block = take_from_arena(size);
    is_locked--;
    return block;
}

CALLED void *calloc(size_t count, size_t size) { return malloc(count * size); }
CALLED void free(void *block) { OPAQUE(block); }

CALLED void *memcpy(void *to, const void *from, size_t size) {
    copies++;
    for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

CALLED void copy(void) { OPAQUE(memcpy(arena + sizeof arena - 8, "abc", OPAQUE(4))); }

CALLED void *worker(void *start) {
    pthread_barrier_wait(start);
    is_counting = 1;
    for (int call = 0; call < MANY_CALLS; call++) OPAQUE(malloc(8));
    is_counting = 0;
    return NULL;
}

int main(void) {
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 2);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &start);
    pthread_barrier_wait(&start);
    pthread_join(thread, NULL);
    for (int call = 0; call < MANY_CALLS; call++) copy();
    printf("reentered %d, copied %d\n", reentered, copies);
}

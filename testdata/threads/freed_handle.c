// The place of a new thread's handle is unmapped before `pthread_create` returns, as a detached thread
// may do. The library stands in for the race.
//@ build: gcc -O1
//@ flags: -pthread
//@ library: libunmapping.so -DLIBRARY
//@ instrument: -i 0 -R ^(main|unmap)$
//@ calls: main > pthread_create = 1
//@ calls: unmap = 1
//@ stdout: ^0, errno 77$
#define _GNU_SOURCE
#include "../program.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

CALLED static void *unmap(void *page) { return (void *)(long)munmap(page, 4096); }

#ifdef LIBRARY
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument) {
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    pthread_t own;
    int result = next(&own, attributes, routine, argument);
    pthread_join(own, NULL);
    errno = 77;
    return result;
}
void *(*keeps_unmap)(void *) = unmap;
#else
int main(void) {
    pthread_t *place = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = pthread_create(place, NULL, unmap, place);
    printf("%d, errno %d\n", result, errno);
}
#endif

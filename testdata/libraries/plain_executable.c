// A rewritten library records under an executable that knows nothing of it.
//@ build: gcc -O2 {,-mtls-dialect=gnu2}
//@ build: clang -O0
//@ flags: -pthread -fno-optimize-sibling-calls
//@ library: libwork.so -DLIBRARY
//@ executable: plain
//@ calls: main = 0
//@ calls: work = 2
//@ calls: work > count = 200
#include "../program.h"
#include <pthread.h>
#include <stdio.h>

void *work(void *unused);

#ifdef LIBRARY
__thread int counter;
static CALLED void count(int n) { counter += OPAQUE(n); }

CALLED void *work(void *unused) {
    for (int n = 0; n < 100; n++) count(n);
    printf("%d\n", counter);
    return unused;
}
#else
int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    work(NULL);
}
#endif

// An executable and two libraries, all rewritten, record into one profile, with calls across them.
//@ build: gcc -O2
//@ build: clang -O2 -fno-plt stripped
//@ flags: -fno-optimize-sibling-calls -Wl,--no-as-needed
//@ library: libinner.so -DINNER
//@ library: libouter.so -DOUTER
//@ calls: main > outer = 10
//@ calls: main > outer > inner = 20
//@ calls: main > outer > inner > callback = 20
//@ calls: inner_starts = 1
//@ calls: inner_ends = 1
#include "../program.h"
#include <stdio.h>

int inner(int (*function)(int), int n);
int outer(int (*function)(int), int n);

#if defined INNER
static __thread int total;
CALLED __attribute__((constructor)) void inner_starts(void) { puts("start"); }
CALLED __attribute__((destructor)) void inner_ends(void) { printf("end %d\n", total); }
CALLED int inner(int (*function)(int), int n) { return total += function(n); }
#elif defined OUTER
CALLED int outer(int (*function)(int), int n) { return inner(function, n) + inner(function, n + 1); }
#else
CALLED int callback(int n) { return OPAQUE(n) * n; }

int main(void) {
    for (int n = 0; n < 10; n++) printf("%d\n", outer(callback, n));
}
#endif

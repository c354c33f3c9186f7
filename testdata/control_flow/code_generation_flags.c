// One plain program under flags that change how functions begin, call and return.
//@ build: gcc -O2 -fstack-protector-all -fstack-clash-protection -fno-omit-frame-pointer
//@ build: gcc -O2 -fpatchable-function-entry=7,3
//@ build: gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk
//@ build: gcc -O2 -mindirect-branch=thunk-inline
//@ build: gcc -O2 -fsplit-stack -fuse-ld=gold
//@ build: gcc -O2 -fno-asynchronous-unwind-tables
//@ build: gcc -O2 -flto -ffunction-sections -Wl,--gc-sections
//@ build: gcc -O2 -fzero-call-used-regs=all -mtune=k8
//@ build: gcc -O1 -fsanitize=undefined
//@ build: clang -O2 -mretpoline
//@ build: clang -O2 -fxray-instrument -fxray-instruction-threshold=1 -fnoxray-link-deps
//@ build: clang -Oz -fno-plt
//@ flags: -fno-optimize-sibling-calls
//@ [!-mindirect-branch=thunk-inline !-fsplit-stack] calls: main > apply = 10
//@ [!-mindirect-branch=thunk-inline !-fsplit-stack] parents: apply = main
//@ [!-fsplit-stack] calls: large_frame = 10
//@ [!-fsplit-stack] calls: large_frame > leaf = 10
//@ [!-fsplit-stack] calls: main > leaf = 10
//@ [-mindirect-branch=thunk-inline] skipped: apply = return address
//@ [-fsplit-stack] skipped: apply = return address
#include "../program.h"
#include <stdio.h>

CALLED long leaf(long n) { return OPAQUE(n) + 1; }

CALLED long large_frame(long n) {
    volatile char buffer[100000];
    buffer[n * 1000] = n;
    return leaf(buffer[n * 1000]) * 2;
}

CALLED long apply(long (*function)(long), long n) { return OPAQUE(function)(n) + 1; }

int main(void) {
    for (long n = 0; n < 10; n++) printf("%ld\n", leaf(apply(large_frame, n)));
}

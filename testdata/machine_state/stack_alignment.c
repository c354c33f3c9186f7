// Frames that realign the stack or grow at run time leave with the stack pointer they came with.
//@ build: default
//@ build: gcc -O2 -mpreferred-stack-boundary=3 -mstackrealign
//@ flags: -fno-optimize-sibling-calls
//@ trace: off
//@ calls: main > over_aligned = 50_000
//@ calls: over_aligned > grows = 50_000
//@ calls: grows > misalignment = 50_000
//@ calls: over_aligned > misalignment = 50_000
//@ stdout: ^0$
#include "../program.h"
#include <stdint.h>
#include <stdio.h>

CALLED long misalignment(void *pointer, uintptr_t alignment) { return OPAQUE((uintptr_t)pointer) % alignment; }

CALLED long grows(int size) {
    _Alignas(32) char fixed[32];
    char variable[size];
    (void)OPAQUE(variable);
    return misalignment(fixed, 32);
}

CALLED long over_aligned(int n) {
    _Alignas(256) char buffer[256];
    return grows(1 + n % 5000) + misalignment(buffer, 256);
}

int main(void) {
    long total = 0;
    for (int n = 0; n < MANY_CALLS / 2; n++) total += over_aligned(n);
    printf("%ld\n", total);
}

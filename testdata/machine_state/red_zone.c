// A leaf keeps its locals below the stack pointer, across loop probes and a translated jump.
//@ instrument: -i 0 -l
//@ trace: off
//@ disassembly: -0x[0-9a-f]+\(%r[sb]p
//@ calls: leaf = 30_000
#include "../program.h"
#include <stdio.h>

CALLED unsigned long leaf(unsigned long seed) {
    volatile unsigned long locals[12];
    void *volatile next = seed & 1 ? &&odd : &&even;
    for (int i = 0; i < OPAQUE(12); i++) locals[i] = seed * (i + 1);
    goto *next;
odd:
    locals[3]++;
even:
    for (int i = 0; i < OPAQUE(12); i++) seed = seed * 31 + locals[i];
    return seed;
}

int main(void) {
    unsigned long total = 0;
    for (unsigned long n = 0; n < 30000; n++) total ^= leaf(n);
    printf("%lu\n", total);
}

// Inline assembly that reaches beyond its function: a slow path that lies outside every unwind entry
// and jumps back, as locks have, and a sequence whose addresses are given to the kernel.
//@ build: {gcc,clang} -O1 {,-fno-pie -no-pie}
//@ disassembly: -0x[0-9a-f]+\(%rsp
//@ calls: main > with_slow_path = 10
//@ skipped: restartable = restartable sequence
#include "../program.h"
#include <stdio.h>

// The locals are in the red zone, and the slow path needs the flags.
CALLED long with_slow_path(long n) {
    volatile long locals[] = {n, n * 3, n * 5, n * 7};
    __asm__ volatile("cmp $5, %0\n"
                     "jbe 2f\n"
                     "1:\n"
                     ".pushsection .text.slow, \"ax\"\n"
                     "2: adc $100, %0\n"
                     "jmp 1b\n"
                     ".popsection"
                     : "+r"(n)
                     :
                     : "cc", "memory");
    return n + locals[0] + locals[1] + locals[2] + locals[3];
}

CALLED long restartable(long n) {
    __asm__ volatile(".pushsection __rseq_cs, \"aw\"\n"
                     ".balign 32\n"
                     ".quad 0, 1f, 2f - 1f, 2f\n"
                     ".popsection\n"
                     "1: add $1, %0\n"
                     "2:"
                     : "+r"(n)
                     :
                     : "cc");
    return n;
}

int main(void) {
    for (long n = 0; n < 10; n++) printf("%ld %ld\n", with_slow_path(n), restartable(n));
}

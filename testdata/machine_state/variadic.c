// A variadic function saves its vector arguments only if `al` says that there are some.
//@ trace: off
//@ calls: main > sum = 100_000
//@ calls: main > vector_count = 100_000
//@ stdout: ^150000 0x
#include "../program.h"
#include <stdarg.h>
#include <stdio.h>

int vector_count(int unused, ...);
__asm__(".text\n.p2align 4\n.globl vector_count\n.type vector_count, @function\nvector_count:\n.cfi_startproc\n"
        "movzbl %al, %eax; nopl (%rax); ret\n.cfi_endproc\n.size vector_count, . - vector_count\n");

CALLED double sum(int pairs, ...) {
    va_list arguments;
    va_start(arguments, pairs);
    double total = 0;
    for (int i = 0; i < OPAQUE(pairs); i++) {
        total += va_arg(arguments, int);
        total *= va_arg(arguments, double);
    }
    va_end(arguments);
    return total;
}

int main(void) {
    long vectors = 0;
    double total = 0;
    for (int n = 0; n < MANY_CALLS; n++) {
        vectors += n % 2 ? vector_count(0, 1.0, 2.0, 3.0) : vector_count(0);
        total += sum(9, n, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, n * .9);
    }
    printf("%ld %a\n", vectors, total);
}

// Fibers that switch stacks with a few instructions of their own, as Boost.Context's do: the
// switching function is entered on one stack and returns on another.
//@ flags: -fno-optimize-sibling-calls
//@ calls: fiber = 1
//@ calls: produce = 30
//@ calls: next_value = 30
//@ calls: main > consume = 30
#include "../program.h"
#include <stdio.h>

void switch_stack(void **save, void *load);
__asm__(".text\n.globl switch_stack\n.type switch_stack, @function\nswitch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
        ".size switch_stack, . - switch_stack\n");

enum { STACK_WORDS = 8192, SAVED_REGISTERS = 6 };
static _Alignas(16) void *fiber_stack[STACK_WORDS];
static void *main_top, *fiber_top;
static long value;

CALLED void produce(long n) {
    value = n * n;
    switch_stack(&fiber_top, main_top);
}

CALLED void fiber(void) {
    for (long n = 0;; n++) produce(n);
}

CALLED long next_value(void) {
    switch_stack(&main_top, fiber_top);
    return value;
}

CALLED void consume(long n) { printf("%ld\n", n); }

int main(void) {
    fiber_stack[STACK_WORDS - 2] = fiber;
    fiber_top = &fiber_stack[STACK_WORDS - 2 - SAVED_REGISTERS];
    for (int i = 0; i < 30; i++) consume(next_value());
}

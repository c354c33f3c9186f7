// With -fipa-ra gcc keeps values in caller-saved registers across a call whose callee it knows; clang
// does so for preserve_all. The assembly holds a value in every one of them, whatever the compiler.
//@ trace: off
//@ flags: -mno-red-zone
//@ calls: main > check_all = 100_000
//@ calls: check_all > touches_nothing = 100_000
//@ calls: main > crowded = 100_000
//@ calls: crowded > known_leaf = 100_000
//@ stdout: ^0 changed
#include "../program.h"
#include <stdio.h>

__asm__(".text\n.p2align 4\n.type touches_nothing, @function\ntouches_nothing:\n.cfi_startproc\n"
        "nopl 0x100(%rax); ret\n.cfi_endproc\n.size touches_nothing, . - touches_nothing\n");

#define GENERAL(X) X(rax, 0) X(rcx, 1) X(rdx, 2) X(rsi, 3) X(rdi, 4) X(r8, 5) X(r9, 6) X(r10, 7) X(r11, 8)
#define VECTOR(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define LOAD(name, i) "mov 8*" #i "(%0), %%" #name "\n"
#define STORE(name, i) "mov %%" #name ", 8*" #i "(%1)\n"
#define LOAD_VECTOR(i) "movups 72+16*" #i "(%0), %%xmm" #i "\n"
#define STORE_VECTOR(i) "movups %%xmm" #i ", 72+16*" #i "(%1)\n"
#define NAME(name, i) #name,
#define VECTOR_NAME(i) "xmm" #i,
enum { WORDS = 9 + 2 * 16 };

CALLED int check_all(unsigned long seed) {
    unsigned long before[WORDS], after[WORDS];
    for (int i = 0; i < WORDS; i++) before[i] = seed = seed * 6364136223846793005 + 1;
    __asm__ volatile(GENERAL(LOAD) VECTOR(LOAD_VECTOR) "call touches_nothing\n" GENERAL(STORE) VECTOR(STORE_VECTOR)
                     :
                     : "r"(before), "r"(after)
                     : GENERAL(NAME) VECTOR(VECTOR_NAME) "memory", "cc");
    int changed = 0;
    for (int i = 0; i < WORDS; i++) changed += before[i] != after[i];
    return changed;
}

#ifdef __clang__
__attribute__((preserve_all))
#endif
static __attribute__((noinline)) void known_leaf(volatile long *counter) { *counter += 3; }

CALLED long crowded(long a, long b, long c, long d, long e, double x) {
    static volatile long counter;
    long f = OPAQUE(a * b), g = OPAQUE(c ^ d), h = OPAQUE(e - a);
    known_leaf(OPAQUE(&counter));
    return a + b * 3 + c * 5 + d * 7 + e * 11 + f * 13 + g * 17 + h * 19 + (long)(x * counter);
}

int main(void) {
    long changed = 0, total = 0;
    for (long n = 0; n < MANY_CALLS; n++) {
        changed += check_all(n);
        total ^= crowded(n, n + 1, n + 2, n + 3, n + 4, n * 0.5);
    }
    printf("%ld changed, %ld\n", changed, total);
}

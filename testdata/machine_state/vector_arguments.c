// Eight arguments and the result travel in the widest vector registers that this CPU has.
//@ build: {gcc,clang} -O2
//@ build: gcc -O0 -fno-pie -no-pie
//@ trace: off
//@ disassembly: %zmm7
//@ disassembly: %ymm7
//@ calls: combine_128 = 100_000
#include "../program.h"
#include <stdio.h>

#define WIDTH(bits, feature)                                                                              \
    typedef unsigned vector_##bits __attribute__((vector_size(bits / 8)));                                \
    CALLED __attribute__((target(feature))) vector_##bits combine_##bits(                                 \
        vector_##bits a, vector_##bits b, vector_##bits c, vector_##bits d, vector_##bits e, vector_##bits f, \
        vector_##bits g, vector_##bits h) {                                                               \
        __asm__ volatile("");                                                                             \
        return (a ^ b) + (c ^ d) + (e ^ f) + (g ^ h) + a;                                                 \
    }                                                                                                     \
    CALLED __attribute__((target(feature))) void run_##bits(void) {                                       \
        vector_##bits v, total = {0};                                                                     \
        for (int lane = 0; lane < bits / 32; lane++) v[lane] = OPAQUE(lane * 2654435761u + 1);            \
        for (int n = 0; n < MANY_CALLS; n++, v += v >> 3)                                                 \
            total += combine_##bits(v, v + 1, v << 1, v + 3, v << 2, v + 5, v << 3, total);               \
        for (int lane = 0; lane < bits / 32; lane++) printf("%x\n", total[lane]);                         \
        fprintf(stderr, "//@ calls: run_%d > combine_%d = %d\n", bits, bits, MANY_CALLS);                 \
    }

WIDTH(128, "sse2")
WIDTH(256, "avx2")
WIDTH(512, "avx512f")

int main(void) {
    run_128();
    if (__builtin_cpu_supports("avx2")) run_256();
    if (__builtin_cpu_supports("avx512f")) run_512();
}

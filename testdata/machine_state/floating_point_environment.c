// The rounding mode stays, no exception flag appears, and the runtime's own arithmetic does not trap
// although the program has unmasked every exception.
//@ build: {gcc,clang} -O2
//@ build: gcc -O0 -fno-pie -no-pie
//@ flags: -lm
//@ trace: off
//@ calls: main > leaf = 100_000
//@ stdout: ^0 changes, upward 1, flags 0$
#define _GNU_SOURCE
#include "../program.h"
#include <fenv.h>
#include <stdio.h>
#include <xmmintrin.h>

CALLED int leaf(int n) { return OPAQUE(n) + 1; }

int main(void) {
    fesetround(FE_UPWARD);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    unsigned control = _mm_getcsr();
    int changes = 0;
    for (int n = 0; n < MANY_CALLS; n = leaf(n)) changes += _mm_getcsr() != control;
    printf("%d changes, upward %d, flags %d\n", changes, fegetround() == FE_UPWARD, fetestexcept(FE_ALL_EXCEPT));
}

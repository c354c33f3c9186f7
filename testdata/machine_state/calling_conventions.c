// Results in two registers, and Microsoft's convention, which passes its first argument in rcx.
//@ trace: off
//@ calls: main > two_integers = 40_000
//@ calls: main > two_reals = 40_000
//@ calls: main > microsoft = 40_000
#include "../program.h"
#include <stdio.h>

struct integers { long first, second; };
struct reals { double first, second; };

CALLED struct integers two_integers(long a, long b, long c, long d, long e, long f, long on_stack) {
    return (struct integers){OPAQUE(a) + b * c, d * e + f * on_stack};
}

CALLED struct reals two_reals(int n) { return (struct reals){OPAQUE(n) / 3.0, n / 7.0}; }
CALLED __attribute__((ms_abi)) long microsoft(long a, long b, long c, long d) { return OPAQUE(a) * 7 + b * 5 + c * 3 + d; }

int main(void) {
    long whole = 0;
    double real = 0;
    for (long n = 0; n < 40000; n++) {
        struct integers integers = two_integers(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6);
        struct reals reals = two_reals(n);
        whole ^= microsoft(integers.first, integers.second, n, whole & 0xff);
        real += reals.first - reals.second;
    }
    printf("%ld %a\n", whole, real);
}

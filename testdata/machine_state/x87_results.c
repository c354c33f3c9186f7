// long double comes back in st(0), and its complex form in st(0) and st(1).
//@ trace: off
//@ calls: main > reciprocal = 100_000
//@ calls: main > pair = 100_000
#include "../program.h"
#include <complex.h>
#include <stdio.h>

CALLED long double reciprocal(int n) { return 1.0L / OPAQUE(n); }
CALLED long double complex pair(int n) {
    long double complex result;
    __real__ result = 3.0L / OPAQUE(n), __imag__ result = n / 7.0L;
    return result;
}

int main(void) {
    long double complex total = 0;
    for (int n = 1; n <= MANY_CALLS; n++) total += reciprocal(n) + pair(n);
    printf("%La %La\n", creall(total), cimagl(total));
}

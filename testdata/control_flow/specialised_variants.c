// gcc's `.constprop`, `.isra` and `.part` variants keep the name that the source gave them.
//@ build: gcc -O2 {,-g}
//@ build: gcc -O3 -fno-pie -no-pie
//@ disassembly: <scale\.constprop\.\d+[.a-z0-9]*>:
//@ disassembly: <first_field\.isra\.\d+>:
//@ disassembly: <log_if_odd\.part\.\d+>:
//@ calls: main > scale = 40
//@ calls: main > first_field = 40
//@ calls: main > log_if_odd = 60
#include "../program.h"
#include <stdio.h>

struct pair { long first, second; };

static __attribute__((noinline)) long scale(long n, long factor) { return OPAQUE(n) * factor + factor / 3; }
static __attribute__((noinline)) long first_field(const struct pair *pair) { return pair->first * 3 + 1; }

// The test is inlined into the callers; only odd numbers reach the part that is left.
static void log_if_odd(long n) {
    if (__builtin_expect(n % 2 == 0, 1)) return;
#define FIVE_LINES printf("%ld\n", n), printf("%lx\n", n), printf("%lo\n", n), printf("%lu\n", n), printf("%li\n", n)
    FIVE_LINES, FIVE_LINES, FIVE_LINES, FIVE_LINES, FIVE_LINES, FIVE_LINES;
}

int main(void) {
    long total = 0;
    for (long n = 0; n < OPAQUE(40); n++) {
        total += scale(n, 7) + first_field(&(struct pair){OPAQUE(n), 1});
        log_if_odd(OPAQUE(n)), log_if_odd(OPAQUE(n + 1)), log_if_odd(OPAQUE(n + 2));
    }
    printf("%ld\n", total);
}

// After a jump through a table the function must still be the clone, or its exit would be lost and
// `afterwards` would look like its child.
//@ build: default
//@ build: clang -O0 {,-fno-pie -no-pie}
//@ build: {gcc,clang} -O2 -mcmodel=large
//@ flags: -fno-optimize-sibling-calls
//@ disassembly: jmp +\*(%r|0x[0-9a-f]+\(,%r)
//@ calls: main > bounded = 100
//@ calls: bounded > leaf = 30
//@ calls: main > unbounded = 100
//@ calls: unbounded > leaf = 25
//@ calls: main > nested_in_loop = 1
//@ calls: nested_in_loop > leaf = 32
//@ calls: main > afterwards = 201
//@ parents: afterwards = main
#include "../program.h"
#include <stdio.h>

CALLED long leaf(long n) { return OPAQUE(n) + 1; }
CALLED long afterwards(long n) { return OPAQUE(n); }

CALLED long bounded(int selector, long n) {
    switch (selector) {
    case 0: return leaf(n) + 1;
    case 1: return n * 5;
    case 2: n += 9; // fall through
    case 3: return leaf(n) ^ 3;
    case 4: return n >> 1;
    case 6: return -n;
    case 7: return n * n;
    default: return 0;
    }
}

// With no default, the compiler leaves out the check that shows the table's size.
CALLED long unbounded(unsigned selector, long n) {
    switch (selector) {
    case 0: return leaf(n) * 2;
    case 1: return n * 7;
    case 2: return n - 11;
    case 3: return n << 3;
    case 4: return leaf(n) - 2;
    case 5: return n / 3;
    case 6: return ~n;
    case 7: return n % 5;
    default: __builtin_unreachable();
    }
}

// The tables' addresses are loaded once, far from the jumps.
CALLED long nested_in_loop(int rounds) {
    long n = 1;
    for (int i = 0; i < rounds; i++) {
        switch (OPAQUE(i) & 7) {
        case 0: n = leaf(n); break;
        case 1: n *= 3; break;
        case 2: n ^= 0x55; break;
        case 3: n -= i; break;
        case 4:
            switch (OPAQUE(i) >> 3 & 7) {
            case 0: n += 100; break;
            case 1: n /= 2; break;
            case 2: n |= 64; break;
            case 3: n = -n; break;
            case 4: n %= 1000; break;
            case 5: n *= 5; break;
            }
            break;
        case 5: n = leaf(n % 9973) + 2; break;
        case 6: continue;
        }
        n++;
    }
    return n;
}

int main(void) {
    long total = 0;
    for (int i = 0; i < 100; i++) {
        total += afterwards(bounded(i % 10, i));
        total += afterwards(unbounded(i % 8, i));
    }
    printf("%ld %ld\n", total, afterwards(nested_in_loop(OPAQUE(128))));
}

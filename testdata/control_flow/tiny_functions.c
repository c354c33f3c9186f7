// Functions shorter than a jump, packed with no padding, called directly and through pointers.
//@ build: gcc -Os {,-fno-pie -no-pie,stripped}
//@ build: clang -Os
//@ calls: main > zero = 20
//@ calls: main > identity = 20
//@ calls: main > successor = 20
//@ calls: main > twice = 20
#include "../program.h"
#include <stdio.h>

#define TINY(name, result) \
    CALLED int name(int n) { __asm__ volatile(""); (void)n; return result; }
TINY(zero, 0)
TINY(identity, n)
TINY(successor, n + 1)
TINY(twice, n + n)

// Its old body, which never runs again, has room for the jumps that they hop to.
CALLED void print(int total) { printf("%d %d %d %d\n", total, total / 3, total / 5, total / 7); }

int (*volatile table[])(int) = {zero, identity, successor, twice};

int main(void) {
    int total = 0;
    for (int n = 0; n < 10; n++) {
        total += zero(n) + identity(n) + successor(n) + twice(n);
        for (int i = 0; i < 4; i++) total += table[i](n);
    }
    print(total);
}

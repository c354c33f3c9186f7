// Call sites and landing pads lie in the cold parts of functions. gcc gives each part a table of its
// own; clang's parts share actions and types, and name the base of their landing pads.
//@ build: g++ -O2 {,stripped}
//@ build: clang++ -O2 -fbasic-block-sections=all {,-fno-pie -no-pie}
//@ [g++ !stripped] disassembly: catcher\w*\.cold
//@ [clang++] disassembly: catcher\w*\.eh
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > catcher = 30
//@ calls: main > catcher > rarely = 10
//@ calls: main > catcher > often = 30
//@ calls: main > catcher > clean_up = 30
//@ calls: main > catcher > handled = 16
#include "../program.h"
#include <cstdio>

static long total;

CALLED void clean_up() { total = OPAQUE(total) * 3 % 1000003; }
CALLED void handled(long value) { total += OPAQUE(value); }

CALLED void often(int n) {
    if (n % 5 == 0) throw n;
}

CALLED __attribute__((cold)) void rarely(int n) {
    if (n >= 0) throw 2L * n;
}

struct Guard {
    __attribute__((always_inline)) ~Guard() { clean_up(); }
};

CALLED void catcher(int n) {
    Guard guard;
    try {
        if (n % 3 == 0) rarely(n);
    } catch (long doubled) {
        handled(doubled);
    }
    try {
        often(n);
    } catch (int same) {
        handled(same);
    }
}

int main() {
    for (int n = 0; n < 30; n++) catcher(n);
    std::printf("%ld\n", total);
}

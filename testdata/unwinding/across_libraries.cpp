// An exception leaves a rewritten library, whose type the rewritten executable catches.
//@ build: g++ -O2
//@ build: clang++ -O2 stripped
//@ library: libthrower.so -DLIBRARY
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > in_library > callback = 4
//@ calls: main > in_library > clean_up = 4
//@ calls: main > handled = 3
#include "../program.h"
#include <cstdio>

struct Failure {
    int code;
};

void in_library(void (*function)(int), int n);

#ifdef LIBRARY
CALLED void clean_up() { std::puts("cleanup"); }

struct Guard {
    __attribute__((always_inline)) ~Guard() { clean_up(); }
};

CALLED void in_library(void (*function)(int), int n) {
    Guard guard;
    function(n);
    if (OPAQUE(n) == 2) throw Failure{20};
}
#else
CALLED void callback(int n) {
    if (n % 2) throw Failure{n};
}

CALLED void handled(int code) { std::printf("%d\n", code); }

int main() {
    for (int n = 0; n < 4; n++) {
        try {
            in_library(callback, n);
        } catch (const Failure &failure) {
            handled(failure.code);
        }
    }
}
#endif

// Functions and lines for scopes to choose from. The tests find the lines by their comments.
#include <stdio.h>

#define SPIN(rounds) for (volatile long i = 0; i < (rounds); i++)

static inline __attribute__((always_inline)) void inlined(void) {
    SPIN(1000); // in inlined
}

static inline __attribute__((always_inline)) void in_main(void) {
    SPIN(1000); // in in_main
}

__attribute__((noinline)) void solve(void) {
    SPIN(2000); // in solve
    inlined();  // calls inlined
}

__attribute__((noinline)) void _reserved(void) {
    SPIN(3000); // in _reserved
}

int main(void) {
    solve();
    in_main();
    _reserved();
    puts("done");
    return 0;
}

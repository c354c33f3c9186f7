// __builtin_longjmp calls no library: it is an indirect jump into the middle of another function.
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > attempt = 20
//@ calls: attempt > descend = 20
//@ calls: descend > give_up = 20
//@ calls: recovered = 20
//@ parents: attempt = main
//@ parents: afterwards = main
#include "../program.h"
#include <stdio.h>

static void *recovery[5];

CALLED void give_up(void) {
    if (OPAQUE(1)) __builtin_longjmp(recovery, 1);
}
CALLED void descend(void) { give_up(); }
CALLED int recovered(void) { return OPAQUE(3); }

CALLED int attempt(void) {
    if (__builtin_setjmp(recovery)) return recovered();
    descend();
    return 0;
}

CALLED int afterwards(int total) { return OPAQUE(total); }

int main(void) {
    int total = 0;
    for (int i = 0; i < 20; i++) total += attempt();
    printf("%d\n", afterwards(total));
}

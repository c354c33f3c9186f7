// Frames that longjmp skips are closed. The call after it passes arguments on the stack, so its
// frame lies as deep as a child of the dead frames would.
//@ build: default
//@ build: gcc -O2 -D_FORTIFY_SOURCE=2 -fno-plt
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > attempt = 100
//@ calls: attempt > descend = 100
//@ calls: descend = 400
//@ calls: descend > give_up = 100
//@ calls: attempt > with_stack_arguments = 100
//@ parents: with_stack_arguments = attempt
//@ parents: afterwards = main
#include "../program.h"
#include <setjmp.h>
#include <stdio.h>

struct large { long words[64]; };
static jmp_buf recovery;

CALLED void give_up(void) {
    if (OPAQUE(1)) longjmp(recovery, 1);
}

CALLED void descend(int levels) { levels ? descend(levels - 1) : give_up(); }

CALLED long with_stack_arguments(struct large large) { return OPAQUE(large.words[63]); }

CALLED long attempt(void) {
    if (setjmp(recovery) == 0) descend(OPAQUE(3));
    return with_stack_arguments((struct large){.words[63] = 2});
}

CALLED long afterwards(long total) { return OPAQUE(total); }

int main(void) {
    long total = 0;
    for (int i = 0; i < 100; i++) total += attempt();
    printf("%ld\n", afterwards(total));
}

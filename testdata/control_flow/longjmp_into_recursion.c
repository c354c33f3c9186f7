// longjmp lands in the middle one of several frames of the same function.
//@ flags: -fno-optimize-sibling-calls
//@ calls: nest = 60
//@ calls: main > nest > nest > nest > landed = 10
//@ calls: landed = 10
//@ calls: main > nest > nest > returned = 10
//@ calls: main > nest > returned = 10
//@ calls: returned = 20
#include "../program.h"
#include <setjmp.h>
#include <stdio.h>

static jmp_buf third_level;

CALLED int landed(void) { return OPAQUE(100); }
CALLED int returned(int result) { return OPAQUE(result) + 1; }

CALLED int nest(int level) {
    if (level == 6) _longjmp(third_level, 1);
    if (level == 3)
        if (_setjmp(third_level)) return landed();
    return returned(nest(level + 1));
}

int main(void) {
    for (int i = 0; i < 10; i++) printf("%d\n", nest(OPAQUE(1)));
}

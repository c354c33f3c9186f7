// Has no progress point. Each of its two functions takes 40 ms of CPU time, on any machine.
#include <stdio.h>
#include <time.h>

static inline __attribute__((always_inline)) void burn(void) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 25;)
        for (volatile int i = 0; i < 20000; i++) {}
}

__attribute__((noipa)) void first(void) { burn(); }

__attribute__((noipa)) void second(void) { burn(); }

int main(void) {
    first();
    second();
    puts("done");
    return 0;
}

// Has no progress point. Each of its two functions takes 40 ms of CPU time, on any machine.
// With an argument, a signal ends it between them.
#include <signal.h>
#include <stdio.h>
#include <time.h>

static inline __attribute__((always_inline)) void burn(void) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 25;)
        for (volatile int i = 0; i < 20000; i++) {}
}

__attribute__((noipa)) void first(void) { burn(); }

__attribute__((noipa)) void second(void) { burn(); }

int main(int count, char **arguments) {
    first();
    if (count > 1) raise(SIGTERM);
    second();
    puts("done");
    return 0;
}

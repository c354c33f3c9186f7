// Spends 0.3 s of CPU time in `spin`, under three calls of `outer`.
#include <time.h>

static void spin(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
        for (volatile int step = 0; step < 1000000; step++) {
        }
    }
}

static void outer(void) { spin(); }

int main(void) {
    for (int round = 0; round < 3; round++) {
        outer();
    }
}

// Lines that end in `// block` start a basic block at -O0, and hold no other.
#include <stdio.h>

static int classify(int n) {
    if (n % 15 == 0) {
        return 0; // block
    } else if (n % 5 == 0) {
        return 1; // block
    }
    switch (n % 7) {
    case 0:
        return 2; // block
    case 1:
        n += 3; // block
    case 2:
        return n & 3; // block
    case 3:
        return 4; // block
    case 4:
        return 5; // block
    case 9:
        return 6;
    }
    return 7; // block
}

static void never_called(void) { puts("never"); }

int main(void) {
    long total = 0;
    for (int n = 0; n < 1000; n++) {
        total += classify(n); // block
    }
    if (total < 0) {
        never_called(); // block
    }
    printf("%ld\n", total);
}

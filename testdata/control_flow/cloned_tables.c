// The jump tables that compilers make are cloned, relocatable or not: none needs translation.
//@ build: {gcc,clang} -O2 {,-fno-pie -no-pie}
//@ build: gcc -O0
//@ build: clang -O2 -fcf-protection stripped
//@ instrument: -i 0 -v 1
//@ instrument-says: jumps: [1-9]\d* by cloned tables, 0 translated
//@ [!-O0] calls: interpret > step = 3
//@ calls: choose > step = 6
#include "../program.h"
#include <stdio.h>

CALLED int step(int n) { return OPAQUE(n) + 1; }

CALLED int choose(int n) {
    switch (n) {
    case 0: return step(n) + 3;
    case 1: return step(n) * 5;
    case 2: return step(7) - n;
    case 3: return step(9) ^ 11;
    case 4: return step(n) / 3;
    case 5: return step(13) << 2;
    default: return 0;
    }
}

#ifdef __OPTIMIZE__
CALLED int interpret(const unsigned char *code) {
    static const void *const handlers[] = {&&add, &&twice, &&stop};
    int value = 0;
    goto *handlers[*code++];
add:
    value = step(value);
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
stop:
    return value;
}
#endif

int main(void) {
    for (int n = 0; n < 8; n++) printf("%d\n", choose(n));
#ifdef __OPTIMIZE__
    printf("%d\n", interpret(OPAQUE((const unsigned char *)"\0\1\0\1\0\2")));
#endif
}

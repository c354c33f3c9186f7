// Tables of labels that are not a plain array read from its start, and a label that is still used
// as a value after the jump to it.
//@ build: {gcc,clang} -O{1,2} {-fpie -pie,-fno-pie -no-pie}
//@ build: gcc -O0 -fno-pie -no-pie
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > in_records = 4
//@ calls: main > from_the_end = 4
//@ calls: main > compared_later = 4
//@ calls: in_records > step = 4
//@ calls: from_the_end > step = 4
//@ calls: compared_later > step = 4
#include "../program.h"
#include <stdio.h>

CALLED long step(long n) { return OPAQUE(n) + 1; }

#define CASES                    \
    a: return step(1) + 10;      \
    b: return step(2) * 20;      \
    c: return step(3) - 30;      \
    d: return step(4) ^ 40

CALLED long in_records(unsigned long op) {
    static const struct {
        void *label;
        const char *name;
        long operands;
    } ops[] = {{&&a, "a", 1}, {&&b, "b", 2}, {&&c, "c", 3}, {&&d, "d", 4}};
    puts(ops[OPAQUE(op)].name);
    goto *ops[op].label;
    CASES;
}

CALLED long from_the_end(unsigned long op) {
    static void *const labels[] = {&&a, &&b, &&c, &&d};
    if (op > 3) return -1;
    goto *(labels + 3)[OPAQUE(-op)];
    CASES;
}

CALLED long compared_later(unsigned long op) {
    static void *const labels[] = {&&a, &&b, &&c, &&d};
    static void *volatile chosen;
    void *target = labels[op];
    goto *target;
    a: chosen = target; return step(chosen == labels[OPAQUE(0)]) + 10;
    b: chosen = target; return step(chosen == labels[OPAQUE(1)]) * 20;
    c: return step(3) - 30;
    d: return step(4) ^ 40;
}

int main(void) {
    for (unsigned long op = 0; op < 4; op++) {
        printf("%ld\n", compared_later(op));
        printf("%ld\n", from_the_end(op));
        printf("%ld\n", in_records(op));
    }
}

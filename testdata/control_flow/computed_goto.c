// Interpreters that jump to label addresses: from a table, from a table of differences, and from
// threaded code, where the addresses have been copied into data that no analysis can follow.
//@ build: default
//@ build: clang -O0
//@ flags: -fno-optimize-sibling-calls
//@ calls: main > by_table = 10
//@ calls: main > by_difference = 10
//@ calls: main > by_threaded_code = 10
//@ calls: by_table > square = 20
//@ calls: by_difference > square = 20
//@ calls: by_threaded_code > square = 20
//@ calls: main > report = 30
#include "../program.h"
#include <stdio.h>

enum { INCREMENT, DOUBLE, SQUARE, HALT };
unsigned char program[] = {INCREMENT, SQUARE, DOUBLE, INCREMENT, SQUARE, DOUBLE, HALT};

CALLED long square(long n) { return OPAQUE(n) * n; }
CALLED void report(long n) { printf("%ld\n", n); }

#define INTERPRET(NEXT)    \
    NEXT;                  \
    increment: n++;        \
    NEXT;                  \
    twice: n *= 2;         \
    NEXT;                  \
    squared: n = square(n); \
    NEXT;                  \
    halt: return n

CALLED long by_table(const unsigned char *code, long n) {
    static const void *const labels[] = {&&increment, &&twice, &&squared, &&halt};
    INTERPRET(goto *labels[*code++]);
}

CALLED long by_difference(const unsigned char *code, long n) {
    static const int offsets[] = {0, &&twice - &&increment, &&squared - &&increment, &&halt - &&increment};
    INTERPRET(goto *(&&increment + offsets[*code++]));
}

CALLED long by_threaded_code(const unsigned char *code, long n) {
    static const void *threaded[sizeof program];
    const void *labels[] = {&&increment, &&twice, &&squared, &&halt};
    for (unsigned i = 0; i < sizeof program; i++) threaded[i] = labels[code[i]];
    const void **next = OPAQUE(threaded);
    INTERPRET(goto **next++);
}

int main(void) {
    for (long n = 0; n < 10; n++) {
        report(by_table(program, n));
        report(by_difference(program, n));
        report(by_threaded_code(program, n));
    }
}

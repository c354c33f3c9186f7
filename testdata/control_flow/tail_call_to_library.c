// A tail call into code that is not instrumented, which calls back.
//@ build: {gcc,clang} -O2 {,-fno-plt}
//@ disassembly: jmp .*<qsort@
//@ calls: main > sort = 10
//@ calls: main > length = 10
//@ parents: compare = main
#include "../program.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long comparisons;

CALLED int compare(const void *left, const void *right) {
    comparisons++;
    return *(const char *)left - *(const char *)right;
}

CALLED size_t length(const char *text) { return strlen(OPAQUE(text)); }
CALLED void sort(char *text, size_t size) { qsort(text, size, 1, compare); }

int main(void) {
    for (int i = 0; i < 10; i++) {
        char text[] = "the quick brown fox";
        sort(text, length(text));
        puts(text);
    }
    fprintf(stderr, "//@ calls: compare = %ld\n", comparisons);
}

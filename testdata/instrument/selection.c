// Functions that differ in size, linkage, visibility and what they call; with selection_other.c.
#include <stdio.h>

volatile int sink;
int other(int);

#define TEN(x) x x x x x x x x x x

int tiny(int x) { return x + 1; }
void large(void) { TEN(TEN(sink++;)) }
static int local(int x) { return x + 2; }
__attribute__((weak)) int weak(int x) { return x + 3; }
__attribute__((visibility("protected"))) int guarded(int x) { return x + 4; }
int indirect(int (*function)(int)) { return function(5); }
void talks(const char *text, unsigned long count) { printf("%s %lu\n", text, count); }
void pauses(void) { __asm__ volatile("pause"); }
int nickname(int) __attribute__((alias("tiny")));

void loops(int count) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            sink += tiny(j);
    while (count--)
        sink++;
}

int main(void) {
    large();
    pauses();
    loops(3);
    talks("sum", local(1) + weak(1) + guarded(1) + indirect(tiny) + other(1));
}

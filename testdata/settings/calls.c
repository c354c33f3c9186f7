/* Calls outer() ten times, which calls inner() three times. */
#include <stdio.h>

__attribute__((noinline)) void inner(void) { __asm__ volatile(""); }

__attribute__((noinline)) void outer(void) {
    for (int i = 0; i < 3; i++) inner();
}

int main(void) {
    for (int i = 0; i < 10; i++) outer();
    puts("done");
    return 0;
}

// gcc moves unlikely code into `name.cold`. Going there is not a call, and calls made from there
// belong to the parent. The cold part of a frameless function looks like a function when stripped.
//@ build: gcc -O2 {,-g,stripped}
//@ build: gcc -O3 -fno-pie -no-pie -fcf-protection stripped
//@ build: clang -O2 -fbasic-block-sections=all
//@ flags: -fno-optimize-sibling-calls
//@ [gcc !stripped] disassembly: <with_frame\.cold>:
//@ [gcc !stripped] disassembly: <frameless\.cold>:
//@ calls: main > with_frame = 100
//@ calls: with_frame = 100
//@ calls: with_frame > complain = 10
//@ calls: main > frameless = 100
//@ calls: frameless = 100
//@ calls: frameless > note_surprise = 15
//@ calls: with_frame.cold = 0
//@ calls: frameless.cold = 0
//@ parents: usual = with_frame
#include "../program.h"
#include <stdio.h>

static volatile int surprises;

CALLED __attribute__((cold)) int complain(int n) { return printf("unlikely: %d\n", n); }
CALLED int usual(int n) { return OPAQUE(n) + 1; }

CALLED int with_frame(int n) {
    if (n % 10 == 0) n += complain(n);
    return usual(n) + n;
}

// gcc knows that this leaf needs no aligned stack, so its caller makes no frame.
static __attribute__((cold, noinline)) void note_surprise(void) { surprises++; }

CALLED int frameless(int n) {
    if (n % 7 == 0) note_surprise();
    return OPAQUE(n) * 3;
}

int main(void) {
    long total = 0;
    for (int n = 0; n < 100; n++) total += with_frame(n) + frameless(n);
    printf("%ld\n", total);
}

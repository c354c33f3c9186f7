// A library's call of its own exported function still goes to the executable's replacement.
//@ build: gcc -O2 {,-fno-plt}
//@ flags: -fno-optimize-sibling-calls
//@ library: libwork.so -DLIBRARY
//@ calls: main > work > hook > replacement = 1
//@ calls: fallback = 0
//@ stdout: ^replacement$
#include "../program.h"
#include <stdio.h>

void work(void);

#ifdef LIBRARY
CALLED void fallback(void) { puts("fallback"); }
CALLED void hook(void) { fallback(); }
CALLED void work(void) { hook(); }
#else
CALLED void replacement(void) { puts("replacement"); }
CALLED void hook(void) { replacement(); }
int main(void) { work(); }
#endif

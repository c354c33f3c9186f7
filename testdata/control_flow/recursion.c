// Direct and mutual recursion.
//@ flags: -fno-optimize-sibling-calls
//@ calls: main = 1
//@ calls: fibonacci = 177
//@ calls: main > fibonacci = 1
//@ calls: main > fibonacci > fibonacci = 2
//@ calls: is_even = 6
//@ parents: is_even = main | is_odd
//@ parents: is_odd = is_even
//@ stdout: ^55 1$
#include "../program.h"
#include <stdio.h>

CALLED int fibonacci(int n) { return OPAQUE(n) < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

CALLED int is_odd(int n);
CALLED int is_even(int n) { return OPAQUE(n) == 0 ? 1 : is_odd(n - 1); }
CALLED int is_odd(int n) { return OPAQUE(n) == 0 ? 0 : is_even(n - 1); }

int main(void) { printf("%d %d\n", fibonacci(10), is_even(10)); }

// A library of the program's has a function with a name of libnuma's, and another signature. It is
// left alone, although libnuma is loaded after it.
//@ build: gcc -O1
//@ library: libbook.so -DLIBRARY -Wl,--no-as-needed -lnuma
//@ instrument: -i 0 -R ^(main|turn)$
//@ calls: move_pages = 0
//@ calls: main > turn = 1
//@ stdout: ^36.5$
#include "../program.h"
#include <stdio.h>

#ifdef LIBRARY
CALLED double turn(double pages) { return OPAQUE(1) * pages; }

double move_pages(int a, int b, int c, int d, int e, int f, int g, int h, double part) {
    return turn(a + b + c + d + e + f + g + h + part);
}
#else
double move_pages(int, int, int, int, int, int, int, int, double);

int main(void) { printf("%g\n", move_pages(1, 2, 3, 4, 5, 6, 7, 8, 0.5)); }
#endif

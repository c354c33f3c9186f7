// GNU C's nested functions: the static chain in r10, a trampoline on the stack, a non-local goto.
//@ build: gcc -O{0,2}
//@ flags: -fno-optimize-sibling-calls -Wl,-z,execstack
//@ calls: main > search = 5
//@ calls: search > for_each = 5
//@ calls: for_each > visit = 15
//@ calls: main > report = 5
#include "../program.h"
#include <stdio.h>

CALLED void for_each(void (*action)(int)) {
    for (int n = 0; n < 100; n++) action(n);
}

CALLED int search(int wanted) {
    __label__ found;
    int total = 0;
    CALLED void visit(int n) {
        total += n;
        if (n == wanted) goto found;
    }
    for_each(visit);
    return -1;
found:
    return total;
}

CALLED void report(int n) { printf("%d\n", n); }

int main(void) {
    for (int wanted = 0; wanted < 5; wanted++) report(search(wanted));
}

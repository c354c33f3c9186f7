// Millions of tail calls in a row, direct, conditional and indirect: neither the real stack nor the
// recorded one may grow. A tail call leaves before its jump, so its callee is a sibling.
//@ build: gcc -O2
//@ build: gcc -Os -fno-pie -no-pie stripped
//@ build: clang -Os
//@ build: clang -O2 -fcf-protection -fno-pie -no-pie stripped
//@ trace: off
//@ [clang -Os] disassembly: jne +[0-9a-f]+ <p[io]ng>$
//@ calls: main > ping = 500_001
//@ calls: main > pong = 500_000
//@ calls: main > through_table = 500_001
//@ calls: main > through_argument = 500_000
//@ parents: ping = main
//@ parents: through_table = main
#include "../program.h"
#include <stdio.h>

CALLED long pong(long left, long total);
CALLED long ping(long left, long total) { return OPAQUE(left) ? pong(left - 1, total + 1) : total; }
CALLED long pong(long left, long total) {
    left = OPAQUE(left - 1), total = OPAQUE(total + 2);
    return left + 1 ? ping(left, total) : total;
}

typedef long step(long left, long total, void *next);
CALLED step through_table, through_argument;
step *table[] = {through_argument, through_argument};

CALLED long through_table(long left, long total, void *unused) {
    (void)unused;
    return left ? table[left & 1](left - 1, total + 3, through_table) : total;
}
CALLED long through_argument(long left, long total, void *next) { return ((step *)next)(left - 1, total ^ left, NULL); }

int main(void) { printf("%ld %ld\n", ping(OPAQUE(1000000), 0), through_table(OPAQUE(1000000), 0, NULL)); }

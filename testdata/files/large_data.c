// New code lies after the .bss, and is still in reach after 1.5 GiB of it. The test of refusals
// builds this with more.
//@ build: gcc -O1 -mcmodel=medium {-pie,-no-pie}
//@ calls: main > mark = 2
#include "../program.h"

#ifndef MEBIBYTES
#define MEBIBYTES 1536
#endif
static char field[(unsigned long)MEBIBYTES << 20];

CALLED int mark(unsigned long at) { return ++field[at]; }

int main(void) { return mark(0) + mark(sizeof field - 1) - 2; }

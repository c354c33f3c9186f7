// Each linker lays out the headers, the dynamic section and the PLT in its own way.
//@ build: gcc -O2 -fuse-ld={bfd,gold,lld,mold} {-pie,-no-pie}
//@ build: gcc -O2 -fuse-ld={bfd,lld,mold} -Wl,-z,now -fno-plt stripped
//@ build: gcc -O2 -fuse-ld=bfd -Wl,-z,pack-relative-relocs
//@ build: clang -O2 -fuse-ld={bfd,lld} -Wl,--hash-style=sysv,--emit-relocs,--build-id=none
//@ build: gcc -O2 -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=0x200000,-z,nocombreloc
//@ build: gcc -O2 -fuse-ld=lld -Wl,-z,rodynamic,--no-eh-frame-hdr
//@ flags: -fno-optimize-sibling-calls
//@ library: libsteps.so -DLIBRARY
//@ calls: main > walk = 1
//@ calls: walk > twice = 5
//@ calls: walk > negated = 5
//@ stdout: ^-32 10\n
#include "../program.h"
#include <stdio.h>

#ifdef LIBRARY
__thread int steps;
static CALLED int twice(int n) { return 2 * n; }
static CALLED int negated(int n) { return -n; }
static int (*const volatile table[])(int) = {twice, negated};

CALLED int walk(int n) {
    for (; steps < 10; steps++) n = table[steps % 2](n);
    return n;
}
#else
extern __thread int steps;
int walk(int);

int main(void) {
    int end = walk(1);
    printf("%d %d\n", end, steps);
}
#endif

// IFUNC resolvers run while the loader relocates, and .preinit_array before any constructor: both
// before the runtime has started. They go unrecorded, and must run as they did.
//@ build: {gcc,clang} -O2
//@ build: gcc -O0 -no-pie -Wl,-z,now
//@ flags: -fno-optimize-sibling-calls
//@ library: libearly.so -DLIBRARY -Wl,-z,now,-init=custom_init,-fini=custom_fini
//@ calls: main > local_choice = 1
//@ calls: main > library_choice = 1
//@ calls: custom_init = 1
//@ calls: constructor = 1
//@ stdout: ^preinit 1\ninit 1\nconstructor\n7 9\nfini\n
#include "../program.h"
#include <stdio.h>

static CALLED int wants_the_first(int cpu) {
    switch (cpu) {
    case 0: return OPAQUE(0);
    case 1: return OPAQUE(4) - 4;
    case 2: return OPAQUE(5) / 6;
    case 3: return OPAQUE(1);
    case 4: return OPAQUE(8) & 1;
    case 5: return OPAQUE(9) >> 4;
    }
    return 0;
}

#ifdef LIBRARY
static CALLED int library_choice(void) { return OPAQUE(9); }
CALLED void *choose_in_library(void) { return wants_the_first(OPAQUE(3)) ? library_choice : NULL; }
int in_library(void) __attribute__((ifunc("choose_in_library")));

CALLED void custom_init(int argc, char **argv) { printf("init %d\n", argc + !!argv[1]); }
CALLED void custom_fini(void) { puts("fini"); }
static CALLED __attribute__((constructor(101))) void constructor(void) { puts("constructor"); }
#else
int in_library(void);
static CALLED int local_choice(void) { return OPAQUE(7); }
CALLED void *choose(void) { return wants_the_first(OPAQUE(3)) ? local_choice : NULL; }
int local(void) __attribute__((ifunc("choose")));

static CALLED void preinit(int argc) { printf("preinit %d\n", argc); }
static __attribute__((used, section(".preinit_array"))) void (*const first)(int) = preinit;

int main(void) {
    int here = local();
    printf("%d %d\n", here, in_library());
}
#endif

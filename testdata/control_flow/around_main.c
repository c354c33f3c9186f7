// Constructors run before main; exit handlers and destructors run while its frames are still open.
//@ flags: -fno-optimize-sibling-calls
//@ status: 3
//@ calls: before_main > note = 1
//@ calls: main > quit = 1
//@ calls: exit_handler > note = 1
//@ calls: after_main > note = 1
#include "../program.h"
#include <stdio.h>
#include <stdlib.h>

CALLED void note(const char *what) { puts(what); }
CALLED __attribute__((constructor)) void before_main(void) { note("constructor"); }
CALLED __attribute__((destructor)) void after_main(void) { note("destructor"); }
CALLED void exit_handler(void) { note("handler"); }
CALLED _Noreturn void quit(int status) { exit(status); }

int main(void) {
    atexit(exit_handler);
    quit(OPAQUE(3));
}

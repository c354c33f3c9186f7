// A library opens another by its own run path. Neither is rewritten; the last one looks at a signal's
// action from its constructor, and ends the program.
#include "../program.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#if defined(LAST)
static __attribute__((constructor)) void look(void) {
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    dprintf(1, "default %d\n", action.sa_handler == SIG_DFL);
}

void run(void) { _exit(9); }
#else
CALLED void run(void) {
    void *library = dlopen(NEXT, RTLD_LAZY);
    if (library) ((void (*)(void))dlsym(library, "run"))();
    puts(dlerror());
}

#ifdef FIRST
int main(void) {
    run();
    return OPAQUE(1);
}
#endif
#endif

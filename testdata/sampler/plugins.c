// Opens and closes two libraries in turn, so that they take the same place. With WORK it is one.
#include <dlfcn.h>

#include "spin.h"

#ifdef WORK
CALLED void WORK(void) { SPIN(80); }
#else
CALLED void use(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    ((void (*)(void))dlsym(handle, name))();
    dlclose(handle);
}

CALLED void early(void) { use("./libone.so", "one"); }
CALLED void between(void) { use("./libtwo.so", "two"); }
CALLED void late(void) { use("./libone.so", "one"); }

int main(void) {
    early();
    between();
    late();
}
#endif

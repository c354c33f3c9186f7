// Two plugins of the same size are opened and closed in turn, so each takes the other's addresses.
//@ build: gcc -O2
//@ build: clang -O0 stripped
//@ build: gcc -O1 -DPLAIN_HOST
//@ flags: -fno-optimize-sibling-calls
//@ plugin: libred.so -DCOLOUR=red
//@ plugin: libsky.so -DCOLOUR=sky
//@ [-DPLAIN_HOST] executable: plain
//@ calls: run > red = 30
//@ calls: run > sky = 60
//@ calls: loaded = 6
//@ calls: unloading = 6
//@ [!-DPLAIN_HOST] calls: main > use > run = 6
#include "../program.h"
#include <dlfcn.h>
#include <stdio.h>

#ifdef COLOUR
static CALLED __attribute__((constructor)) void loaded(void) { puts("loaded"); }
static CALLED __attribute__((destructor)) void unloading(void) { puts("unloading"); }
static CALLED void COLOUR(int n) { printf("%s %d\n", __func__, n); }

CALLED void run(int times) {
    for (int n = 0; n < times; n++) COLOUR(n);
}
#else
CALLED void use(const char *file, int times) {
    void *plugin = dlopen(file, RTLD_NOW);
    ((void (*)(int))dlsym(plugin, "run"))(times);
    dlclose(plugin);
}

int main(void) {
    for (int i = 0; i < 3; i++) {
        use("./libred.so", 10);
        use("./libsky.so", 20);
    }
}
#endif

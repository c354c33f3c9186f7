// The runtime stands in for `dlsym` to find OpenCL's functions, whose names start with "cl". What the
// real one finds depends on its caller: only the plugin sees the plugin's own names.
//@ build: gcc -O0
//@ plugin: libplugin.so -DPLUGIN
//@ stdout: ^own 1 1, next 1, host 0 1$
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef PLUGIN
int clean(void) { return 1; }
int clFinish(void) { return 2; }

void look(void) {
    printf("own %d %d, next %d, ", dlsym(RTLD_DEFAULT, "clean") == clean,
           dlsym(RTLD_DEFAULT, "clFinish") == clFinish, dlsym(RTLD_NEXT, "close") == close);
}
#else
int main(void) {
    void (*look)(void) = dlsym(dlopen("libplugin.so", RTLD_NOW), "look");
    look();
    printf("host %d", dlsym(RTLD_DEFAULT, "clFinish") != NULL);
    printf(" %d\n", dlerror() != NULL);
}
#endif

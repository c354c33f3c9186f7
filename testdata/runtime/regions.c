// Names regions through both spellings of the runtime's entry points, then waits for its input.
#include "../program.h"
#include <dlfcn.h>
#include <stdio.h>

CALLED void work(void) { OPAQUE(0); }

static void (*find(const char *name))(const char *) { return dlsym(dlopen(NULL, RTLD_NOW), name); }

int main(void) {
    void (*push)(const char *) = find("rocprofsys_push_trace"), (*pop)(const char *) = find("rocprofsys_pop_trace");
    void (*old_push)(const char *) = find("omnitrace_push_trace"), (*old_pop)(const char *) = find("omnitrace_pop_trace");
    push(NULL), pop(NULL);
    for (int round = 0; round < 9000; round++) {
        // One address holds different names.
        char name[16];
        sprintf(name, "step %d", round % 3);
        push("outer"), old_push(name);
        work();
        pop(name), old_pop("outer");
    }
    push("the last");
    puts("waiting");
    fflush(stdout);
    getchar();
    pop("the last");
}

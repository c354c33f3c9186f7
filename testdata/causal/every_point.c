/* Passes each kind of progress point once a round. Its time goes to a callee of `caller`. */
#include <coz.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "endless.h"

static void call(const char *function, const char *name) {
    int (*found)(const char *, void *, size_t) = dlsym(RTLD_DEFAULT, function);
    if (!found || found(name, NULL, 0) != 0) abort();
}

__attribute__((noipa)) void callee(void) { WORK(); }

__attribute__((noipa)) int caller(void) { return callee(), 1; }

int main(int count, char **arguments) {
    int has_child = count > 1 && !strcmp(arguments[1], "fork") && fork() > 0;
    if (count > 1 && !strcmp(arguments[1], "late")) usleep(400000);
    call("rocprofsys_push_region", "always");
    /* As Kokkos would. */
    void (*begin_kernel)(const char *, int, long *) = dlsym(RTLD_DEFAULT, "kokkosp_begin_parallel_for");
    ((void (*)(int, long, int, void *))dlsym(RTLD_DEFAULT, "kokkosp_init_library"))(0, 0, 0, NULL);
    while (goes_on()) {
        begin_kernel("kernel", 0, &(long){0});
        COZ_BEGIN("coz request");
        call("rocprofsys_push_annotated_region", "request");
        caller();
        call("rocprofsys_pop_region", "request");
        COZ_END("coz request");
        COZ_PROGRESS_NAMED("coz round");
        call("rocprofsys_progress", "round");
        call("rocprofsys_annotated_progress", "annotated round");
    }
    int status = 0;
    if (has_child) wait(&status);
    return status != 0;
}

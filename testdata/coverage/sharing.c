// Calls `counted` from several threads or processes at once, or until it is killed.
#include "../program.h"
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 2000000 };

CALLED int counted(int n) { return OPAQUE(n) + 1; }

static void *work(void *unused) {
    for (int n = 0; n < ROUNDS;) n = counted(n);
    return unused;
}

int main(int count, char **arguments) {
    pthread_t threads[WORKERS];
    work(NULL);
    if (!strcmp(arguments[1], "threads")) {
        for (int n = 0; n < WORKERS; n++) pthread_create(&threads[n], NULL, work, NULL);
        work(NULL);
        for (int n = 0; n < WORKERS; n++) pthread_join(threads[n], NULL);
    } else if (!strcmp(arguments[1], "children")) {
        for (int n = 0; n < WORKERS; n++) {
            if (fork() == 0) _exit(work(NULL) != NULL);
        }
        work(NULL);
        while (wait(NULL) > 0) continue;
    } else if (!strcmp(arguments[1], "plugin")) {
        for (int n = 0; n < 3; n++) {
            void *plugin = dlopen(arguments[2], RTLD_NOW);
            ((int (*)(int))dlsym(plugin, "counted"))(n);
            dlclose(plugin);
        }
    } else {
        raise(SIGKILL);
    }
}

// Starts a child in each way, and prints its id. Each makes calls of a function of its own.
#define _GNU_SOURCE
#include "../program.h"
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 10000

CALLED void in_parent(void) { OPAQUE(0); }
CALLED void in_fork(void) { OPAQUE(0); }
CALLED void in_bare_fork(void) { OPAQUE(0); }
CALLED void in_clone(void) { OPAQUE(0); }
CALLED void in_vfork(void) { OPAQUE(0); }
CALLED void in_second_vfork(void) { OPAQUE(0); }
CALLED void in_daemon(void) { OPAQUE(0); }

#define REPEAT(function) for (int call = 0; call < CALLS; call++) function()

#define CHILD(start, function, end)            \
    do {                                       \
        pid_t pid = start;                     \
        if (!pid) {                            \
            REPEAT(function);                  \
            end;                               \
        }                                      \
        int status;                            \
        waitpid(pid, &status, 0);              \
        if (status) exit(1);                   \
        dprintf(1, "%s %d\n", #function, pid); \
        in_parent();                           \
    } while (0)

int main(void) {
    CHILD(fork(), in_fork, exit(0));
    CHILD(_Fork(), in_bare_fork, _exit(0));
    CHILD(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), in_clone, _exit(0));
    CHILD(vfork(), in_vfork, execl("/bin/sh", "sh", "-c", ":", NULL));
    CHILD(vfork(), in_second_vfork, _exit(0));
    if (system(":")) return 1;
    for (int call = 5; call < CALLS; call++) in_parent();
    dprintf(1, "in_parent %d\n", getpid());
    if (daemon(1, 1)) return 1;
    REPEAT(in_daemon);
    dprintf(1, "in_daemon %d\n", getpid());
}

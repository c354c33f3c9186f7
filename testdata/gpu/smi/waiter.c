// Waits for a line, and then says what it can notice of a profiler. With `adopt`, it becomes a
// subreaper, and then the command that follows.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int children_ended;

static void count(int signal) { children_ended += signal == SIGCHLD; }

int main(int argument_count, char **arguments) {
    const char *deed = argument_count > 1 ? arguments[1] : "";
    if (!strcmp(deed, "adopt")) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        return execv(arguments[2], arguments + 2);
    }
    signal(SIGCHLD, count);
    char letter;
    read(0, &letter, 1);
    if (!strcmp(deed, "setuid")) {
        setuid(getuid());
        read(0, &letter, 1);
    }
    printf("children %d, signals %d, descriptor %d, library %d\n", waitpid(-1, NULL, WNOHANG | __WALL),
           children_ended, open("/dev/null", O_RDONLY), !!dlopen("libamd_smi.so", RTLD_NOW | RTLD_NOLOAD));
    fflush(stdout);
    if (!strcmp(deed, "kill")) raise(SIGKILL);
    return 0;
}

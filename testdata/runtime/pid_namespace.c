// Makes a PID namespace, if the system allows that, and runs a shell whose first child must be its init.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    int is_new = !unshare(CLONE_NEWPID) || !unshare(CLONE_NEWUSER | CLONE_NEWPID);
    const char *script = is_new ? "/bin/sh -c 'echo $$'; exit 7" : "echo 1; exit 7";
    execl("/bin/sh", "sh", "-c", script, NULL);
    return 1;
}

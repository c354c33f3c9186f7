// A failed `exec` runs the export in the middle of the program, which sees no child and no `SIGCHLD`.
//@ build: gcc -O2
//@ calls: on_child = 1
//@ stdout: ^children 0, signals 0$
//@ stdout: ^system 3, signals 1$
#include "../program.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int signals;

CALLED void on_child(int signal) { signals++; }

int main(int count, char **arguments) {
    signal(SIGCHLD, on_child);
    execv("/", arguments);
    int children = 0;
    while (waitpid(-1, NULL, __WALL) > 0) children++;
    printf("children %d, signals %d\n", children, signals);
    int status = system("exit 3");
    printf("system %d, signals %d\n", WEXITSTATUS(status), signals);
    signal(SIGCHLD, SIG_IGN);
}

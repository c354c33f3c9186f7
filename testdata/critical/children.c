// The path goes into each child that is waited for, and not into one that ends in time.
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "known.h"

ON_PATH(in_forked)
ON_PATH(in_spawned)
OFF_PATH(in_parent)
OFF_PATH(in_early_child)
ON_PATH(outlast_child)

int main(int count, char **words, char **environment) {
    set_up_arrivals();
    if (count > 1) return in_spawned(2, 40), 0;

    pid_t child = fork();
    if (child == 0) in_forked(1, 40), exit(0);
    in_parent(0, 10), waitpid(child, 0, 0);

    posix_spawn(&child, words[0], 0, 0, (char *[]){words[0], "spawned", 0}, environment);
    in_parent(0, 10), wait(0);

    if ((child = fork()) == 0) in_early_child(0, 10), exit(0);
    outlast_child(3, 40);
    for (siginfo_t info = {0}; info.si_pid == 0; nap()) waitid(P_PID, child, &info, WEXITED | WNOHANG);
}

// Starts ./heir in every way. That prints what it has inherited of SIGURG and SIGSTKFLT.
#include "signals.h"

#include <spawn.h>
#include <sys/wait.h>

#ifdef HEIR
int main(int count, char **arguments) {
    printf("%s: blocked %d %d, ", arguments[1], is_blocked(SIGURG), is_blocked(SIGSTKFLT));
    // Only the last heir is left one, and an unsampled one may be left a sample's.
    int is_left = count > 2 && is_pending(SIGURG), is_other_left = is_pending(SIGSTKFLT);
    int is_ignored = signal(SIGURG, SIG_DFL) == SIG_IGN;
    printf("ignored %d, pending %d %d\n", is_ignored, is_left, is_other_left);
}
#else
static void start_heirs(void) {
    pid_t child;
    CHECK(!posix_spawn(&child, "./heir", NULL, NULL, (char *[]){"heir", "spawn", NULL}, environ));
    wait(NULL);
    if (!fork()) execl("./heir", "heir", "fork", NULL), _exit(1);
    wait(NULL);
    if (!vfork()) execl("./heir", "heir", "vfork", NULL), _exit(1);
    wait(NULL);
    CHECK(!pclose(popen("exec ./heir popen", "w")));
}

int main(void) {
    start_heirs();
    change(SIG_BLOCK, SIGURG);
    start_heirs();
    CHECK(!system("exec ./heir system"));
    signal(SIGURG, SIG_IGN);
    start_heirs();
    signal(SIGURG, SIG_DFL);
    if (!fork()) raise(SIGURG), execl("./heir", "heir", "pending", "last", NULL), _exit(1);
    wait(NULL);
    signal(SIGURG, SIG_IGN);
    raise(SIGURG);
    execl("./heir", "heir", "exec", "last", NULL);
}
#endif

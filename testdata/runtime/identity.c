// Changes its ids and namespaces between early() and late(), and says what each call gave and whether
// all threads then agree. The system may refuse any of them. It calls late() once the runtime's
// thread has ended, unless it has an argument.
#define _GNU_SOURCE
#include "../program.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

CALLED void early(void) { OPAQUE(0); }
CALLED void late(void) { OPAQUE(0); }

static int tasks, others, strangers;

static void read_ids(int tid, char ids[static 4096]) {
    char line[1024];
    sprintf(line, "/proc/self/task/%d/status", tid);
    FILE *status = fopen(line, "r");
    *ids = 0;
    while (status && fgets(line, sizeof line, status))
        if (strstr(line, "Uid:") || strstr(line, "Gid:") || strstr(line, "Groups:")) strcat(ids, line);
    if (status) fclose(status);
}

static void look_at_threads(void) {
    char own[4096], ids[4096];
    int tid;
    read_ids(getpid(), own);
    tasks = strangers = 0;
    DIR *folder = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (sscanf(entry->d_name, "%d", &tid) != 1) continue;
        read_ids(tid, ids);
        tasks++, strangers += *ids && strcmp(own, ids);
    }
    closedir(folder);
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        errno = 0;                                                                                 \
        int error = (call) ? errno : 0;                                                            \
        look_at_threads();                                                                         \
        others += tasks - 1;                                                                       \
        printf(#call ": %d, threads with other ids: %d\n", error, strangers);                      \
    } while (0)

int main(int count, char **arguments) {
    early();
    // The kernel allows this to any process with one thread.
    TRY(unshare(CLONE_THREAD));
    TRY(setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS));
    TRY(setgroups(1, (gid_t[]){4711}));
    TRY(setegid(4711));
    TRY(setgid(getgid()));
    TRY(seteuid(4711));
    TRY(setuid(getuid()));
    if (count > 1) {
        fprintf(stderr, "others: %d\n", others);
        return 0;
    }
    while (tasks > 1) look_at_threads();
    late();
    return 0;
}

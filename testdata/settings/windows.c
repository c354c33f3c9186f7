/* Calls early(), uses CPU time until the schedule of windows has reached its last phase, and calls
 * late(). With an argument, a forked child does the last two. The runtime's thread ends when the
 * last phase begins, so the outcome does not depend on the machine's load. */
#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void early(void) { __asm__ volatile(""); }
__attribute__((noinline)) void late(void) { __asm__ volatile(""); }

__attribute__((noinline)) int count_threads(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(int argc, char **argv) {
    (void)argv;
    early();
    if (argc > 1 && fork() > 0) return wait(0) < 0;
    while (count_threads() > 1)
        for (volatile int i = 0; i < 1000000; i++) continue;
    late();
    return 0;
}

// An `exec` that fails does not end the recording, of this thread or another. One that succeeds starts
// a second recording under the same process id.
//@ build: gcc -O2
//@ build: clang -O1 -fno-pie -no-pie -Wl,-z,now
//@ flags: -pthread
//@ processes: 2
//@ calls: main > before = 3
//@ calls: worker > meanwhile = 100000
//@ calls: main > again = 1
//@ stdout: again: one two three four five six seven
#include "../program.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

CALLED void before(void) { printf("errno %d\n", errno); }
CALLED void meanwhile(void) { OPAQUE(0); }

CALLED void again(char **arguments) {
    printf("again:");
    while (*++arguments) printf(" %s", *arguments);
    puts("");
}

CALLED void *worker(void *unused) {
    for (int call = 0; call < MANY_CALLS; call++) meanwhile();
    return NULL;
}

int main(int count, char **arguments) {
    if (count > 1) {
        again(arguments);
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    execv("./missing", arguments);
    before();
    execv("/", arguments);
    before();
    execlp("no-such-command-anywhere", "name", NULL);
    before();
    pthread_join(thread, NULL);
    fflush(stdout);
    execl(arguments[0], "app", "one", "two", "three", "four", "five", "six", "seven", NULL);
    return 1;
}

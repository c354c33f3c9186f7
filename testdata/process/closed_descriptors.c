// The program closes every descriptor, opens its own file under their numbers until none is left, and
// changes its directory. Nothing of ours ends up in that file, and nothing is lost.
//@ build: gcc -O2
//@ calls: work = 300000
//@ processes: 2
//@ stdout: ^first descriptor 3, file of 0 bytes$
#include "../program.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

CALLED void work(void) { OPAQUE(0); }

static void work_a_lot(void) {
    for (int call = 0; call < MANY_CALLS; call++) work();
}

int main(void) {
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    work_a_lot();
    int first = open("own", O_WRONLY | O_CREAT, 0600);
    if (!fork()) {
        for (int descriptor = 0; descriptor < 1024; descriptor++) close(descriptor);
        work_a_lot();
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
        while (open("own", O_WRONLY | O_APPEND) >= 0) {}
        if (chdir("/")) abort();
        work_a_lot();
        exit(0);
    }
    int status;
    wait(&status);
    struct stat file;
    fstat(first, &file);
    printf("first descriptor %d, file of %ld bytes\n", first, file.st_size);
    return status;
}

// A handler makes many calls on a signal stack with 1 KiB to spare beside the kernel's frame.
//@ flags: -fno-optimize-sibling-calls -Wl,-z,now
//@ trace: off
//@ calls: handler = 10
//@ calls: handler > leaf = 100_000
//@ calls: main > leaf = 10
#include "../program.h"
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, SPARE_BYTES = 1024 };
static volatile long total;

CALLED long leaf(long n) { return OPAQUE(n) + 1; }

CALLED void handler(int signal) {
    for (int i = 0; i < MANY_CALLS / 10; i++) total += leaf(signal);
}

int main(void) {
    size_t size = sysconf(_SC_MINSIGSTKSZ) + SPARE_BYTES;
    char *guard = mmap(NULL, PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard + PAGE, size, PROT_READ | PROT_WRITE);
    if (sigaltstack(&(stack_t){.ss_sp = guard + PAGE, .ss_size = size}, NULL)) return 1;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    for (long i = 0; i < 10; i = leaf(i)) raise(SIGUSR1);
    printf("%ld\n", total);
}

// The trap flag raises a signal after each instruction of a call, its probes included. At one of
// them the handler makes a call, or enough to drain the buffer, or never comes back.
//@ build: gcc -O1
//@ build: clang -O2 -DKERNEL_CLOCK
//@ [-DKERNEL_CLOCK] env: ROCPROFSYS_CLOCK=kernel
//@ instrument: -i 0 -E ^(on_trap|run_child|step_through)$
//@ trace: off
//@ parents: stepped = main
//@ parents: after = main
#define _GNU_SOURCE
#include "../program.h"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TRAP_FLAG 0x100
#define ENOUGH_TO_DRAIN 4200

static volatile long in_handler_calls, stepped_calls, after_calls;
static volatile int steps_left, calls_to_make, leaves, waits_for_reservation;
static sigjmp_buf escape;

CALLED void in_handler(void) { in_handler_calls++; }
CALLED void stepped(void) { stepped_calls++; }
CALLED void abandoned(void) { OPAQUE(0); }
CALLED void after(void) { after_calls++; }

void on_trap(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *code = (const char *)registers[REG_RIP];
    // The runtime is about to block all signals, and a trap that is blocked kills.
    int blocks = !memcmp(code, "\x0f\x05", 2) && registers[REG_RAX] == 14;
    // `xadd` has reserved a slot.
    int is_due = waits_for_reservation ? !memcmp(code - 4, "\x48\x0f\xc1", 3) : --steps_left == 0;
    if (blocks || is_due) registers[REG_EFL] &= ~TRAP_FLAG;
    if (!is_due) return;
    for (int call = 0; call < calls_to_make; call++) in_handler();
    if (leaves) siglongjmp(escape, 1);
}

CALLED void run_child(void) {
    if (!vfork()) _exit(0);
    wait(NULL);
}

CALLED void step_through(void (*function)(void)) {
    __asm__ volatile("pushf; orl %0, (%%rsp); popf" : : "i"(TRAP_FLAG) : "memory");
    function();
    __asm__ volatile("pushf; andl %0, (%%rsp); popf" : : "i"(~TRAP_FLAG) : "memory");
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    enum { ONE_CALL, DRAIN, DRAIN_AND_LEAVE, SLOW_PATH, WAYS };
    for (volatile int way = 0; way < WAYS; way++) {
        calls_to_make = way == DRAIN || way == DRAIN_AND_LEAVE ? ENOUGH_TO_DRAIN : 1;
        leaves = way == DRAIN_AND_LEAVE;
        steps_left = 0;
        for (volatile int step = 1; steps_left == 0; step++) {
            // The first event after a `vfork` takes the slow path.
            if (way == SLOW_PATH) run_child();
            steps_left = step;
            if (leaves) {
                if (!sigsetjmp(escape, 1)) step_through(abandoned);
            } else {
                step_through(stepped);
            }
            after();
        }
    }

    // So many slots are left reserved that the thread needs a new buffer.
    waits_for_reservation = leaves = calls_to_make = 1;
    for (volatile int round = 0; round < 2500; round++) {
        if (!sigsetjmp(escape, 1)) step_through(abandoned);
        after();
    }
    for (int call = 0; call < 3 * ENOUGH_TO_DRAIN; call++) after();

    fprintf(stderr, "//@ calls: in_handler = %ld\n", in_handler_calls);
    fprintf(stderr, "//@ calls: stepped = %ld\n", stepped_calls);
    fprintf(stderr, "//@ calls: after = %ld\n", after_calls);
}

// A handler on an alternate stack leaves by siglongjmp, as interpreters do after a fault.
//@ flags: -fno-optimize-sibling-calls
//@ calls: attempt > fault = 50
//@ calls: on_fault = 50
//@ calls: on_fault > leave_handler = 50
//@ calls: main > attempt > recovered = 50
//@ parents: attempt = main
#include "../program.h"
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

static sigjmp_buf recovery;
static char handler_stack[1 << 16];

CALLED void leave_handler(int signal) { siglongjmp(recovery, signal); }
CALLED void on_fault(int signal) { leave_handler(signal); }
CALLED int fault(volatile int *pointer) { return *pointer + 1; }
CALLED int recovered(void) { return OPAQUE(1); }

CALLED int attempt(void) {
    if (sigsetjmp(recovery, 1)) return recovered();
    return fault(OPAQUE((int *)NULL));
}

int main(void) {
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
    int faults = 0;
    for (int i = 0; i < 50; i++) faults += attempt();
    printf("%d\n", faults);
}

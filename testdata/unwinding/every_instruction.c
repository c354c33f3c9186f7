// The trap flag stops the program after each instruction, those of probes included. From every one,
// the unwinder must reach `main`'s caller, and find the registers that `main` had.
//@ build: {gcc,clang} -O{0,2}
//@ flags: -Wl,-z,now
//@ instrument: -i 0 -l -E ^(on_step|on_frame)$
//@ calls: main > subject = 2
//@ calls: leaf = 22
//@ stdout: ^lost 0, wrong 0, enough steps 1$
#define _GNU_SOURCE
#include "../program.h"
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

static const int callee_saved[6] = {3, 6, 12, 13, 14, 15};
static _Unwind_Word expected[7], found[7];
static void *caller_of_main;
static volatile int stepping, steps, lost, wrong;

CALLED static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *reached) {
    if (_Unwind_GetIP(context) != (_Unwind_Ptr)caller_of_main) return _URC_NO_REASON;
    for (int n = 0; n < 6; n++) found[n] = _Unwind_GetGR(context, callee_saved[n]);
    found[6] = _Unwind_GetCFA(context);
    *(int *)reached = 1;
    return _URC_END_OF_STACK;
}

CALLED static void on_step(int signal, siginfo_t *info, void *context) {
    int reached = 0;
    _Unwind_Backtrace(on_frame, &reached);
    if (steps++ == 0) memcpy(expected, found, sizeof found);
    lost += !reached;
    wrong += memcmp(expected, found, sizeof found) != 0;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | 0x100 : *flags & ~0x100;
}

CALLED long leaf(long n) { return OPAQUE(n) + 1; }
CALLED long tail(long n) { return leaf(n * 2); }
static long (*volatile indirect)(long) = tail;

CALLED long choose(long n) {
    switch (n) {
    case 0: return leaf(n) * 3;
    case 1: return tail(n);
    case 2: return indirect(n);
    case 3: return leaf(n) - OPAQUE(n);
    case 4: return leaf(n + 9) ^ 5;
    default: return leaf(-n);
    }
}

CALLED long sized_at_run_time(long n) {
    volatile char bytes[n];
    bytes[0] = leaf(n);
    return bytes[0];
}

CALLED long subject(long count) {
    long total = 0, product = 1;
    for (long n = 0; n < count; n++) {
        total += choose(n);
        product *= total | 1;
    }
    return sized_at_run_time(count) + total + product;
}

int main(void) {
    caller_of_main = __builtin_return_address(0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    long result = subject(OPAQUE(10));
    stepping = 1;
    raise(SIGTRAP);
    result -= subject(OPAQUE(10));
    stepping = 0;
    printf("lost %d, wrong %d, enough steps %d\n", lost, wrong, steps > 200);
    return result;
}

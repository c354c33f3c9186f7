// A fiber is entered on one thread and goes on, and returns, on others.
//@ flags: -pthread -fno-optimize-sibling-calls
//@ calls: fiber = 1
//@ calls: step = 8
//@ calls: yield = 8
//@ calls: work = 16
//@ calls: carrier = 9
//@ calls: carrier > after_turn = 9
#include "../program.h"
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

enum { STEPS = 8 };
static ucontext_t carrier_context, fiber_context;
static char fiber_stack[1 << 16];
static unsigned long checksum;

CALLED void work(void) { checksum = checksum * 31 + 7; }
CALLED void yield(void) { swapcontext(&fiber_context, &carrier_context); }
CALLED void after_turn(void) { checksum++; }

CALLED void step(void) {
    work();
    yield();
    work();
}

CALLED void fiber(void) {
    for (int i = 0; i < STEPS; i++) step();
}

CALLED void *carrier(void *unused) {
    swapcontext(&carrier_context, &fiber_context);
    after_turn();
    return unused;
}

int main(void) {
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    fiber_context.uc_link = &carrier_context;
    makecontext(&fiber_context, fiber, 0);
    for (int turn = 0; turn <= STEPS; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, carrier, NULL);
        pthread_join(thread, NULL);
    }
    printf("%lu\n", checksum);
}

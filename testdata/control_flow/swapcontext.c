// Three fibers take turns on static, heap and mapped stacks. Going on after a switch is not another
// call. A stack inside main's frame passes for the thread's own, so there only the counts are right.
//@ build: default
//@ build: gcc -O2 -DSTACK_IN_FRAME
//@ flags: -fno-optimize-sibling-calls
//@ calls: fiber = 3
//@ calls: step = 60
//@ calls: yield = 60
//@ calls: resume = 63
//@ calls: work = 120
//@ calls: between_turns = 21
//@ [!-DSTACK_IN_FRAME] calls: main > resume > fiber > step > work = 3
//@ [!-DSTACK_IN_FRAME] parents: between_turns = main
//@ [!-DSTACK_IN_FRAME] parents: resume = main
#include "../program.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { FIBERS = 3, STEPS = 20, STACK_SIZE = 1 << 16 };
static ucontext_t scheduler, fibers[FIBERS];
static unsigned long checksum;

CALLED void work(int id) { checksum = checksum * 31 + id; }
CALLED void yield(int id) { swapcontext(&fibers[id], &scheduler); }
CALLED void resume(int id) { swapcontext(&scheduler, &fibers[id]); }
CALLED void between_turns(void) { checksum++; }

CALLED void step(int id) {
    work(id);
    yield(id);
    work(id);
}

CALLED void fiber(int id) {
    for (int i = 0; i < STEPS; i++) step(id);
}

int main(void) {
    static char static_stack[STACK_SIZE];
#ifdef STACK_IN_FRAME
    char third_stack[STACK_SIZE];
#else
    char *third_stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
    char *stacks[FIBERS] = {static_stack, malloc(STACK_SIZE), third_stack};
    for (int id = 0; id < FIBERS; id++) {
        getcontext(&fibers[id]);
        fibers[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK_SIZE};
        fibers[id].uc_link = &scheduler;
        makecontext(&fibers[id], (void (*)(void))fiber, 1, id);
    }
    for (int turn = 0; turn <= STEPS; turn++) {
        for (int id = 0; id < FIBERS; id++) resume(id);
        between_turns();
    }
    printf("%lu\n", checksum);
}

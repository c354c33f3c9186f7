// One rank calls MPI from the very top of a fiber's stack, which has a guard page above it.
#include <assert.h>
#include <mpi.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK = 1 << 20, PAGE = 4096 };
static int sent, received;

static void meet(void) { assert(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS); }

static void exchange(void) {
    sent++;
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 3, &received, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    assert(received == sent);
}

static void run(void (*function)(void), char *stack, int size) {
    ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    swapcontext(&caller, &fiber);
}

int main(void) {
    MPI_Init(0, 0);
    char *stack = mmap(0, STACK + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + STACK, PAGE, PROT_NONE);
    run(meet, stack, STACK);
    // At some of these heights, the arguments lie across the end of a page.
    for (int above = 0; above < 256; above += 16) run(exchange, stack, STACK - PAGE + above);
    return MPI_Finalize();
}

// Masks that hold SIGURG, and that are set or restored other than by sigprocmask.
#include "signals.h"

#include <setjmp.h>
#include <ucontext.h>

static volatile int calls;
static sigjmp_buf place;
static ucontext_t outer, inner;
static sigset_t all;

static void count(int number) { calls++; }

// Expects SIGURG to be blocked, and leaves one pending.
INLINED void work_while_blocked(void) {
    raise(SIGURG);
    SPIN(80);
    CHECK(!calls && is_blocked(SIGURG) && is_pending(SIGURG));
}

INLINED void check_released(void) { CHECK(calls-- == 1 && !is_blocked(SIGURG)); }

CALLED void in_full_handler(int number) {
    sigset_t old;
    sigprocmask(SIG_BLOCK, &all, &old);
    sigprocmask(SIG_SETMASK, &old, NULL);
    work_while_blocked();
}

CALLED void in_own_handler(int number) { SPIN(80); }
CALLED void after_jump(void) { work_while_blocked(); }
CALLED void in_context(void) { work_while_blocked(); }
static void jump(int number) { raise(SIGURG), siglongjmp(place, 1); }

CALLED void *in_masked_thread(void *unused) {
    work_while_blocked();
    change(SIG_UNBLOCK, SIGURG);
    check_released();
    return NULL;
}

static void handle(int number, void (*handler)(int), sigset_t mask, int flags) {
    struct sigaction shown, action = {.sa_handler = handler, .sa_mask = mask, .sa_flags = flags};
    sigaction(number, &action, NULL);
    sigaction(number, NULL, &shown);
    CHECK(shown.sa_handler == handler && !sigismember(&shown.sa_mask, SIGKILL));
    CHECK(sigismember(&shown.sa_mask, SIGURG) == sigismember(&mask, SIGURG));
    CHECK(sigismember(&shown.sa_mask, SIGSTKFLT) == sigismember(&mask, SIGSTKFLT));
}

int main(void) {
    sigfillset(&all);
    handle(SIGURG, in_own_handler, all, 0);
    raise(SIGURG);
    signal(SIGURG, count);

    handle(SIGUSR1, in_full_handler, only(SIGURG), SA_ONSTACK);
    raise(SIGUSR1), check_released();
    handle(SIGUSR1, in_full_handler, all, 0);
    raise(SIGUSR1), check_released();

    handle(SIGUSR1, jump, only(SIGURG), 0);
    if (!sigsetjmp(place, 1)) raise(SIGUSR1);
    check_released();
    change(SIG_BLOCK, SIGURG);
    if (!sigsetjmp(place, 1)) change(SIG_UNBLOCK, SIGURG), siglongjmp(place, 1);
    after_jump();

    static char stack[1 << 18];
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, in_context, 0);
    change(SIG_UNBLOCK, SIGURG), check_released();
    swapcontext(&outer, &inner), check_released();

    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_create(&thread, &attributes, in_masked_thread, NULL);
    pthread_join(thread, NULL);

    for (int number = 1; number < 32; number++) {
        change(SIG_BLOCK, number);
        for (int other = 1; other < 32; other++)
            CHECK(is_blocked(other) == (other == number && other != SIGKILL && other != SIGSTOP));
        change(SIG_UNBLOCK, number);
    }
    puts("done");
}

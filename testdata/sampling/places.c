// Never runs. Its labels give scripted samples their addresses, and tests know its line numbers.
#define PLACE(name) __asm__ volatile(".globl " #name "\n" #name ": nop\nnop")
#define INLINED static inline __attribute__((always_inline))

INLINED void innermost(void) { PLACE(in_innermost); }
INLINED void inner(void) { innermost(); }

__attribute__((noinline)) void solve(void) {
    PLACE(in_solve);
    inner();
    PLACE(late_in_solve);
}

__attribute__((noinline)) void wait_for_input(void) { PLACE(in_wait); }

int main(void) {
    PLACE(in_main);
    return 0;
}

// A function with neither a size nor unwind tables, and a call through a stub.
__asm__(".text\n.type by_hand, @function\nby_hand: nop\nin_by_hand: ret");
int puts(const char *);
void greet(void) { puts("hello"); }

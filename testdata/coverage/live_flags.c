// Counters keep the flags, `rax` and the red zone in blocks that need them, beside the probes of a trace.
//@ build: gcc -O2 -fcf-protection
//@ build: clang -O2 -fno-pie -no-pie
//@ instrument: -i 0 -l --coverage basic_block
//@ calls: flags_after_branches = 36
//@ calls: dispatch = 36
#include "../program.h"
#include <limits.h>
#include <stdio.h>

long flags_after_branches(long a, long b);
__asm__(".text\n"
        ".globl flags_after_branches\n"
        ".type flags_after_branches, @function\n"
        "flags_after_branches: .cfi_startproc\n"
        "    mov %rsi, -8(%rsp)\n"
        "    mov $0x1200, %eax\n"
        "    cmp %rsi, %rdi\n"
        "    jne 1f\n"
        "    lea 0x01(%rax), %rax\n"
        "1:  jno 2f\n"
        "    lea 0x02(%rax), %rax\n"
        "2:  jns 3f\n"
        "    lea 0x04(%rax), %rax\n"
        "3:  jnp 4f\n"
        "    lea 0x08(%rax), %rax\n"
        "4:  jnc 5f\n"
        "    lea 0x10(%rax), %rax\n"
        "5:  adc -8(%rsp), %rax\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size flags_after_branches, . - flags_after_branches\n");

CALLED long dispatch(int step, long value) {
    static void *const steps[] = {&&twice, &&negate, &&done};
    goto *steps[step % 3];
twice:
    value = OPAQUE(value) / 2;
    goto *steps[OPAQUE(1)];
negate:
    value = ~OPAQUE(value);
done:
    return value;
}

int main(void) {
    static const long values[] = {0, 1, -1, 3, LONG_MIN, LONG_MAX};
    for (int n = 0; n < 36; n++) {
        printf("%lx\n", dispatch(n, flags_after_branches(values[n / 6], values[n % 6])));
    }
}

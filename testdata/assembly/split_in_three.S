// A function with a warm and a cold part that jump to each other, as BOLT makes them. Their unwind
// entries do not follow the function's.
//@ build: gcc {,-no-pie,stripped}
//@ calls: main > split = 2
//@ calls: main > split > callee = 3
//@ parents: callee = split
#include "macros.h"

FUNCTION split
    push %rbx
    .cfi_adjust_cfa_offset 8
    xor %ebx, %ebx
    test %edi, %edi
    jne split.warm
.Lfinish:
    call callee
    add %ebx, %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END split

FUNCTION callee
    mov $100, %eax
    ret
END callee

FUNCTION split.warm
    .cfi_def_cfa_offset 16
    inc %ebx
    jmp split.cold
.Lback:
    inc %ebx
    jmp .Lfinish
END split.warm

FUNCTION split.cold
    .cfi_def_cfa_offset 16
    call callee
    jmp .Lback
END split.cold

MAIN
    CHECK split, 0, 100
    CHECK split, 1, 102
END_MAIN

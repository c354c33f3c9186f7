// One function for each tactic that reaches a function too short for a jump, and one that none reaches.
//@ calls: main > before_padding = 1
//@ calls: main > marked = 1
//@ calls: main > near_padding = 1
//@ calls: main > near_dead_code = 1
//@ calls: only_called = 2
//@ skipped: called_by_pointer = no room
//@ instrument-says: redirected callers
#include "macros.h"

// Instructions that are neither padding nor dead, since the function has no unwind entry.
.macro WALL
    .fill 140, 1, 0xf8
.endm

    .p2align 4
FUNCTION before_padding
    lea 1(%rdi), %eax
    ret
END before_padding
    .p2align 4
FUNCTION marked
    endbr64
    lea 2(%rdi), %eax
    ret
END marked
    .p2align 5
FUNCTION near_padding
    lea 3(%rdi), %eax
    ret
END near_padding
    WALL

FUNCTION near_dead_code
    lea 4(%rdi), %eax
    ret
END near_dead_code
FUNCTION donor
    mov $1000, %eax
    add $2000, %eax
    add %edi, %eax
    ret
END donor
    WALL

FUNCTION only_called
    ret
END only_called
FUNCTION called_by_pointer
    ret
END called_by_pointer

// It is not cloned, so its call has to be changed where it is.
FUNCTION left_alone
    call 1f
1:  pop %rax
    call only_called
    ret
END left_alone

MAIN
    CHECK_POINTER before_padding, 10, 11
    CHECK_POINTER marked, 10, 12
    CHECK_POINTER near_padding, 10, 13
    CHECK_POINTER near_dead_code, 10, 14
    CHECK_POINTER donor, 10, 3010
    call only_called
    call left_alone
    lea called_by_pointer(%rip), %rax
    call *%rax
END_MAIN

// Functions that jump or fall into each other, with the flags and the red zone in use.
//@ calls: main > owner = 1
//@ calls: main > borrower = 2
//@ calls: main > falls_through = 1
//@ calls: main > fallen_into = 2
//@ calls: main > counts_down = 1
//@ calls: main > joins_the_count = 1
//@ skipped: second_entry = second entry
//@ parents: last = main
#include "macros.h"

FUNCTION owner
    movl $100, -8(%rsp)
    clc
.Lshared_tail:
    mov -8(%rsp), %eax
    adc %edi, %eax
    ret
END owner

FUNCTION borrower
    movl $200, -8(%rsp)
    cmp $5, %edi
    jb .Lshared_tail
    stc
    jmp .Lshared_tail
END borrower

FUNCTION falls_through
    add $1000, %edi
END falls_through
FUNCTION fallen_into
    lea 1000(%rdi), %eax
    ret
END fallen_into

// Its old body still runs, and loops to its third byte, so only a two-byte patch is safe.
FUNCTION counts_down
    xor %eax, %eax
1:  add %edi, %eax
    .type second_entry, @function
    nopl 0(%rax, %rax, 1)
second_entry:
    dec %edi
    jg 1b
    ret
END counts_down
    .p2align 4
    .fill 16, 1, 0xcc

FUNCTION joins_the_count
    mov $1000, %eax
    jmp second_entry
END joins_the_count

FUNCTION last
    mov $1, %eax
    ret
END last

MAIN
    CHECK owner, 1, 101
    CHECK borrower, 1, 202
    CHECK borrower, 9, 210
    CHECK falls_through, 1, 2001
    CHECK fallen_into, 1, 1001
    CHECK_POINTER counts_down, 4, 10
    CHECK joins_the_count, 4, 1006
    xor %eax, %eax
    CHECK second_entry, 4, 6
    CHECK last, 0, 1
END_MAIN

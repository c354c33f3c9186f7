// Code that cannot be cloned safely runs as before, and each kind is reported with its reason.
//@ skipped: has_constant = holds data
//@ skipped: has_apx = unknown instruction
//@ skipped: finds_itself = return address
//@ skipped: returns_carry = flags
//@ skipped: takes_carry = flags
//@ skipped: skips_prefix = middle of an instruction
//@ skipped: has_transaction = transactional
//@ skipped: without_unwind_entry = no unwind information
//@ skipped: only_data = no unwind information
//@ calls: main > ordinary = 2
#include "macros.h"

FUNCTION has_constant
    mov 1f(%rip), %eax
    ret
1:  .long 0x90909090
END has_constant

FUNCTION has_apx
    mov %edi, %eax
    ret
    .byte 0xd5, 0x58, 0x01, 0xc8  // add %r17, %r16
    ret
END has_apx

FUNCTION finds_itself
    call 1f
1:  pop %rax
    lea 1b(%rip), %rdx
    sub %edx, %eax
    ret
END finds_itself

FUNCTION returns_carry
    mov $0, %eax
    stc
    ret
END returns_carry

FUNCTION takes_carry
    mov %edi, %eax
    adc $0, %eax
    ret
END takes_carry

FUNCTION skips_prefix
    movl $5, -8(%rsp)
    test %edi, %edi
    je 1f
    lock
1:  incl -8(%rsp)
    mov -8(%rsp), %eax
    ret
END skips_prefix

FUNCTION has_transaction
    mov %edi, %eax
    ret
    xbegin 1f
1:  ret
END has_transaction

    .type without_unwind_entry, @function
without_unwind_entry:
    lea 100(%rdi), %eax
    jmp ordinary
    .size without_unwind_entry, . - without_unwind_entry

    .type only_data, @function
only_data:
    .quad 0x0707070707070707
    .size only_data, . - only_data

FUNCTION ordinary
    mov $7, %eax
    ret
END ordinary

MAIN
    CHECK has_constant, 0, 0x90909090
    CHECK has_apx, 3, 3
    CHECK finds_itself, 0, 0
    call returns_carry
    adc $0, %eax
    EXPECT 1
    stc
    CHECK takes_carry, 4, 5
    CHECK skips_prefix, 0, 6
    CHECK has_transaction, 8, 8
    CHECK without_unwind_entry, 0, 7
    CHECK ordinary, 0, 7
    lea only_data(%rip), %rax
    mov (%rax), %eax
    EXPECT 0x07070707
END_MAIN

// Loops as regions: entered and left by every kind of edge, with flags and red zone live across them.
//@ instrument: -i 0 -l
//@ calls: main > carries > carries [loop#1] = 1
//@ calls: main > in_a_row > in_a_row [loop#1] = 1
//@ calls: main > in_a_row > in_a_row [loop#2] = 1
//@ calls: in_a_row [loop#1] > callee = 6
//@ calls: in_a_row [loop#2] > callee = 4
//@ calls: in_a_row > callee = 1
//@ calls: main > two_entries > two_entries [loop#1] = 2
//@ calls: main > by_table > by_table [loop#1] = 1
//@ calls: by_table [loop#1] > callee = 3
//@ calls: by_table > callee = 1
//@ calls: main > leaves_by_tail_call > leaves_by_tail_call [loop#1] = 1
//@ calls: main > callee = 1
#include "macros.h"

FUNCTION callee
    mov $99, %eax
    ret
END callee

// The carry flows into the loop, around it and out of it.
FUNCTION carries
    movl $1000, -128(%rsp)
    mov $-4, %eax
    stc
1:  adc $0, %eax
    stc
    dec %edi
    jne 1b
    adc -128(%rsp), %eax
    ret
END carries

// Only the outermost loop is a region. The first one ends where the second begins.
FUNCTION in_a_row
    mov $2, %esi
    .p2align 4
1:  mov $3, %edx
2:  call callee
    dec %edx
    jne 2b
    dec %esi
    jne 1b
    .p2align 4
3:  call callee
    dec %edi
    jne 3b
    call callee
    ret
END in_a_row

FUNCTION two_entries
    xor %eax, %eax
    test $1, %edi
    jne 2f
1:  add $10, %eax
    dec %edi
2:  inc %eax
    dec %edi
    jg 1b
    ret
END two_entries

FUNCTION by_table
    lea .Lsteps(%rip), %rdx
1:  movslq (%rdx, %rdi, 4), %rax
    add %rdx, %rax
    jmp *%rax
.Lagain:
    call callee
    dec %edi
    jmp 1b
.Ldone:
    call callee
    ret
END by_table
    .section .rodata
    .p2align 2
.Lsteps:
    .long .Ldone - .Lsteps, .Lagain - .Lsteps, .Lagain - .Lsteps, .Lagain - .Lsteps
    .text

FUNCTION leaves_by_tail_call
    dec %edi
    je callee
    jmp leaves_by_tail_call
END leaves_by_tail_call

MAIN
    CHECK carries, 9, 1006
    CHECK in_a_row, 4, 99
    CHECK two_entries, 4, 22
    CHECK two_entries, 3, 12
    CHECK by_table, 3, 99
    CHECK leaves_by_tail_call, 5, 99
END_MAIN

// Every form of branch, return and RIP-relative operand, at distances that probes push out of reach.
//@ calls: main > counted = 2
//@ calls: main > conditional_tail = 3
//@ calls: main > callee = 3
//@ calls: main > many_exits = 2
//@ calls: main > pops_argument = 1
//@ calls: main > immediates = 1
//@ calls: main > loops_to_entry = 1
#include "macros.h"

FUNCTION counted
    mov %edi, %ecx
    xor %eax, %eax
    jrcxz 3f
1:  add %ecx, %eax
    .rept 19
    test %rsp, %rsp
    jne 2f
    ret
2:
    .endr
    loop 1b
3:  rep ret
END counted

FUNCTION callee
    lea 1000(%rdi), %eax
    ret
END callee

FUNCTION conditional_tail
    cmp $1, %edi
    jb callee
    {disp32} je callee
    lea callee(%rip), %rcx
    jmp *%rcx
END conditional_tail

FUNCTION many_exits
    test %edi, %edi
    bnd jne 2f
    mov $1, %eax
    .rept 100
    ret
    .endr
2:  mov $2, %eax
    bnd ret
END many_exits

FUNCTION pops_argument
    mov 8(%rsp), %eax
    ret $8
END pops_argument

FUNCTION immediates
    movl $0x01010101, value(%rip)
    addw $0x0202, value(%rip)
    addb $4, value(%rip)
    pshufd $0, value(%rip), %xmm0
    movd %xmm0, %eax
    ret
END immediates

FUNCTION loops_to_entry
    add $3, %esi
    dec %edi
    jne loops_to_entry
    mov %esi, %eax
    ret
END loops_to_entry

MAIN
    CHECK counted, 0, 0
    CHECK counted, 4, 10
    CHECK conditional_tail, 0, 1000
    CHECK conditional_tail, 1, 1001
    CHECK conditional_tail, 2, 1002
    CHECK many_exits, 0, 1
    CHECK many_exits, 1, 2
    push $77
    CHECK pops_argument, 0, 77
    CHECK immediates, 0, 0x01010307
    xor %esi, %esi
    CHECK loops_to_entry, 5, 15
END_MAIN

    .data
    .p2align 4
value:
    .zero 16

// Indirect jumps that no table explains, in every form of operand. Registers, flags and all of the
// red zone are live across them, and a signal arrives after every instruction.
//@ calls: main > hops = 2
//@ calls: main > hops > callee = 1
//@ calls: main > callee = 1
//@ calls: main > to_itself = 3
//@ instrument: -i 0 -v 1
//@ instrument-says: 0 by cloned tables, 10 translated
#include "macros.h"

// Jumps to the next instruction with the overflow flag set and the carry clear, or the reverse.
.macro HOP operand, store, compared=$1
    lea .Llanding\@(%rip), %r10
    mov %r10, \store
    mov $0x80000000, %r10d
    cmp \compared, %r10d
    pushfq
    pop %r11
    movq $1234, -8(%rsp)
    jmp *\operand
    ud2
.Llanding\@:
    mov -8(%rsp), %r10
    pushfq
    cmp %r11, (%rsp)
    lea 8(%rsp), %rsp
    jne .Lwrong
    EXPECT 1234, %r10
.endm

FUNCTION callee
    mov $9, %eax
    ret
END callee

FUNCTION hops
    movq $5678, -128(%rsp)
    mov $11, %eax
    mov $22, %ecx
    mov $33, %edx
    mov $2, %r9d
    lea slots(%rip), %r8
    HOP %rsi, %rsi
    HOP (%r8), (%r8), $-1
    HOP "8(%r8, %r9, 8)", 24(%r8)
    HOP slots+8(%rip), 8(%r8), $-1
    HOP -64(%rsp), -64(%rsp)
    HOP %fs:local_slot@tpoff, %fs:local_slot@tpoff
    EXPECT 11
    EXPECT 22, %ecx
    EXPECT 33, %edx
    HOP %rcx, %rcx
    HOP %rax, %rax
    mov -128(%rsp), %rax
    EXPECT 5678

    // The same jump either stays, at a label computed from another, or is a tail call.
    lea 1f(%rip), %rdx
    add $2f - 1f, %rdx
    lea callee(%rip), %rax
    test %edi, %edi
    cmovne %rax, %rdx
    jmp *%rdx
1:  nop
2:  call callee
    inc %eax
    ret
.Lwrong:
    ud2
END hops

// A jump to its own entry through a pointer is a new call.
FUNCTION to_itself
    lea to_itself(%rip), %rax
    lea 1f(%rip), %rdx
    dec %edi
    cmove %rdx, %rax
    jmp *%rax
1:  mov $42, %eax
    ret
END to_itself

// It has no unwind entry, and so no probes.
on_step:
    ret

.macro TRAP_FLAG operation
    pushfq
    \operation $8, (%rsp)
    popfq
.endm

MAIN
    mov $5, %edi  // SIGTRAP
    lea on_step(%rip), %rsi
    call signal@PLT
    TRAP_FLAG btsq
    CHECK hops, 0, 10
    CHECK hops, 1, 9
    TRAP_FLAG btrq
    CHECK to_itself, 3, 42
END_MAIN

    .bss
slots:
    .zero 32

    .section .tbss, "awT", @nobits
    .p2align 3
local_slot:
    .zero 8

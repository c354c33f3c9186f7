// For test programs in assembly.
#pragma once

    .section .note.GNU-stack, "", @progbits
    .text

// A function with an unwind entry, placed right behind what came before.
.macro FUNCTION name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

// `main` has an aligned stack and may use rbx.
.macro MAIN
    .globl main
    FUNCTION main
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbx, -16
.endm

.macro END_MAIN
    xor %eax, %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
    END main
.endm

// Ends the program with SIGILL unless the register holds the value.
.macro EXPECT value, register=%eax
    cmp $\value, \register
    je .Lexpected\@
    ud2
.Lexpected\@:
.endm

// Calls a function with one argument and checks its result.
.macro CHECK function, argument, result
    mov $\argument, %edi
    call \function
    EXPECT \result
.endm

// The same, through a pointer, so that the call reaches the old entry.
.macro CHECK_POINTER function, argument, result
    lea \function(%rip), %rax
    CHECK *%rax, \argument, \result
.endm

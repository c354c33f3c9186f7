// Jump tables whose ends, or whose identities, are easy to get wrong. Every case calls `inside`, which
// has the right parent only if the jump stayed in the clone.
//@ calls: main > before_array > inside = 3
//@ calls: main > offset_index > inside = 3
//@ calls: main > two_tables > inside = 2
//@ calls: main > rewritten_table > inside = 2
//@ calls: main > with_hole > inside = 2
//@ calls: main > constant_index > inside = 1
//@ calls: main > with_frame > inside = 1
//@ calls: main > of_functions = 2
//@ calls: main > inside = 2
//@ instrument: -i 0 -v 1
//@ instrument-says: 4 by cloned tables, 3 translated
#include "macros.h"

#define CONSTANT_POINTERS .section .data.rel.ro, "aw"; .p2align 3

.macro CASE label, result
\label:
    mov $\result, %edi
    call inside
    ret
.endm

FUNCTION inside
    lea 0x1000(%rdi), %eax
    ret
END inside

// An array that is indexed from 1 follows the table, so the code refers to the table's last entry.
FUNCTION before_array
    lea .Larray - 4(%rip), %rsi
    lea .Ldistances(%rip), %r8
    movslq (%r8, %rdi, 4), %rax
    add %r8, %rax
    jmp *%rax
    CASE .Lfirst, 1
    CASE .Lsecond, 2
.Lthird:
    .fill 8, 1, 0x90
    mov 4(%rsi), %edi
    call inside
    ret
END before_array
    .section .rodata
    .p2align 2
.Ldistances:
    .long .Lfirst - .Ldistances, .Lsecond - .Ldistances, .Lthird - .Ldistances
.Larray:
    .long 3
    .text

// The index runs from -2.
FUNCTION offset_index
    lea .Lsigned + 16(%rip), %rdx
    movslq %edi, %rdi
    jmp *(%rdx, %rdi, 8)
    CASE .Lminus_two, 4
    CASE .Lminus_one, 5
    CASE .Lzero, 6
END offset_index
    CONSTANT_POINTERS
.Lsigned:
    .quad .Lminus_two, .Lminus_one, .Lzero
    .text

// One jump, and a table that is chosen at run time.
FUNCTION two_tables
    lea .Lplain(%rip), %rdx
    test %edi, %edi
    je 1f
    mov .Lother_table(%rip), %rdx
1:  xor %eax, %eax
    jmp *(%rdx, %rax, 8)
    CASE .Lin_plain, 7
    CASE .Lin_other, 8
END two_tables
    CONSTANT_POINTERS
.Lplain:
    .quad .Lin_plain, 1
.Lother:
    .quad .Lin_other
.Lother_table:
    .quad .Lother
    .text

// The program changes the table.
FUNCTION rewritten_table
    lea .Lchanging(%rip), %rdx
    jmp *(%rdx, %rdi, 8)
.Lonce:
    lea .Lafterwards(%rip), %rax
    mov %rax, (%rdx)
    CASE .Lchanged, 9
    CASE .Lafterwards, 10
END rewritten_table
    .data
.Lchanging:
    .quad .Lonce
    .text

FUNCTION with_hole
    lea .Lsparse(%rip), %r9
    mov 8(%r9, %rdi, 8), %rax
    jmp *%rax
    CASE .Llow, 11
    CASE .Lhigh, 12
END with_hole
    CONSTANT_POINTERS
.Lsparse:
    .quad 1, .Llow, 0, 0, .Lhigh
    .text

// One entry of a table, read with no index. Its target can also be reached directly.
FUNCTION constant_index
    test %edi, %edi
    jne .Lonly
    jmp *.Lentry(%rip)
    CASE .Lonly, 13
END constant_index
    CONSTANT_POINTERS
.Lentry:
    .quad .Lonly
    .text

// Nothing shows that this jump stays inside, except that the frame is still there.
FUNCTION with_frame
    push %rbx
    .cfi_adjust_cfa_offset 8
    test %edi, %edi
    jne .Lframed
    mov .Lframed_entry(%rip), %rax
    jmp *%rax
.Lframed:
    mov $14, %edi
    call inside
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END with_frame
    CONSTANT_POINTERS
.Lframed_entry:
    .quad .Lframed
    .text

FUNCTION of_functions
    lea .Lfunctions(%rip), %rdx
    jmp *(%rdx, %rdi, 8)
END of_functions
    CONSTANT_POINTERS
.Lfunctions:
    .quad inside, inside
    .text

MAIN
    CHECK before_array, 0, 0x1001
    CHECK before_array, 1, 0x1002
    CHECK before_array, 2, 0x1003
    CHECK offset_index, -2, 0x1004
    CHECK offset_index, -1, 0x1005
    CHECK offset_index, 0, 0x1006
    CHECK two_tables, 0, 0x1007
    CHECK two_tables, 1, 0x1008
    CHECK rewritten_table, 0, 0x1009
    CHECK rewritten_table, 0, 0x100a
    CHECK with_hole, 0, 0x100b
    CHECK with_hole, 3, 0x100c
    CHECK constant_index, 0, 0x100d
    CHECK with_frame, 0, 0x100e
    CHECK of_functions, 0, 0x1000
    CHECK of_functions, 1, 0x1001
END_MAIN

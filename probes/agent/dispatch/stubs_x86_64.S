/* The stubs that stubs.h describes. The eval loop calls other functions, so it keeps nothing below
 * its stack pointer, and a stub may push. */
#include "agent/dispatch/stubs.h"

#define VECTOR_BYTES 256

        .text

/* Leaves in %rax the offset of evalsnoop_thread from the thread pointer. */
.macro find_thread
#ifdef EVALSNOOP_DYNAMIC_TLS
        lea evalsnoop_thread@tlsdesc(%rip), %rax
        call *evalsnoop_thread@tlscall(%rax)
#else
        mov evalsnoop_thread@gottpoff(%rip), %rax
#endif
.endm

/* Lays out one `stub` for each opcode, `size` bytes apart. The assembler fails if one is larger. */
.macro for_each_opcode size, stub:vararg
        .set .Lopcode, 0
        .rept 256
0:      \stub
        .org 0b + \size, 0xcc
        .set .Lopcode, .Lopcode + 1
        .endr
.endm

/* Lays out a set of stubs for each register, in the order of the registers' numbers. A set has a
 * second register for scratch. Those of %rax and %rsp are never used. */
.macro for_each_register size, stub
        .skip 256 * \size, 0xcc
        for_each_opcode \size, \stub rcx, ecx, rdx, edx
        for_each_opcode \size, \stub rdx, edx, rcx, ecx
        for_each_opcode \size, \stub rbx, ebx, rcx, ecx
        .skip 256 * \size, 0xcc
        for_each_opcode \size, \stub rbp, ebp, rcx, ecx
        for_each_opcode \size, \stub rsi, esi, rcx, ecx
        for_each_opcode \size, \stub rdi, edi, rcx, ecx
        for_each_opcode \size, \stub r8, r8d, rcx, ecx
        for_each_opcode \size, \stub r9, r9d, rcx, ecx
        for_each_opcode \size, \stub r10, r10d, rcx, ecx
        for_each_opcode \size, \stub r11, r11d, rcx, ecx
        for_each_opcode \size, \stub r12, r12d, rcx, ecx
        for_each_opcode \size, \stub r13, r13d, rcx, ecx
        for_each_opcode \size, \stub r14, r14d, rcx, ecx
        for_each_opcode \size, \stub r15, r15d, rcx, ecx
.endm

.macro table name
        .balign 4096, 0xcc
        .globl \name
        .hidden \name
\name:
.endm

.macro gate
1:      jmp *stub_handlers + 8 * .Lopcode(%rip)
        .org 1b + GATE_ARMED, 0xcc
        push %rax
        find_thread
        cmpq $0, %fs:THREAD_MAIL(%rax)
        jne 2f
        decl %fs:THREAD_GATES_TO_GO(%rax)
        js 2f
        pop %rax
        jmp *stub_routes + 8 * .Lopcode(%rip)
        .org 1b + GATE_BELL - 1, 0xcc
2:      pop %rax
        jmp stub_calling + (STUB_BELL * 256 + .Lopcode) * CALLING_BYTES
.endm

/* The store of the opcode is eight bytes wide, so that it clears the previous site too. */
.macro counting
        push %rax
        push %rcx
        find_thread
        mov %fs:THREAD_PREVIOUS_OPCODE(%rax), %ecx
        movq $.Lopcode, %fs:THREAD_PREVIOUS_OPCODE(%rax)
        mov %fs:THREAD_COUNTERS(%rax), %rax
        incl .Lopcode * PAIRS_ROW_BYTES(%rax, %rcx, 4)
        pop %rcx
        pop %rax
        jmp *stub_after_counting + 8 * .Lopcode(%rip)
.endm

/* In the set for the stack, the site is fetched into a register that is saved for the purpose. */
.macro fetch_site on_stack
        .if \on_stack
        push %rdx
        mov stub_stack_offset(%rip), %rdx
        mov 8(%rsp, %rdx), %rdx
        .endif
.endm

.macro go_on table, on_stack
        .if \on_stack
        pop %rdx
        .endif
        jmp *\table + 8 * .Lopcode(%rip)
.endm

.macro checking site, site32, scratch, scratch32, on_stack=0
        fetch_site \on_stack
        push %rax
        push %\scratch
        find_thread
        cmp %\site32, %fs:THREAD_PREVIOUS_SITE(%rax)
        je 1f
        mov %fs:THREAD_PREVIOUS_OPCODE(%rax), %\scratch32
        movl $.Lopcode, %fs:THREAD_PREVIOUS_OPCODE(%rax)
        mov %\site32, %fs:THREAD_PREVIOUS_SITE(%rax)
        mov %fs:THREAD_COUNTERS(%rax), %rax
        incl .Lopcode * PAIRS_ROW_BYTES(%rax, %\scratch, 4)
1:      pop %\scratch
        pop %rax
        go_on stub_after_counting, \on_stack
.endm

.macro filtering site, site32, scratch, scratch32, on_stack=0
        fetch_site \on_stack
        push %rax
        push %\scratch
        imul $IGNORED_SITE_FACTOR, %\site32, %\scratch32
        shr $32 - IGNORED_SITE_BITS, %\scratch32
        lea stub_ignored_sites(%rip), %rax
        cmp %\site, (%rax, %\scratch, 8)
        pop %\scratch
        jne 1f
        pop %rax
        go_on stub_handlers, \on_stack
1:      push %\site
        mov $.Lopcode, %eax
        call frame_event
        pop %rax
        pop %rax
        go_on stub_handlers, \on_stack
.endm

.macro calling reason, routine
        push $\reason * 256 + .Lopcode
        jmp \routine
.endm

.macro springboard
        jmp *stub_springboard + 8 * 256 + 8 * .Lopcode(%rip)
.endm

/* Calls a C function with the vector registers saved, and their address in %rcx. It changes %rbp. */
.macro call_aligned function
        mov %rsp, %rbp
        sub $VECTOR_BYTES, %rsp
        and $-16, %rsp
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps %xmm\number, 16 * \number(%rsp)
        .endr
        mov %rsp, %rcx
        call \function
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movaps 16 * \number(%rsp), %xmm\number
        .endr
        mov %rbp, %rsp
.endm

/* The opcode is in %eax, and the site lies above the return address. */
        .balign 64, 0xcc
frame_event:
        .irp register, rbp, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push %\register
        .endr
        mov %eax, %edi
        mov 8 * 10(%rsp), %rsi
        call_aligned stub_frame_event
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbp
        pop %\register
        .endr
        ret

/* The reason and the opcode are on the stack. The address to go on to takes their place, where it
 * is safe from signal handlers even once it is below the stack pointer. */
.macro lay_out_places
        .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rax, rbx, rdx, rcx, rax
        push %\register
        .endr
        movzbl 8 * REGISTER_COUNT + 1(%rsp), %edi
        movzbl 8 * REGISTER_COUNT(%rsp), %esi
        mov %rsp, %rdx
.endm

        .balign 64, 0xcc
called_quickly:
        lay_out_places
        mov %rsp, %rbp
        and $-16, %rsp
        call stub_called_quickly
        mov %rbp, %rsp
        mov %rax, 8 * REGISTER_COUNT(%rsp)
        .irp register, rax, rcx, rdx, rbx, rax, rbp, rsi, rdi, r8, r9, r10, r11
        pop %\register
        .endr
        add $5 * 8, %rsp
        jmp *-8(%rsp)

called:
        lay_out_places
        call_aligned stub_called
        mov %rax, 8 * REGISTER_COUNT(%rsp)
        .irp register, rax, rcx, rdx, rbx, rax, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        pop %\register
        .endr
        add $8, %rsp
        jmp *-8(%rsp)

        .globl stub_mark_registers
        .hidden stub_mark_registers
stub_mark_registers:
        mov %rdi, %rax
        .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        movabs $STUB_MARK, %\register
        .endr
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movq %rcx, %xmm\number
        .endr
        ret

        table stub_gates
        for_each_opcode GATE_BYTES, gate
        table stub_counting
        for_each_opcode COUNTING_BYTES, counting
        table stub_calling
        .irp reason, STUB_BELL, STUB_OBSERVE, STUB_VERIFY, STUB_CHOOSE, STUB_FRAME, STUB_JIT, STUB_SWITCH, STUB_STEP, STUB_SITE
        for_each_opcode CALLING_BYTES, calling \reason, called
        .endr
        .irp reason, STUB_QUICK_STEP, STUB_COPY, STUB_QUICK_SITE
        for_each_opcode CALLING_BYTES, calling \reason, called_quickly
        .endr
        table stub_springboard
        for_each_opcode 8, springboard
        .skip 8 * 256
        table stub_checking_stack
        for_each_opcode STACK_STUB_BYTES, checking rdx, edx, rcx, ecx, 1
        table stub_filtering_stack
        for_each_opcode STACK_STUB_BYTES, filtering rdx, edx, rcx, ecx, 1
        table stub_checking
        for_each_register CHECKING_BYTES, checking
        table stub_filtering
        for_each_register FILTERING_BYTES, filtering

        .section .note.GNU-stack, "", @progbits

/* The stubs that stubs.h describes.
 *
 * A jump that is too long for `b` needs a register, and an eval loop may keep a value in any, x16
 * and x17 included. But any dispatch can lead to any handler, so no handler expects anything of a
 * register that a dispatch jumps through. The stubs of the proof find that register, as the one that
 * holds their own address, and from then on every stub leaves through it. The others and the flags
 * are kept. Of a vector register that is the 128 bits which code without SVE knows of.
 *
 * So a stub pushes x16 and x17, puts its opcode in x17, and goes to a routine that all opcodes share.
 * That puts the address to go on to in x17, and jumps to the exit for that register.
 *
 * Under branch protection (BTI), whatever is jumped to through a register begins with a landing pad.
 * The stubs go on only to other stubs, or to where the interpreter itself was about to jump. */
#include "agent/dispatch/stubs.h"

#define ENTRY_BYTES 16 /* of the stack, which hold x16 and x17 */
#define PLACES_BYTES (8 * REGISTER_COUNT)
#define VECTORS_BYTES (16 * REGISTER_COUNT)
#define EXIT_BYTES 16

#define EACH_REGISTER 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, \
    22, 23, 24, 25, 26, 27, 28, 29, 30

        .bss
        .balign 8
usual_exit:
        .skip 8

        .text

.macro global name, alignment=64
        .balign \alignment
        .globl \name
        .hidden \name
\name:
.endm

/* Lays out one `stub` for each opcode, `size` bytes apart. The assembler fails if one is larger. */
.macro for_each_opcode size, stub:vararg
        .set .Lopcode, 0
        .rept 256
0:      \stub
        .org 0b + \size
        .set .Lopcode, .Lopcode + 1
        .endr
.endm

.macro address_of symbol, into
        adrp \into, \symbol
        add \into, \into, :lo12:\symbol
.endm

.macro load symbol, into
        adrp \into, \symbol
        ldr \into, [\into, :lo12:\symbol]
.endm

/* Leaves the address of evalsnoop_thread in x14. It changes x15. */
.macro find_thread
#ifdef EVALSNOOP_DYNAMIC_TLS
        stp x0, x30, [sp, -32]!
        mrs x15, nzcv
        str x15, [sp, 16]
        adrp x0, :tlsdesc:evalsnoop_thread
        ldr x15, [x0, :tlsdesc_lo12:evalsnoop_thread]
        add x0, x0, :tlsdesc_lo12:evalsnoop_thread
        .tlsdesccall evalsnoop_thread
        blr x15
        mov x14, x0
        ldr x15, [sp, 16]
        msr nzcv, x15
        ldp x0, x30, [sp], 32
#else
        adrp x14, :gottprel:evalsnoop_thread
        ldr x14, [x14, :gottprel_lo12:evalsnoop_thread]
#endif
        mrs x15, tpidr_el0
        add x14, x14, x15
.endm

/* The stubs themselves. One that is given a `site` passes that register on in x16. */

.macro enter routine, reason=0, site
        bti j
        stp x16, x17, [sp, -ENTRY_BYTES]!
        .ifnb \site
        mov x16, \site
        .endif
        mov x17, \reason * 256 + .Lopcode
        b \routine
.endm

.macro gate
1:      bti j
        stp x16, x17, [sp, -ENTRY_BYTES]!
        load stub_handlers+8*.Lopcode, x17
        leave
        .org 1b + GATE_ARMED
        enter pace
        .org 1b + GATE_BELL
        enter called, STUB_BELL
        .org 1b + GATE_IDLE_LEAN
        bti j
        load stub_handlers+8*.Lopcode, x17
        br x17
.endm

/* Leaving */

/* Goes on to the address in x17. */
.macro leave
        load usual_exit, x16
        br x16
.endm

/* Goes on to the entry of a table for the opcode in x17. */
.macro go_on table
        address_of \table, x16
        ldr x17, [x16, x17, lsl 3]
        leave
.endm

        .balign 64
exits:
        .irp number, EACH_REGISTER
0:      bti j
        .if \number == 16 || \number == 17
        str x17, [sp, 8 * (\number - 16)]
        .else
        mov x\number, x17
        .endif
        ldp x16, x17, [sp], ENTRY_BYTES
        br x\number
        .org 0b + EXIT_BYTES
        .endr

/* The routines that need no C */

.macro borrow
        stp x14, x15, [sp, -16]!
.endm

.macro give_back
        ldp x14, x15, [sp], 16
.endm

pace:
        borrow
        find_thread
        ldr x15, [x14, THREAD_MAIL]
        cbnz x15, 1f
        ldr w15, [x14, THREAD_GATES_TO_GO]
        sub w15, w15, 1
        str w15, [x14, THREAD_GATES_TO_GO]
        tbnz w15, 31, 1f
        give_back
        go_on stub_routes
1:      give_back
        add x17, x17, STUB_BELL * 256
        b called

/* The opcode before this one is in w15, and the thread in x14. */
.macro count_pair
        ldr x14, [x14, THREAD_COUNTERS]
        mov w16, PAIRS_ROW_BYTES
        umaddl x14, w17, w16, x14
        ldr w16, [x14, x15, lsl 2]
        add w16, w16, 1
        str w16, [x14, x15, lsl 2]
.endm

/* The store of the opcode is eight bytes wide, so that it clears the previous site too. */
        .balign 64
count:
        borrow
        find_thread
        ldr w15, [x14, THREAD_PREVIOUS_OPCODE]
        str x17, [x14, THREAD_PREVIOUS_OPCODE]
        count_pair
        give_back
        go_on stub_after_counting

.macro fetch_site
        load stub_stack_offset, x16
        add x16, sp, x16
        ldr x16, [x16, ENTRY_BYTES]
.endm

check_from_stack:
        fetch_site
check:
        borrow
        find_thread
        ldr w15, [x14, THREAD_PREVIOUS_SITE]
        eor w15, w15, w16
        cbz w15, 1f
        ldr w15, [x14, THREAD_PREVIOUS_OPCODE]
        stp w17, w16, [x14, THREAD_PREVIOUS_OPCODE]
        count_pair
1:      give_back
        go_on stub_after_counting

filter_from_stack:
        fetch_site
filter:
        borrow
        mov w14, IGNORED_SITE_FACTOR & 0xffff
        movk w14, IGNORED_SITE_FACTOR >> 16, lsl 16
        mul w14, w14, w16
        lsr w14, w14, 32 - IGNORED_SITE_BITS
        address_of stub_ignored_sites, x15
        ldr x14, [x15, x14, lsl 3]
        eor x14, x14, x16
        cbnz x14, frame_event
        give_back
        go_on stub_handlers

/* The routines that call C. Each makes room for the places: x0 to x30, and then the flags. */

/* These apply `stp` or `ldp` to the places. */
.macro pair operation, first, second
        \operation x\first, x\second, [sp, 8 * \first]
.endm

.macro low_registers operation
        pair \operation, 0, 1
        pair \operation, 2, 3
        pair \operation, 4, 5
        pair \operation, 6, 7
        pair \operation, 8, 9
        pair \operation, 10, 11
        pair \operation, 12, 13
        pair \operation, 14, 15
        pair \operation, 18, 19
.endm

/* A call preserves these. */
.macro high_registers operation
        pair \operation, 20, 21
        pair \operation, 22, 23
        pair \operation, 24, 25
        pair \operation, 26, 27
        pair \operation, 28, 29
.endm

.macro save_low
        sub sp, sp, PLACES_BYTES
        low_registers stp
        mrs x0, nzcv
        stp x30, x0, [sp, 8 * 30]
.endm

.macro restore_low
        ldp x30, x0, [sp, 8 * 30]
        msr nzcv, x0
        low_registers ldp
        add sp, sp, PLACES_BYTES
.endm

/* Calls a C function with the vector registers saved, and their address in x3. */
.macro call_with_vectors function, how=bl
        sub sp, sp, VECTORS_BYTES
        mov x3, sp
        vectors stp
        \how \function
        vectors ldp
        add sp, sp, VECTORS_BYTES
.endm

.macro vector_pair operation, first, second
        \operation q\first, q\second, [sp, 16 * \first]
.endm

.macro vectors operation
        .irp numbers, "0,1", "2,3", "4,5", "6,7", "8,9", "10,11", "12,13", "14,15", "16,17", "18,19", "20,21", "22,23", "24,25", "26,27", "28,29", "30,31"
        vector_pair \operation, \numbers
        .endr
.endm

frame_event:
        give_back
        save_low
        mov x19, x17
        mov x0, x17
        mov x1, x16
        address_of stub_frame_functions, x16
        ldr x16, [x16, x17, lsl 3]
        call_with_vectors x16, blr
        mov x17, x19
        restore_low
        go_on stub_handlers

/* The reason and the opcode are in x17. This leaves them, and the places, as arguments. */
.macro lay_out_places
        save_low
        high_registers stp
        ldp x0, x1, [sp, PLACES_BYTES]
        pair_of_entry stp
        lsr x0, x17, 8
        and x1, x17, 255
        mov x2, sp
.endm

.macro pair_of_entry operation
        \operation x0, x1, [sp, 8 * 16]
.endm

        .balign 64
called_quickly:
        lay_out_places
#ifdef __clang__ /* which cannot keep single functions from the vector registers */
        call_with_vectors stub_called_quickly
#else
        bl stub_called_quickly
#endif
        mov x17, x0
        restore_low
        leave

/* Leaves in x19 the exit for the first register that holds the stub's own address. */
.macro find_exit
        address_of stub_calling, x3
        add x3, x3, x17, lsl 4
        adr x19, exits - EXIT_BYTES
        mov x4, sp
1:      ldr x5, [x4], 8
        add x19, x19, EXIT_BYTES
        cmp x5, x3
        b.ne 1b
.endm

observed:
        lay_out_places
        find_exit
        adrp x3, usual_exit
        str x19, [x3, :lo12:usual_exit]
        b 2f

/* The cases of the `switch` are not handlers, and may need the usual register. */
switched:
        lay_out_places
        find_exit
        b 2f

called:
        lay_out_places
        load usual_exit, x19
2:      call_with_vectors stub_called
        mov x17, x0
        mov x16, x19
        pair_of_entry ldp
        stp x0, x1, [sp, PLACES_BYTES]
        high_registers ldp
        restore_low
        br x16

        global stub_mark_registers, 4
        bti c
        ldr x1, =STUB_MARK
        .irp number, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
        mov x\number, x1
        .endr
        ret
        .ltorg

        global stub_gates, 256
        for_each_opcode GATE_BYTES, gate
        global stub_counting
        for_each_opcode COUNTING_BYTES, enter count

        global stub_calling
        .set .Lreason, 0
        .rept STUB_REASONS
        .if .Lreason == STUB_OBSERVE
        for_each_opcode CALLING_BYTES, enter observed, .Lreason
        .elseif .Lreason == STUB_SWITCH
        for_each_opcode CALLING_BYTES, enter switched, .Lreason
        .elseif .Lreason < STUB_QUICK_STEP
        for_each_opcode CALLING_BYTES, enter called, .Lreason
        .else
        for_each_opcode CALLING_BYTES, enter called_quickly, .Lreason
        .endif
        .set .Lreason, .Lreason + 1
        .endr

        global stub_checking_stack
        for_each_opcode STACK_STUB_BYTES, enter check_from_stack
        global stub_filtering_stack
        for_each_opcode STACK_STUB_BYTES, enter filter_from_stack
        global stub_checking
        .irp number, EACH_REGISTER
        for_each_opcode CHECKING_BYTES, enter check, 0, x\number
        .endr
        global stub_filtering
        .irp number, EACH_REGISTER
        for_each_opcode FILTERING_BYTES, enter filter, 0, x\number
        .endr

/* The linker marks the agent as fit for BTI only if each of its files says so. */
        .section .note.gnu.property, "a"
        .balign 8
        .word 4, 16, 5 /* the sizes of the name and the property; NT_GNU_PROPERTY_TYPE_0 */
        .asciz "GNU"
        .word 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, its size, BTI, padding */

        .section .note.GNU-stack, "", %progbits

/* The machine code that entries of the dispatch table can point to, as assembled at build time in
 * stubs_x86_64.S and stubs_arm64.S; near.h has faster twins of some. A stub keeps every register
 * that a handler can need, and ends in a jump.
 *
 * The address of the instruction that is being dispatched is called its site. Each binary keeps it
 * in one place, a register or a word of the stack. So the stubs that need it come in one set for
 * each register, and one for the stack. */
#pragma once

/* Places are numbered: the registers, then some words of the stubs' own, then the stack. */
#define PLACE_COUNT 256
#define STACK_ALIGNMENT 16

/* A gate has three entrances, whose addresses differ only in their lowest byte. So a loader can
 * ring the bell with a write that no thread can see half done. GATE_IDLE leads on to the handler.
 * GATE_ARMED leads on to the route, but to the bell now and then, or for mail. GATE_BELL calls
 * stub_called(), for STUB_BELL. */
#define GATE_IDLE 0
#define GATE_BELL 48

/* The names that end in _BYTES give the size of a kind of stub. There is one for every opcode. */
#define CALLING_BYTES 16

#ifdef __x86_64__
#define REGISTER_COUNT 16
#define FIRST_STACK_PLACE 17
/* The stack pointer is never the site's, and the stubs need the first register for themselves. */
#define USABLE_REGISTERS 0xffeeULL
#define GATE_ARMED 8
#define GATE_BYTES 64
#define COUNTING_BYTES 64
#define CHECKING_BYTES 64
#define FILTERING_BYTES 64
#define STACK_STUB_BYTES 128
#else
#define REGISTER_COUNT 32 /* x0 to x30, and the flags */
#define FIRST_STACK_PLACE 34
#define USABLE_REGISTERS 0x7ffffffeULL /* place 0 stands for none */
#define GATE_ARMED 32
/* A fourth entrance is like GATE_IDLE, but changes this register, which most builds allow. */
#define GATE_IDLE_LEAN 64
#define LEAN_REGISTER 17
#define GATE_BYTES 128
#define COUNTING_BYTES 16
#define CHECKING_BYTES 20
#define FILTERING_BYTES 20
#define STACK_STUB_BYTES 16
#endif

/* Why stub_called() is called. */
#define STUB_BELL 0
#define STUB_OBSERVE 1
#define STUB_VERIFY 2
#define STUB_CHOOSE 3
#define STUB_FRAME 4
#define STUB_JIT 5
#define STUB_SWITCH 6
#define STUB_STEP 7
#define STUB_SITE 8
/* For these three it is stub_called_quickly(). */
#define STUB_QUICK_STEP 9
#define STUB_COPY 10
#define STUB_QUICK_SITE 11
#define STUB_REASONS 12

#define STUB_MARK 0x5eed1e55c0ffee11

/* With no GIL, the copies of one bytecode lie at like places in the heaps of their threads. So the
 * index of a site is a hash, and not just its low bits. */
#define IGNORED_SITE_BITS 13
#define IGNORED_SITES (1 << IGNORED_SITE_BITS)
#define IGNORED_SITE_FACTOR 0x4f1bbcdd

/* Offsets in struct evalsnoop_thread, and the size of a row of struct evalsnoop_pairs. */
#define THREAD_COUNTERS 0
#define THREAD_PREVIOUS_OPCODE 16
#define THREAD_PREVIOUS_SITE 20
#define THREAD_GATES_TO_GO 28
#define THREAD_MAIL 32
#define PAIRS_ROW_BYTES 1028

#ifndef __ASSEMBLER__
#include "evalsnoop/evalsnoop.h"

/* What the proof finds out about the machine code of a binary's dispatches. */
struct dispatch_habits {
    unsigned site_place;
    unsigned stack_place; /* of the pointer past the frame's top value; 0 if none was found */
    /* A bit for each register that at some dispatch holds the target of the jump, or whatever a
     * called function has left in it. Any dispatch can lead to any handler, so no handler can
     * expect to find anything in those. */
    unsigned free_registers, free_vectors;
    unsigned stack_misalignment; /* in bytes, from what a call needs */
};

static inline unsigned stub_idle_entrance(const struct dispatch_habits *habits)
{
#ifdef GATE_IDLE_LEAN
    if (habits->free_registers >> LEAN_REGISTER & 1)
        return GATE_IDLE_LEAN;
#endif
    return GATE_IDLE;
}

/* The interpreter's registers and stack at a dispatch. It goes on with what is left in them. */
struct stub_state {
    const uint8_t **places;
    const uint64_t (*vectors)[2];
};

#pragma GCC visibility push(hidden)

extern const char stub_gates[EVALSNOOP_OPCODES][GATE_BYTES];
/* These count the opcode. The second kind does not if the last dispatch had the same site. */
extern const char stub_counting[EVALSNOOP_OPCODES][COUNTING_BYTES];
extern const char stub_checking[REGISTER_COUNT][EVALSNOOP_OPCODES][CHECKING_BYTES];
/* These call stub_frame_event(), unless the site is in stub_ignored_sites. */
extern const char stub_filtering[REGISTER_COUNT][EVALSNOOP_OPCODES][FILTERING_BYTES];
/* The same two, for a site that is stub_stack_offset bytes above the stack pointer. */
extern const char stub_checking_stack[EVALSNOOP_OPCODES][STACK_STUB_BYTES];
extern const char stub_filtering_stack[EVALSNOOP_OPCODES][STACK_STUB_BYTES];
extern size_t stub_stack_offset;
/* These call stub_called(). */
extern const char stub_calling[STUB_REASONS][EVALSNOOP_OPCODES][CALLING_BYTES];

/* On x86-64, a page to copy. It has a jump for each opcode, which goes where the copy's `targets`
 * says. */
struct stub_springboard {
    char jumps[EVALSNOOP_OPCODES][8];
    const void *targets[EVALSNOOP_OPCODES];
};
extern const struct stub_springboard stub_springboard;

/* Where stubs go on to: CPython's own code, or what follows that kind of stub, or a gate. */
extern const void *stub_handlers[EVALSNOOP_OPCODES];
extern const void *stub_after_counting[EVALSNOOP_OPCODES];
extern const void *stub_after_site[EVALSNOOP_OPCODES];
extern const void *stub_after_stepping[EVALSNOOP_OPCODES];
extern const void *stub_after_copying[EVALSNOOP_OPCODES];
extern const void *stub_routes[EVALSNOOP_OPCODES];

/* A cache of the sites whose code no tracer selects. */
extern const uint8_t *stub_ignored_sites[IGNORED_SITES];

/* Whether the thread has met such a site. Until then a stub need not look, which would mostly be a
 * miss of the processor's cache. */
extern EVALSNOOP_TLS bool stub_filters;

static inline const uint8_t **stub_ignored_entry(const uint8_t *site)
{
    return &stub_ignored_sites[(uint32_t)(uintptr_t)site * IGNORED_SITE_FACTOR >>
                               (32 - IGNORED_SITE_BITS)];
}

/* Returns its argument, and leaves STUB_MARK in other registers that a function may change. */
void *stub_mark_registers(void *result);

/* The stubs call these three, and go on to the address that is returned. The vector registers are
 * not saved for the second. */
const void *stub_called(unsigned reason, unsigned opcode, struct stub_state state);
const void *stub_called_quickly(unsigned reason, unsigned opcode, const uint8_t *const *places);
void stub_frame_event(unsigned opcode, const uint8_t *site);

/* A quicker twin of stub_frame_event(), for just this opcode, which has one of the FRAME_ROLES. */
typedef void stub_frame_function(unsigned opcode, const uint8_t *site);
stub_frame_function *stub_frame_event_of(unsigned opcode);

#pragma GCC visibility pop
#endif

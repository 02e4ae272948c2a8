/* The near stubs that look at each instruction's address: stepping stubs and site stubs. */
#include <string.h>

#include "agent/dispatch/near_x86_64.h"
#include "agent/python.h"
#include "agent/steps/sites.h"
#include "agent/steps/steps.h"

#define SITE (near_registers.site)
#define SCRATCH (near_registers.scratch)
#define OTHER (near_registers.other)

/* By whether they go on to the counting stub. */
static const char *stepping_stubs[EVALSNOOP_OPCODES][2];
/* By whether they go on through stub_after_site, and then by whether they begin with their gate. */
static const char *site_stubs[EVALSNOOP_OPCODES][2][2];

/* Stepping stubs do what evalsnoop_quick_step() does. */

static unsigned stand_in_of(unsigned opcode)
{
    return opcode_roles[opcode] & ROLE_FUSES ? opcode_families[opcode] : opcode;
}

static const void *after_stepping(unsigned opcode, bool is_counted)
{
    return is_counted ? near_counting(stand_in_of(opcode)) : stub_handlers[stand_in_of(opcode)];
}

static void put_way_on(unsigned opcode, bool is_counted)
{
    if (is_counted)
        x86_put_jump(ALWAYS, after_stepping(opcode, true));
    else
        near_put_handler(stand_in_of(opcode));
}

/* A member of the place of the instruction in that register. SCRATCH holds the window's places. */
static struct operand in_place(unsigned number, size_t member)
{
    return in_array(SCRATCH, number, sizeof(struct evalsnoop_place) / UNIT_BYTES, member);
}

static void put_dereference(size_t offset)
{
    x86_put(WIDE | X86_LOAD, OTHER, in_memory(OTHER, offset));
}

/* The register that holds the frame at every dispatch, or RSP if none is known to. Most handlers
 * store the site in the frame. One that does so as its first instruction relies on that register,
 * and any dispatch can lead to it. */
static unsigned find_frame_register(void)
{
    uint8_t *start = x86_cursor;
    unsigned found = RSP;
    for (unsigned number = 0; number < REGISTER_COUNT; number++, x86_cursor = start) {
        x86_put(WIDE | X86_STORE, SITE, in_memory(number, layout.frame_position));
        for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES && number != RSP; opcode++)
            if (memcmp(stub_handlers[opcode], start, (size_t)(x86_cursor - start)) == 0)
                found = number;
    }
    return found;
}

/* Loads the instruction that the frame ran last. */
static void put_position_load(void)
{
    static unsigned frame = REGISTER_COUNT;
    if (frame == REGISTER_COUNT)
        frame = find_frame_register();
    if (frame != RSP) {
        x86_put(WIDE | X86_LOAD, OTHER, in_memory(frame, layout.frame_position));
        return;
    }
    if (layout.runtime_thread) {
        x86_put_address(OTHER, python._PyRuntime);
        put_dereference(layout.runtime_thread);
    } else {
        x86_put(WIDE | X86_LOAD, OTHER, in_thread((const void *)&steps_thread.state));
    }
    put_dereference(layout.thread_frame);
    if (layout.thread_has_cframe)
        put_dereference(layout.cframe_frame);
    put_dereference(layout.frame_position);
}

/* For an instruction that can start a line. */
static void put_line_start(void)
{
    const size_t starts = offsetof(struct evalsnoop_place, starts);
    near_borrow_other();
    put_position_load();
    x86_put(WIDE | X86_COMPARE, SITE, in_register(OTHER));
    uint8_t *repeat = x86_put_jump_ahead(IF_EQUAL);
    uint8_t *backwards = layout.minor == 11 ? x86_put_jump_ahead(IF_BELOW) : NULL;
    x86_put(X86_LOAD, OTHER, in_place(OTHER, offsetof(struct evalsnoop_place, continues)));
    x86_put(X86_COMPARE, OTHER, in_place(SITE, starts));
    uint8_t *same_line = x86_put_jump_ahead(IF_EQUAL);
    if (backwards)
        x86_land(backwards);
    x86_put(X86_LOAD, OTHER, in_place(SITE, starts));
    x86_put(WIDE | X86_LOAD, SCRATCH, in_thread(&evalsnoop_thread.window.counts));
    x86_put_unary(X86_INCREMENT, in_array(SCRATCH, OTHER, sizeof(uint32_t), 0), 0);
    x86_land(repeat);
    x86_land(same_line);
    near_restore_other();
}

/* Sets the flags to "below" if the site is in the window that has these members. */
static void put_range_check(unsigned number, struct operand code, struct operand bytes)
{
    x86_put(WIDE | X86_LOAD, number, in_register(SITE));
    x86_put(WIDE | X86_SUBTRACT, number, code);
    x86_put(WIDE | X86_COMPARE, number, bytes);
}

/* As evalsnoop_switch_window(), for threads that get no mail. If it fails, it goes to `failure`. */
static void put_switch(const void *failure)
{
    const size_t code_per_cache_byte = UNIT_BYTES * (EVALSNOOP_WINDOW_CACHE_UNITS / sizeof(void *));
    x86_put_unary(WIDE | X86_COMPARE_CONSTANT, in_thread(&evalsnoop_thread.window), 0);
    x86_put_jump(IF_EQUAL, failure);
    x86_put(X86_LOAD, SCRATCH, in_register(SITE));
    x86_put_unary(X86_SHIFT_RIGHT, in_register(SCRATCH),
                  (uint32_t)__builtin_ctzll(code_per_cache_byte));
    x86_put_unary(X86_AND_CONSTANT, in_register(SCRATCH),
                  (EVALSNOOP_WINDOW_CACHE_SIZE - 1) * sizeof(void *));
    x86_put(WIDE | X86_ADD, SCRATCH, in_thread((const void *)&evalsnoop_thread.windows));
    x86_put(WIDE | X86_LOAD, SCRATCH, in_memory(SCRATCH, 0));
    x86_put(WIDE | X86_TEST, SCRATCH, in_register(SCRATCH));
    x86_put_jump(IF_EQUAL, failure);
    near_borrow_other();
    put_range_check(OTHER, in_memory(SCRATCH, offsetof(struct evalsnoop_window, code)),
                    in_memory(SCRATCH, offsetof(struct evalsnoop_window, bytes)));
    near_restore_other();
    x86_put_jump(IF_NOT_BELOW, failure);
    near_borrow_other();
    for (size_t at = 0; at < sizeof(struct evalsnoop_window); at += sizeof(void *)) {
        x86_put(WIDE | X86_LOAD, OTHER, in_memory(SCRATCH, at));
        x86_put(WIDE | X86_STORE, OTHER, in_thread((const char *)&evalsnoop_thread.window + at));
    }
    near_restore_other();
}

static void put_window_check(void)
{
    put_range_check(SCRATCH, in_thread((const void *)&evalsnoop_thread.window.code),
                    in_thread(&evalsnoop_thread.window.bytes));
}

/* For a site in the thread's window. Either way on gets a copy of the handler. */
static void put_step(unsigned opcode, bool is_counted)
{
    x86_put(WIDE | X86_LOAD, SCRATCH, in_thread(&evalsnoop_thread.window.places));
    x86_put_unary(X86_COMPARE_CONSTANT, in_place(SITE, offsetof(struct evalsnoop_place, starts)),
                  0);
    uint8_t *starts_line = x86_put_jump_ahead(IF_NOT_EQUAL);
    put_way_on(opcode, is_counted);
    x86_land(starts_line);
    put_line_start();
    put_way_on(opcode, is_counted);
}

static void put_stepping(unsigned opcode, bool is_counted)
{
    const uint8_t *failure = x86_cursor;
    x86_put_far_jump(stub_calling[STUB_QUICK_STEP][opcode]);
    stepping_stubs[opcode][is_counted] = near_put_entrance(opcode);
    put_window_check();
    if (layout.is_free_threaded) {
        /* Here threads get mail, and can change their state while a window stays open. So it is
         * left to quick.c to switch. */
        x86_put_jump(IF_NOT_BELOW, failure);
        put_step(opcode, is_counted);
    } else if (opcode_roles[opcode] & ROLE_ENTERS) { /* this one usually has to switch */
        uint8_t *recursion = x86_put_jump_ahead(IF_BELOW);
        put_switch(failure);
        x86_land(recursion);
        put_step(opcode, is_counted);
    } else {
        uint8_t *elsewhere = x86_put_jump_ahead(IF_NOT_BELOW);
        const uint8_t *step = x86_cursor;
        put_step(opcode, is_counted);
        x86_land(elsewhere);
        put_switch(failure);
        x86_put_jump(ALWAYS, step);
    }
}

const char *near_stepping(unsigned opcode, const void *next)
{
    static struct near_set set = {put_stepping, SET_UNWRITTEN};
    if (!near_write_set(&set))
        return NULL;
    for (int is_counted = 0; is_counted < 2; is_counted++)
        if (next == after_stepping(opcode, is_counted))
            return stepping_stubs[opcode][is_counted];
    return NULL;
}

/* Site stubs do what evalsnoop_count_site_again() does, unless the dispatch is a repeat. */

/* Leaves the site at the front of the instruction's bucket in SCRATCH. */
static void put_site_search(void)
{
    x86_put(X86_LOAD, SCRATCH, in_register(SITE));
    x86_put(WIDE | X86_LOAD, OTHER, in_thread((const void *)&evalsnoop_thread.sites));
    x86_put_unary(X86_AND_CONSTANT, in_register(SCRATCH), EVALSNOOP_SITE_MASK);
    x86_put(X86_LOAD, SCRATCH,
            in_array(OTHER, SCRATCH, 2, offsetof(struct evalsnoop_site_index, buckets)));
    x86_put(WIDE | X86_ADD, SCRATCH, in_register(OTHER));
}

/* Compares what the site has seen with the instruction. */
static void put_site_check(unsigned opcode)
{
    struct operand seen = in_memory(SCRATCH, offsetof(struct evalsnoop_site, seen));
    if (sites_step_of(opcode)) {
        x86_put(X86_LOAD, OTHER, in_memory(SITE, 0));
        x86_put(X86_COMPARE, OTHER, seen);
    } else {
        x86_put_unary(X86_COMPARE_BYTE, seen, opcode);
    }
}

static void put_site(unsigned opcode, bool is_indirect)
{
    struct operand latest = in_thread((const void *)&sites_latest);
    const uint8_t *failure = x86_cursor;
    x86_put_far_jump(stub_calling[STUB_QUICK_SITE][opcode]);
    site_stubs[opcode][is_indirect][true] = near_put_entrance(opcode);
    site_stubs[opcode][is_indirect][false] = (const char *)x86_cursor;
    if (opcode_roles[opcode] & ROLE_REPEATS) {
        x86_put(WIDE | X86_COMPARE, SITE, latest);
        x86_put_jump(IF_EQUAL, failure);
    }
    near_borrow_other();
    put_site_search();
    put_site_check(opcode);
    near_restore_other();
    x86_put_jump(IF_NOT_EQUAL, failure);
    x86_put(WIDE | X86_COMPARE, SITE, in_memory(SCRATCH, offsetof(struct evalsnoop_site, address)));
    x86_put_jump(IF_NOT_EQUAL, failure);
    x86_put_unary(X86_INCREMENT, in_memory(SCRATCH, offsetof(struct evalsnoop_site, count)), 0);
    x86_put(WIDE | X86_STORE, SITE, latest);
    if (is_indirect) {
        x86_put_address(SCRATCH, (const void *)&stub_after_site[opcode]);
        x86_put_unary(X86_JUMP, in_memory(SCRATCH, 0), 0);
    } else {
        near_put_handler(opcode);
    }
}

const char *near_site(unsigned opcode, const void *next, bool is_first)
{
    static struct near_set set = {put_site, SET_UNWRITTEN};
    return near_write_set(&set) ? site_stubs[opcode][next != stub_handlers[opcode]][is_first]
                                : NULL;
}

#include "agent/dispatch/near.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/dispatch/stubs.h"
#include "agent/python.h"
#include "agent/steps/sites.h"
#include "agent/steps/steps.h"
#include "cpython/common/opcodes.h"

enum {
    REACH_BYTES = 1 << 29, /* twice this is well within what a 32-bit offset spans */
    PLACEMENT_STEP_BYTES = 1 << 20,
    STUB_ALIGNMENT = 32,
    SCRATCH_REGISTERS = 0xcf, /* those that need no prefix, except %rsp and %rbp */
    CALLER_SAVED_REGISTERS = 0x0fc7,
    VECTOR_BYTES = 16,
    BLOCK_BYTES = 256, /* of a gate, which begins a block; the stubs are smaller on average */
    ALL_BYTES = 2 * EVALSNOOP_OPCODES * BLOCK_BYTES,
};

static struct written {
    const char *counting, *filtering, *gate;
    const char *stepping[2]; /* on to the handler, and on to the counting stub */
    const char *site[2][2];  /* on to the handler, or elsewhere; without its gate, and with */
} written[EVALSNOOP_OPCODES];
static struct dispatch_habits habits;
/* The register that stubs work in: a free one if there is one, and otherwise %rax. */
static unsigned scratch;
static bool saves_scratch;

void *near_pages(const void *place, size_t size)
{
    uintptr_t page = (uintptr_t)place & -(uintptr_t)EVALSNOOP_PAGE_BYTES;
    for (uintptr_t distance = 0; distance < REACH_BYTES && distance < page;
         distance += PLACEMENT_STEP_BYTES) {
        void *found = mmap((void *)(page - distance), size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (found == MAP_FAILED)
            return NULL;
        if ((uintptr_t)found - page + REACH_BYTES < 2ULL * REACH_BYTES)
            return found;
        munmap(found, size);
    }
    return NULL;
}

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
    return (uint8_t *)memcpy(at, bytes, size) + size;
}

/* The bytes of an instruction, as a string, and then perhaps a 32-bit operand. */
#define PUT(bytes) (at = put(at, bytes, sizeof(bytes) - 1))
#define PUT_WITH(bytes, operand) (PUT(bytes), at = put(at, &(uint32_t){(uint32_t)(operand)}, 4))

static uintptr_t thread_offset(void)
{
    return (uintptr_t)&evalsnoop_thread - evalsnoop_thread_pointer();
}

static uint8_t *put_jump(uint8_t *at, const void *target)
{
    uintptr_t distance = (uintptr_t)target - (uintptr_t)at - 5;
    return PUT_WITH("\xe9", distance); /* jmp */
}

static uint8_t *put_jump_if_equal(uint8_t *at, const void *target)
{
    uintptr_t distance = (uintptr_t)target - (uintptr_t)at - 6;
    return PUT_WITH("\x0f\x84", distance); /* je */
}

static uint8_t *put_far_jump(uint8_t *at, const void *target)
{
    PUT_WITH("\xff\x25", 0); /* jmp *0(%rip) */
    return put(at, &target, sizeof target);
}

/* An instruction with the scratch register and a member of evalsnoop_thread as its operands. */
static uint8_t *put_on_thread(uint8_t *at, const char *opcode, unsigned member)
{
    PUT("\x64"); /* %fs: */
    at = put(at, opcode, strlen(opcode));
    *at++ = (uint8_t)(0x04 | scratch << 3);
    return PUT_WITH("\x25", thread_offset() + member);
}

static uint8_t *put_site_load(uint8_t *at)
{
    if (habits.site_place >= FIRST_STACK_PLACE) { /* mov N(%rsp), SCRATCH */
        at = put(at, (uint8_t[]){0x8b, (uint8_t)(0x84 | scratch << 3)}, 2);
        return PUT_WITH("\x24", stub_stack_offset + (saves_scratch ? sizeof(void *) : 0));
    }
    if (habits.site_place >= 8) /* mov SITE, SCRATCH */
        *at++ = 0x44;
    return put(at, (uint8_t[]){0x89, (uint8_t)(0xc0 | (habits.site_place & 7) << 3 | scratch)}, 2);
}

/* As the `counting` and `checking` stubs of stubs_x86_64.S. */
static uint8_t *put_counting(uint8_t *at, unsigned opcode)
{
    uint8_t *skipped = NULL;
    if (saves_scratch)
        PUT("\x50"); /* push %rax */
    if (opcode_roles[opcode] & ROLE_REPEATS) {
        at = put_on_thread(put_site_load(at), "\x39", THREAD_PREVIOUS_SITE); /* cmp */
        skipped = PUT("\x74\x00");                            /* je, past the count */
        at = put_on_thread(at, "\x89", THREAD_PREVIOUS_SITE); /* store */
    }
    at = put_on_thread(at, "\x8b", THREAD_PREVIOUS_OPCODE); /* load */
    if (skipped)
        PUT_WITH("\x64\xc7\x04\x25", thread_offset() + THREAD_PREVIOUS_OPCODE); /* movl $opcode */
    else
        PUT_WITH("\x64\x48\xc7\x04\x25", thread_offset() + THREAD_PREVIOUS_OPCODE); /* movq */
    PUT_WITH("", opcode);
    at = put(at, (uint8_t[]){0xc1, (uint8_t)(0xe0 | scratch), 2}, 3); /* shl $2 */
    at = put_on_thread(at, "\x48\x03", THREAD_COUNTERS);              /* add */
    at = put(at, (uint8_t[]){0xff, (uint8_t)(0x80 | scratch)}, 2);    /* incl N(SCRATCH) */
    PUT_WITH("", opcode * PAIRS_ROW_BYTES);
    if (skipped)
        skipped[-1] = (uint8_t)(at - skipped);
    if (saves_scratch)
        PUT("\x58"); /* pop %rax */
    return put_jump(at, stub_handlers[opcode]);
}

/* Stores or loads the registers that a call could change and a handler could need, at the bottom of
 * the stack. Returns how many bytes they take, through `size`. */
static uint8_t *put_moves(uint8_t *at, bool is_load, unsigned *size)
{
    *size = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint8_t high = number < 8 ? 0 : 0x04, operand = (uint8_t)(0x84 | (number & 7) << 3);
        if ((CALLER_SAVED_REGISTERS & ~habits.free_registers) >> number & 1) { /* mov */
            at = put(at, (uint8_t[]){0x48 | high, is_load ? 0x8b : 0x89, operand}, 3);
            PUT_WITH("\x24", *size);
            *size += VECTOR_BYTES;
        }
        if (!(habits.free_vectors >> number & 1)) { /* movaps */
            at = put(at, (uint8_t[]){0x40 | high, 0x0f, is_load ? 0x28 : 0x29, operand}, 4);
            PUT_WITH("\x24", *size);
            *size += VECTOR_BYTES;
        }
    }
    return at;
}

/* As the `filtering` stub of stubs_x86_64.S, for a site in a register. */
static uint8_t *put_filtering(uint8_t *at, unsigned opcode)
{
    uint8_t site = (uint8_t)((habits.site_place & 7) << 3);
    uint8_t wide = habits.site_place < 8 ? 0x48 : 0x4c;
    uintptr_t filters = (uintptr_t)&stub_filters - evalsnoop_thread_pointer();
    PUT_WITH("\x64\x80\x3c\x25", filters);  /* cmpb $0, %fs:N */
    uint8_t *skipped = PUT("\x00\x74\x00"); /* je, past the look-up */
    if (habits.site_place >= 8)             /* imul $N, SITE, SCRATCH */
        *at++ = 0x41;
    at = put(at, (uint8_t[]){0x69, (uint8_t)(0xc0 | scratch << 3 | (habits.site_place & 7))}, 2);
    PUT_WITH("", IGNORED_SITE_FACTOR);
    at = put(at, (uint8_t[]){0xc1, (uint8_t)(0xe8 | scratch), 32 - IGNORED_SITE_BITS}, 3); /* shr */
    at = put(at, (uint8_t[]){0xc1, (uint8_t)(0xe0 | scratch), 3}, 3);         /* shl $3 */
    at = put(at, (uint8_t[]){0x48, 0x03, (uint8_t)(0x05 | scratch << 3)}, 3); /* add N(%rip) */
    uint8_t *after_addition = PUT_WITH("", 0);
    at = put(at, (uint8_t[]){wide, 0x39, (uint8_t)(site | scratch)}, 3); /* cmp SITE, (SCRATCH) */
    at = put_jump_if_equal(at, stub_handlers[opcode]);
    skipped[-1] = (uint8_t)(at - skipped);

    unsigned size;
    uint8_t *after_subtraction = PUT_WITH("\x48\x81\xec", 0); /* sub $N, %rsp */
    at = put_moves(at, false, &size);
    at = put(at, (uint8_t[]){wide, 0x89, 0xc6 | site}, 3); /* mov SITE, %rsi */
    PUT_WITH("\xbf", opcode);                              /* mov $opcode, %edi */
    PUT("\x48\xb8");                                       /* movabs $N, %rax */
    at = put(at, &(uintptr_t){(uintptr_t)stub_frame_event_of(opcode)}, sizeof(uintptr_t));
    PUT("\xff\xd0"); /* call *%rax */
    at = put_moves(at, true, &size);
    size += habits.stack_misalignment;
    put(after_subtraction - 4, &size, 4);
    at = put_jump(PUT_WITH("\x48\x81\xc4", size), stub_handlers[opcode]); /* add $N, %rsp */

    at += -(uintptr_t)at % sizeof(void *);
    put(after_addition - 4, &(uint32_t){(uint32_t)(at - after_addition)}, 4);
    return put(at, &(const void *){stub_ignored_sites}, sizeof(void *));
}

static uint8_t *put_pacing(uint8_t *at, const uint8_t *gate)
{
    if (layout.is_free_threaded) {
        PUT_WITH("\x64\x48\x83\x3c\x25", thread_offset() + THREAD_MAIL); /* cmpq $0, %fs:N */
        PUT("\x00");
        at = put(at, (uint8_t[]){0x75, (uint8_t)(gate + GATE_BELL - at - 2)}, 2); /* jne */
    }
    PUT_WITH("\x64\xff\x0c\x25", thread_offset() + THREAD_GATES_TO_GO);         /* decl %fs:N */
    return put(at, (uint8_t[]){0x78, (uint8_t)(gate + GATE_BELL - at - 2)}, 2); /* js */
}

/* The counting stub must follow. */
static uint8_t *put_gate(uint8_t *gate, unsigned opcode)
{
    put_jump(gate + GATE_IDLE, stub_handlers[opcode]);
    put_far_jump(gate + GATE_ARMED, stub_gates[opcode] + GATE_ARMED);
    put_far_jump(gate + GATE_BELL, stub_gates[opcode] + GATE_BELL);
    put_jump(put_pacing(gate + GATE_PACING, gate), stub_handlers[opcode]);
    if (written[opcode].filtering)
        put_jump(put_pacing(gate + GATE_FILTERING, gate), written[opcode].filtering);
    return put_pacing(gate + GATE_COUNTING, gate);
}

static uint8_t *put_stubs(uint8_t *at, unsigned opcode)
{
    if (opcode_roles[opcode] & FRAME_ROLES && !saves_scratch &&
        habits.site_place < REGISTER_COUNT) {
        at += -(uintptr_t)at % STUB_ALIGNMENT;
        written[opcode].filtering = (const char *)at;
        at = put_filtering(at, opcode);
    }
    at += -(uintptr_t)at % (opcode_roles[opcode] & ROLE_GATED ? BLOCK_BYTES : STUB_ALIGNMENT);
    if (opcode_roles[opcode] & ROLE_GATED) {
        written[opcode].gate = (const char *)at;
        at = put_gate(at, opcode);
    }
    written[opcode].counting = (const char *)at;
    return put_counting(at, opcode);
}

/* Stepping stubs: they do what steps/quick.c does for a thread that stays in the same code. */

/* An instruction on a register below 8 and a thread-local variable, such as "\x8b" to load it. */
static uint8_t *put_on_local(uint8_t *at, uint8_t opcode, unsigned number, const void *variable)
{
    at = put(at, (uint8_t[]){0x64, 0x48, opcode, (uint8_t)(0x04 | number << 3)}, 4);
    return PUT_WITH("\x25", (uintptr_t)variable - evalsnoop_thread_pointer());
}

/* A 32-bit instruction on `number` and OFFSET(SCRATCH, INDEX, 4), a member of a place. */
static uint8_t *put_on_place(uint8_t *at, uint8_t opcode, unsigned number, unsigned index,
                             uint8_t offset)
{
    if (index >= 8)
        *at++ = 0x42;
    uint8_t indexing = (uint8_t)(0x80 | (index & 7) << 3 | scratch);
    return put(at, (uint8_t[]){opcode, (uint8_t)(0x44 | number << 3), indexing, offset}, 4);
}

static uint8_t *put_dereference(uint8_t *at, unsigned number, uint32_t offset)
{
    at = put(at, (uint8_t[]){0x48, 0x8b, (uint8_t)(0x80 | number << 3 | number)}, 3); /* mov */
    return PUT_WITH("", offset);
}

static uint8_t *put_position_load(uint8_t *at, unsigned number)
{
    if (layout.runtime_thread) {
        at = put(at, (uint8_t[]){0x48, (uint8_t)(0xb8 | number)}, 2); /* movabs */
        at = put(at, &python._PyRuntime, sizeof(void *));
        at = put_dereference(at, number, layout.runtime_thread);
    } else {
        at = put_on_local(at, 0x8b, number, &steps_thread.state);
    }
    at = put_dereference(at, number, layout.thread_frame);
    if (layout.thread_has_cframe)
        at = put_dereference(at, number, layout.cframe_frame);
    return put_dereference(at, number, layout.frame_position);
}

/* A routine for an instruction that can start a line. The scratch register holds the places. */
static uint8_t *put_line_start(uint8_t *at)
{
    unsigned site = habits.site_place, other = 0;
    uint8_t *exits[2], *after_backwards = NULL;
    while (other == scratch || other == site)
        other++;
    *at++ = (uint8_t)(0x50 | other); /* push */
    at = put_position_load(at, other);
    at = put(at,
             (uint8_t[]){site < 8 ? 0x48 : 0x4c, 0x39, (uint8_t)(0xc0 | (site & 7) << 3 | other)},
             3);                /* cmp SITE, OTHER */
    exits[0] = PUT("\x74\x00"); /* je */
    if (layout.minor == 11)
        after_backwards = PUT("\x77\x00"); /* ja */
    at = put_on_place(at, 0x8b, other, other, offsetof(struct evalsnoop_place, continues));
    at = put_on_place(at, 0x3b, other, site, 0); /* cmp */
    exits[1] = PUT("\x74\x00");                  /* je */
    if (after_backwards)
        after_backwards[-1] = (uint8_t)(at - after_backwards);
    at = put_on_place(at, 0x8b, other, site, 0);
    at = put_on_local(at, 0x8b, scratch, &evalsnoop_thread.line_counts);
    at = put_on_place(at, 0xff, 0, other, 0); /* incl */
    for (int i = 0; i < 2; i++)
        exits[i][-1] = (uint8_t)(at - exits[i]);
    return put(at, (uint8_t[]){(uint8_t)(0x58 | other), 0xc3}, 2); /* pop; ret */
}

static uint8_t *put_stepping(uint8_t *at, unsigned opcode, const void *next,
                             const uint8_t *line_start)
{
    unsigned site = habits.site_place;
    at = put(at,
             (uint8_t[]){site < 8 ? 0x48 : 0x4c, 0x89, (uint8_t)(0xc0 | (site & 7) << 3 | scratch)},
             3);                                                       /* mov SITE, SCRATCH */
    at = put_on_local(at, 0x2b, scratch, &evalsnoop_thread.line_code); /* sub */
    at = put_on_local(at, 0x3b, scratch, &steps_thread.code_bytes);    /* cmp */
    uint8_t *in_range = PUT("\x73\x00");                               /* jae */
    at = put_on_local(at, 0x8b, scratch, &evalsnoop_thread.places);
    at = put(at, (uint8_t[]){0x48, 0x85, (uint8_t)(0xc0 | scratch << 3 | scratch)}, 3); /* test */
    at = put_on_place(put_jump_if_equal(at, next), 0x83, 7, site, 0); /* cmpl $0 */
    PUT("\x00");
    at = put_jump_if_equal(at, next);
    uintptr_t distance = (uintptr_t)line_start - (uintptr_t)at - 5;
    at = put_jump(PUT_WITH("\xe8", distance), next); /* call */
    in_range[-1] = (uint8_t)(at - in_range);
    return put_far_jump(at, stub_calling[STUB_QUICK_STEP][opcode]);
}

static const void *after_stepping(unsigned opcode, bool is_counted)
{
    unsigned stand_in = opcode_roles[opcode] & ROLE_FUSES ? opcode_families[opcode] : opcode;
    return is_counted ? written[stand_in].counting : stub_handlers[stand_in];
}

/* Begins a stub at the next suitable address, which it stores in `entrance`. If the opcode needs a
 * gate, the stub gets one that rings now and then. */
static uint8_t *put_entrance(uint8_t *at, unsigned opcode, const char **entrance)
{
    uint8_t *gate = at += -(uintptr_t)at % (written[opcode].gate ? BLOCK_BYTES : STUB_ALIGNMENT);
    *entrance = (const char *)at;
    if (!written[opcode].gate)
        return at;
    put_far_jump(gate + GATE_BELL, stub_gates[opcode] + GATE_BELL);
    *entrance += GATE_PACING;
    return put_pacing(gate + GATE_PACING, gate);
}

static void put_stepping_stubs(uint8_t *line_start)
{
    uint8_t *at = put_line_start(line_start);
    for (unsigned each = 0; each < 2 * EVALSNOOP_OPCODES; each++) {
        unsigned opcode = each % EVALSNOOP_OPCODES, is_counted = each / EVALSNOOP_OPCODES;
        if (!opcode_names[opcode].name)
            continue;
        at = put_entrance(at, opcode, &written[opcode].stepping[is_counted]);
        at = put_stepping(at, opcode, after_stepping(opcode, is_counted), line_start);
    }
}

/* Site stubs: they do what evalsnoop_count_site_again() does, unless the dispatch is a repeat. */

/* A 64-bit instruction on the site's register and a thread-local variable. */
static uint8_t *put_site_on_local(uint8_t *at, uint8_t opcode, const void *variable)
{
    uint8_t *prefix = at + 1;
    at = put_on_local(at, opcode, habits.site_place & 7, variable);
    *prefix |= habits.site_place < 8 ? 0 : 0x04;
    return at;
}

/* Leaves the site at the front of the instruction's bucket in the scratch register. */
static uint8_t *put_site_search(uint8_t *at, unsigned other)
{
    at = put_on_local(put_site_load(at), 0x8b, other, &evalsnoop_thread.sites);
    at = put(at, (uint8_t[]){0x81, (uint8_t)(0xe0 | scratch)}, 2); /* and $N, SCRATCH */
    PUT_WITH("", EVALSNOOP_SITE_MASK);
    /* mov N(OTHER, SCRATCH, 2), SCRATCH; add OTHER, SCRATCH */
    return put(at,
               (uint8_t[]){0x8b, (uint8_t)(0x44 | scratch << 3),
                           (uint8_t)(0x40 | scratch << 3 | other),
                           offsetof(struct evalsnoop_site_index, buckets), 0x48, 0x01,
                           (uint8_t)(0xc0 | other << 3 | scratch)},
               7);
}

/* Compares what the site has seen with the instruction. */
static uint8_t *put_site_check(uint8_t *at, unsigned opcode, unsigned other)
{
    const uint8_t seen = offsetof(struct evalsnoop_site, seen);
    if (!sites_step_of(opcode)) /* cmpb $opcode, N(SCRATCH) */
        return put(at, (uint8_t[]){0x80, (uint8_t)(0x78 | scratch), seen, (uint8_t)opcode}, 4);
    if (habits.site_place >= 8)
        *at++ = 0x41;
    /* mov 0(SITE), OTHER; cmp OTHER, N(SCRATCH) */
    return put(at,
               (uint8_t[]){0x8b, (uint8_t)(0x44 | other << 3),
                           (uint8_t)(0x20 | (habits.site_place & 7)), 0, 0x39,
                           (uint8_t)(0x40 | other << 3 | scratch), seen},
               7);
}

/* A second register to work in: a free one if there is one. */
static unsigned second_scratch(void)
{
    unsigned usable = SCRATCH_REGISTERS & ~(1U << scratch | 1U << habits.site_place);
    return (unsigned)__builtin_ctz(usable & habits.free_registers ? usable & habits.free_registers
                                                                  : usable);
}

static uint8_t *put_site(uint8_t *at, unsigned opcode, bool is_direct)
{
    unsigned site = habits.site_place, other = second_scratch(), exit_count = 0;
    bool saves_other = !(habits.free_registers >> other & 1);
    uint8_t *exits[3];
    if (opcode_roles[opcode] & ROLE_REPEATS) {
        at = put_site_on_local(at, 0x39, &sites_latest); /* cmp */
        exits[exit_count++] = PUT("\x74\x00");           /* je */
    }
    if (saves_other)
        *at++ = (uint8_t)(0x50 | other); /* push */
    at = put_site_check(put_site_search(at, other), opcode, other);
    if (saves_other)
        *at++ = (uint8_t)(0x58 | other);   /* pop */
    exits[exit_count++] = PUT("\x75\x00"); /* jne */
    /* cmp SITE, (SCRATCH) */
    at =
        put(at, (uint8_t[]){site < 8 ? 0x48 : 0x4c, 0x39, (uint8_t)((site & 7) << 3 | scratch)}, 3);
    exits[exit_count++] = PUT("\x75\x00"); /* jne */
    /* incl N(SCRATCH) */
    at = put(at,
             (uint8_t[]){0xff, (uint8_t)(0x40 | scratch), offsetof(struct evalsnoop_site, count)},
             3);
    at = put_site_on_local(at, 0x89, &sites_latest); /* store */
    if (is_direct) {
        at = put_jump(at, stub_handlers[opcode]);
    } else {
        at = put(at, (uint8_t[]){0x48, (uint8_t)(0xb8 | scratch)}, 2); /* movabs $N, SCRATCH */
        at = put(at, &(const void *){&stub_after_site[opcode]}, sizeof(void *));
        at = put(at, (uint8_t[]){0xff, (uint8_t)(0x20 | scratch)}, 2); /* jmp *(SCRATCH) */
    }
    while (exit_count--)
        exits[exit_count][-1] = (uint8_t)(at - exits[exit_count]);
    return put_far_jump(at, stub_calling[STUB_QUICK_SITE][opcode]);
}

static void put_site_stubs(uint8_t *at)
{
    for (unsigned each = 0; each < 2 * EVALSNOOP_OPCODES; each++) {
        unsigned opcode = each % EVALSNOOP_OPCODES, is_indirect = each / EVALSNOOP_OPCODES;
        if (!opcode_names[opcode].name)
            continue;
        at = put_entrance(at, opcode, &written[opcode].site[is_indirect][true]);
        written[opcode].site[is_indirect][false] = (const char *)at;
        at = put_site(at, opcode, !is_indirect);
    }
}

/* Pages */

static void put_usual_stubs(uint8_t *at)
{
    for (unsigned opcode = 0; opcode < EVALSNOOP_OPCODES; opcode++)
        if (opcode_names[opcode].name)
            at = put_stubs(at, opcode);
}

static bool write_pages(void (*fill)(uint8_t *pages))
{
    int saved = errno;
    uint8_t *pages = near_pages(python._PyEval_EvalFrameDefault, ALL_BYTES);
    if (pages)
        fill(pages);
    bool is_written = pages && mprotect(pages, ALL_BYTES, PROT_READ | PROT_EXEC) == 0;
    if (pages && !is_written)
        munmap(pages, ALL_BYTES);
    errno = saved;
    return is_written;
}

/* These stubs need the thread's data to lie at one offset in every thread. */
#ifdef EVALSNOOP_DYNAMIC_TLS
#define HAS_FIXED_OFFSET false
#else
#define HAS_FIXED_OFFSET true
#endif

/* Of the stubs that are written when they are first asked for. */
static enum progress {
    IMPOSSIBLE,
    UNWRITTEN,
    WRITTEN,
} stepping, siting;

static bool are_written(enum progress *progress, void (*fill)(uint8_t *pages))
{
    if (*progress == UNWRITTEN)
        *progress = write_pages(fill) ? WRITTEN : IMPOSSIBLE;
    return *progress == WRITTEN;
}

void near_write_stubs(struct dispatch_habits found)
{
    habits = found;
    saves_scratch = !(habits.free_registers & SCRATCH_REGISTERS);
    scratch =
        saves_scratch ? 0 : (unsigned)__builtin_ctz(habits.free_registers & SCRATCH_REGISTERS);
    if (!HAS_FIXED_OFFSET || !write_pages(put_usual_stubs))
        memset(written, 0, sizeof written);
    else if (!saves_scratch && habits.site_place && habits.site_place < REGISTER_COUNT)
        stepping = siting = UNWRITTEN;
}

const char *near_stepping(unsigned opcode, const void *next)
{
    if (!are_written(&stepping, put_stepping_stubs))
        return NULL;
    for (int is_counted = 0; is_counted < 2; is_counted++)
        if (next == after_stepping(opcode, is_counted))
            return written[opcode].stepping[is_counted];
    return NULL;
}

const char *near_site(unsigned opcode, const void *next, bool is_first)
{
    if (!are_written(&siting, put_site_stubs))
        return NULL;
    return written[opcode].site[next != stub_handlers[opcode]][is_first];
}

const char *near_counting(unsigned opcode)
{
    return written[opcode].counting;
}

const char *near_filtering(unsigned opcode)
{
    return written[opcode].filtering;
}

const char *near_gate(unsigned opcode)
{
    return written[opcode].gate;
}

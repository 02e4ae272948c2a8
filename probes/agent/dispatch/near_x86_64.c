/* Placing the near stubs, and the ones that are written at the start: gates, and those that count
 * opcodes or filter calls. near_steps_x86_64.c has the rest. */
#include "agent/dispatch/near_x86_64.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/dispatch/copy_x86_64.h"
#include "agent/python.h"
#include "cpython/common/opcodes.h"

enum {
    REACH_BYTES = 1 << 29, /* twice this is well within what a 32-bit offset spans */
    PLACEMENT_STEP_BYTES = 1 << 20,
    STUB_ALIGNMENT = 32,
    CALLER_SAVED_REGISTERS = 0x0fc7,
    SCRATCH_REGISTERS = 0x0fcf, /* those, and %rbx */
    VECTOR_BYTES = 16,
    BLOCK_BYTES = 256, /* a gate begins a block of this size */
    /* No opcode's stubs of one set take more: they hold two copies of its handler at most. */
    OPCODE_BYTES = 2 * MAX_COPY_BYTES + 6 * BLOCK_BYTES,
    SET_BYTES = EVALSNOOP_OPCODES * OPCODE_BYTES,
};

/* These stubs need the thread's data to lie at one offset in every thread. */
#ifdef EVALSNOOP_DYNAMIC_TLS
#define HAS_FIXED_OFFSET false
#else
#define HAS_FIXED_OFFSET true
#endif

struct near_registers near_registers;

static struct written {
    const char *counting, *filtering, *gate;
} written[EVALSNOOP_OPCODES];
static struct dispatch_habits habits;
static bool has_written;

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

void near_put_handler(unsigned opcode)
{
    if (!x86_put_copy(stub_handlers[opcode]))
        x86_put_jump(ALWAYS, stub_handlers[opcode]);
}

void near_borrow_other(void)
{
    if (!near_registers.is_other_free)
        x86_put_push(near_registers.other);
}

void near_restore_other(void)
{
    if (!near_registers.is_other_free)
        x86_put_pop(near_registers.other);
}

/* Counting stubs */

/* Returns a register that has the lower half of the site. */
static unsigned put_site_in_register(void)
{
    if (habits.site_place < REGISTER_COUNT)
        return habits.site_place;
    size_t pushed = near_registers.is_scratch_free ? 0 : sizeof(void *);
    x86_put(X86_LOAD, near_registers.scratch, in_memory(RSP, stub_stack_offset + pushed));
    return near_registers.scratch;
}

/* The scratch register holds the previous opcode. */
static void put_pair_increment(unsigned opcode)
{
    unsigned scratch = near_registers.scratch, other = near_registers.other;
    size_t row = (size_t)opcode * PAIRS_ROW_BYTES;
    if (near_registers.is_other_free) {
        x86_put(WIDE | X86_LOAD, other, in_thread(&evalsnoop_thread.counters));
        x86_put_unary(X86_INCREMENT, in_array(other, scratch, sizeof(uint32_t), row), 0);
    } else {
        x86_put_unary(X86_SHIFT_LEFT, in_register(scratch), 2);
        x86_put(WIDE | X86_ADD, scratch, in_thread(&evalsnoop_thread.counters));
        x86_put_unary(X86_INCREMENT, in_memory(scratch, row), 0);
    }
}

/* As the `counting` and `checking` stubs of stubs_x86_64.S. */
static void put_counting(unsigned opcode)
{
    struct operand previous = in_thread(&evalsnoop_thread.previous_opcode);
    struct operand previous_site = in_thread(&evalsnoop_thread.previous_site);
    uint8_t *repeat = NULL;
    if (!near_registers.is_scratch_free)
        x86_put_push(near_registers.scratch);
    if (opcode_roles[opcode] & ROLE_REPEATS) {
        unsigned site = put_site_in_register();
        x86_put(X86_COMPARE, site, previous_site);
        repeat = x86_put_jump_ahead(IF_EQUAL);
        x86_put(X86_STORE, site, previous_site);
    }
    x86_put(X86_LOAD, near_registers.scratch, previous);
    x86_put_unary((repeat ? 0 : WIDE) | X86_SET, previous, opcode); /* WIDE clears the site too */
    put_pair_increment(opcode);
    if (repeat)
        x86_land(repeat);
    if (!near_registers.is_scratch_free)
        x86_put_pop(near_registers.scratch);
    near_put_handler(opcode);
}

/* Filtering stubs */

/* A bit for each register that a call could change and a handler could need; the vector registers
 * follow the others. */
static uint32_t registers_to_save(void)
{
    return (CALLER_SAVED_REGISTERS & ~habits.free_registers) | ~habits.free_vectors
                                                                   << REGISTER_COUNT;
}

/* Stores or loads those at the bottom of the stack. */
static void put_moves(bool is_load)
{
    size_t offset = 0;
    for (uint32_t left = registers_to_save(); left; left &= left - 1, offset += VECTOR_BYTES) {
        unsigned number = (unsigned)__builtin_ctz(left);
        unsigned instruction = number < REGISTER_COUNT ? WIDE | (is_load ? X86_LOAD : X86_STORE)
                               : is_load               ? X86_LOAD_VECTOR
                                                       : X86_STORE_VECTOR;
        x86_put(instruction, number % REGISTER_COUNT, in_memory(RSP, offset));
    }
}

static void put_frame_event(unsigned opcode)
{
    uint32_t size = habits.stack_misalignment;
    for (uint32_t left = registers_to_save(); left; left &= left - 1)
        size += VECTOR_BYTES;
    x86_put_unary(WIDE | X86_ADD_CONSTANT, in_register(RSP), -size);
    put_moves(false);
    x86_put(WIDE | X86_LOAD, RSI, in_register(habits.site_place));
    x86_put_unary(X86_SET, in_register(RDI), opcode);
    x86_put_address(RAX, (const void *)(uintptr_t)stub_frame_event_of(opcode));
    x86_put_unary(X86_CALL, in_register(RAX), 0);
    put_moves(true);
    x86_put_unary(WIDE | X86_ADD_CONSTANT, in_register(RSP), size);
}

/* As the `filtering` stub of stubs_x86_64.S, for a site in a register. */
static void put_filtering(unsigned opcode)
{
    unsigned site = habits.site_place, scratch = near_registers.scratch;
    unsigned other = near_registers.other;
    x86_put_unary(X86_COMPARE_BYTE, in_thread(&stub_filters), 0);
    uint8_t *unfiltered = x86_put_jump_ahead(IF_EQUAL);
    x86_put(X86_MULTIPLY, scratch, in_register(site));
    x86_put_word(IGNORED_SITE_FACTOR);
    x86_put_unary(X86_SHIFT_RIGHT, in_register(scratch), 32 - IGNORED_SITE_BITS);
    near_borrow_other();
    x86_put_address(other, (const void *)stub_ignored_sites);
    x86_put(WIDE | X86_COMPARE, site, in_array(other, scratch, sizeof(void *), 0));
    near_restore_other();
    x86_put_jump(IF_EQUAL, stub_handlers[opcode]);
    x86_land(unfiltered);
    put_frame_event(opcode);
    near_put_handler(opcode);
}

/* Gates */

/* Moves the cursor to that entrance of the gate, and writes what rings now and then. */
static void put_pacing(uint8_t *gate, unsigned entrance)
{
    x86_cursor = gate + entrance;
    if (layout.is_free_threaded) {
        x86_put_unary(WIDE | X86_COMPARE_CONSTANT, in_thread(&evalsnoop_thread.mail), 0);
        x86_put_jump(IF_NOT_EQUAL, gate + GATE_BELL);
    }
    x86_put_unary(X86_DECREMENT, in_thread(&evalsnoop_thread.gates_to_go), 0);
    x86_put_jump(IF_NEGATIVE, gate + GATE_BELL);
}

static void put_far_entrance(uint8_t *gate, unsigned entrance, unsigned opcode)
{
    x86_cursor = gate + entrance;
    x86_put_far_jump(stub_gates[opcode] + entrance);
}

/* The counting stub must follow. */
static const char *put_gate(unsigned opcode)
{
    x86_align(BLOCK_BYTES);
    uint8_t *gate = x86_cursor;
    x86_put_jump(ALWAYS, stub_handlers[opcode]); /* GATE_IDLE */
    put_far_entrance(gate, GATE_ARMED, opcode);
    put_far_entrance(gate, GATE_BELL, opcode);
    put_pacing(gate, GATE_PACING);
    x86_put_jump(ALWAYS, stub_handlers[opcode]);
    if (written[opcode].filtering) {
        put_pacing(gate, GATE_FILTERING);
        x86_put_jump(ALWAYS, written[opcode].filtering);
    }
    put_pacing(gate, GATE_COUNTING);
    return (const char *)gate;
}

const char *near_put_entrance(unsigned opcode)
{
    x86_align(written[opcode].gate ? BLOCK_BYTES : STUB_ALIGNMENT);
    uint8_t *start = x86_cursor;
    if (!written[opcode].gate)
        return (const char *)start;
    put_far_entrance(start, GATE_BELL, opcode);
    put_pacing(start, GATE_PACING);
    return (const char *)start + GATE_PACING;
}

/* Pages */

static void put_usual_stub(unsigned opcode, bool is_counting)
{
    x86_align(STUB_ALIGNMENT);
    if (is_counting) {
        if (opcode_roles[opcode] & ROLE_GATED)
            written[opcode].gate = put_gate(opcode);
        written[opcode].counting = (const char *)x86_cursor;
        put_counting(opcode);
    } else if (opcode_roles[opcode] & FRAME_ROLES && near_registers.is_scratch_free &&
               habits.site_place < REGISTER_COUNT) {
        written[opcode].filtering = (const char *)x86_cursor;
        put_filtering(opcode);
    }
}

static bool write_pages(void (*put_stub)(unsigned opcode, bool variant))
{
    int saved = errno;
    uint8_t *pages = x86_cursor = near_pages(python._PyEval_EvalFrameDefault, SET_BYTES);
    for (unsigned each = 0; pages && each < 2 * EVALSNOOP_OPCODES; each++)
        if (opcode_names[each % EVALSNOOP_OPCODES].name)
            put_stub(each % EVALSNOOP_OPCODES, each / EVALSNOOP_OPCODES);
    bool is_written = pages && mprotect(pages, SET_BYTES, PROT_READ | PROT_EXEC) == 0;
    if (pages && !is_written)
        munmap(pages, SET_BYTES);
    errno = saved;
    return is_written;
}

bool near_write_set(struct near_set *set)
{
    if (!has_written || !near_registers.is_scratch_free || !habits.site_place ||
        habits.site_place >= REGISTER_COUNT)
        return false;
    if (set->progress == SET_UNWRITTEN)
        set->progress = write_pages(set->put_stub) ? SET_WRITTEN : SET_IMPOSSIBLE;
    return set->progress == SET_WRITTEN;
}

/* The first of these registers that is free, or else the first of them. */
static unsigned choose_register(unsigned among, bool *is_free)
{
    *is_free = among & habits.free_registers;
    return (unsigned)__builtin_ctz(*is_free ? among & habits.free_registers : among);
}

void near_write_stubs(struct dispatch_habits found)
{
    struct near_registers *chosen = &near_registers;
    unsigned usable = SCRATCH_REGISTERS;
    habits = found;
    chosen->site = habits.site_place;
    if (chosen->site && chosen->site < REGISTER_COUNT)
        usable &= ~(1U << chosen->site);
    chosen->scratch = choose_register(usable, &chosen->is_scratch_free);
    chosen->other = choose_register(usable & ~(1U << chosen->scratch), &chosen->is_other_free);
    has_written = HAS_FIXED_OFFSET && write_pages(put_usual_stub);
    if (!has_written)
        memset(written, 0, sizeof written);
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

/* On x86-64 a `switch` is diverted through its jump table, which is recognised by its shape. */
#include "agent/dispatch/switch.h"

#include <sys/mman.h>

#include "agent/dispatch/near.h"
#include "agent/dispatch/stubs.h"
#include "agent/dispatch/table.h"
#include "agent/python.h"

/* The jump table that the compiler made for the `switch`. Its entries are addresses, or in
 * position-independent code 32-bit offsets from its start. */
static struct {
    char *start;
    unsigned width, first, last; /* the last two are opcodes */
    const void *cases[EVALSNOOP_OPCODES];
    struct stub_springboard *springboard; /* within reach of an offset, as the agent is not */
    bool is_diverted;
} switched;

static const void *case_at(const char *start, unsigned number)
{
    const char *entry = start + (size_t)(number - switched.first) * switched.width;
    return switched.width == sizeof(int32_t) ? start + FIELD(const int32_t, entry, 0)
                                             : FIELD(const void *, entry, 0);
}

/* Most cases begin at their opcode's handler, so a few of those are compared first. */
static bool is_switch(const char *start)
{
    bool is_likely = false;
    for (unsigned number = switched.last; number + 4 > switched.last; number--)
        is_likely |= case_at(start, number) == stub_handlers[number];
    if (!is_likely || start == (const char *)table_entry(switched.first))
        return false;
    for (unsigned number = switched.first; number <= switched.last; number++)
        switched.cases[number] = case_at(start, number);
    return table_has_shape(switched.cases, switched.first, switched.last);
}

static bool find_table(void)
{
    switched.width = python.module.bias ? sizeof(int32_t) : sizeof(void *);
    switched.last = table_last_opcode();
    size_t size = (size_t)(switched.last + 1) * switched.width;
    for (const ElfW(Phdr) *segment = python.module.headers + python.module.header_count;
         segment-- > python.module.headers;) {
        char *start = (char *)(python.module.bias + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
            continue;
        for (size_t at = 0; at + size <= segment->p_filesz; at += switched.width)
            for (switched.first = 0; switched.first < 2; switched.first++)
                if (is_switch(switched.start = start + at))
                    return true;
    }
    return false;
}

static bool make_springboard(void)
{
    struct stub_springboard *board = switched.springboard =
        near_pages(switched.start, sizeof *board);
    if (!board)
        return false;
    *board = stub_springboard;
    for (unsigned number = 0; number < EVALSNOOP_OPCODES; number++)
        board->targets[number] = stub_calling[STUB_SWITCH][number];
    return mprotect(board, sizeof *board, PROT_READ | PROT_EXEC) == 0;
}

enum evalsnoop_verdict switch_find(void)
{
    if (!find_table())
        return EVALSNOOP_VERDICT_NO_TABLE;
    return make_springboard() ? EVALSNOOP_VERDICT_NONE : EVALSNOOP_VERDICT_READ_ONLY;
}

bool switch_divert(bool is_diverted)
{
    size_t size = (size_t)(switched.last + 1 - switched.first) * switched.width;
    if (!switched.springboard || is_diverted == switched.is_diverted)
        return true;
    if (!module_unprotect(&python.module, switched.start, size))
        return false;
    for (unsigned number = switched.first; number <= switched.last; number++) {
        const char *target = is_diverted && opcode_names[number].name
                                 ? switched.springboard->jumps[number]
                                 : switched.cases[number];
        size_t offset = (size_t)(number - switched.first) * switched.width;
        if (switched.width == sizeof(int32_t))
            FIELD(int32_t, switched.start, offset) = (int32_t)(target - switched.start);
        else
            FIELD(const void *, switched.start, offset) = target;
    }
    module_protect(&python.module, switched.start, size);
    switched.is_diverted = is_diverted;
    return true;
}

const void *switch_case(unsigned opcode)
{
    return switched.cases[opcode];
}

/* No symbol names the table, so it is recognised by its shape: 256 pointers into the interpreter's
 * code, of which those for the numbers that are no opcode are all the same. The proof then shows
 * that it is the one in use. */
#include "agent/dispatch/table.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/dispatch/near.h"
#include "agent/dispatch/stubs.h"
#include "agent/python.h"
#include "runtime/base/system.h"

static const void **table;

/* The jump table that the compiler made for the `switch`. Its entries are addresses, or in
 * position-independent code 32-bit offsets from its start. */
static struct {
    char *start;
    unsigned width, first, last; /* the last two are opcodes */
    const void *cases[EVALSNOOP_OPCODES];
    struct stub_springboard *springboard; /* within reach of an offset, as the agent is not */
    bool is_diverted;
} switched;

static bool is_opcode(unsigned number)
{
    return opcode_names[number].name != NULL;
}

static bool has_shape(const void *const *targets, unsigned first, unsigned last)
{
    const void *unknown = NULL;
    unsigned opcodes = 0, distinct = 0;
    for (unsigned number = first; number <= last; number++) {
        if (!is_opcode(number) &&
            targets[number] != (unknown = unknown ? unknown : targets[number]))
            return false;
        opcodes += is_opcode(number);
        distinct += is_opcode(number) && number > first && targets[number] != targets[number - 1];
    }
    for (unsigned number = first; number <= last; number++)
        if (!module_has_code_at(&python.module, targets[number]) ||
            (is_opcode(number) && number && targets[number] == unknown))
            return false;
    return distinct > opcodes / 2;
}

/* Any table holds one of the words that this looks at first. */
static const void **search_dispatch(const void **words, size_t count)
{
    for (size_t at = EVALSNOOP_OPCODES - 1; at < count; at += EVALSNOOP_OPCODES) {
        size_t first = at + 1 - EVALSNOOP_OPCODES;
        if (module_has_code_at(&python.module, words[at]))
            for (; first <= at && first + EVALSNOOP_OPCODES <= count; first++)
                if (has_shape(words + first, 0, EVALSNOOP_OPCODES - 1))
                    return words + first;
    }
    return NULL;
}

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
    if (!is_likely || start == (const char *)(table + switched.first))
        return false;
    for (unsigned number = switched.first; number <= switched.last; number++)
        switched.cases[number] = case_at(start, number);
    return has_shape(switched.cases, switched.first, switched.last);
}

static bool find_switch(void)
{
    switched.width = python.module.bias ? sizeof(int32_t) : sizeof(void *);
    for (switched.last = EVALSNOOP_OPCODES - 1; !is_opcode(switched.last);)
        switched.last--;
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

/* In position-independent code the table needs relocating, so it lies in a writable segment. Only a
 * file at a fixed address can have it among its constants, which come after the code. */
enum evalsnoop_verdict table_find_dispatch(void)
{
    for (const ElfW(Phdr) *segment = python.module.headers + python.module.header_count;
         !table && segment-- > python.module.headers;) {
        uintptr_t start = python.module.bias + segment->p_vaddr, skipped = -start % sizeof *table;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W || !python.module.bias))
            table = search_dispatch((const void **)(start + skipped),
                                    (segment->p_filesz - skipped) / sizeof *table);
    }
    if (!table)
        return EVALSNOOP_VERDICT_NO_TABLE;
    memcpy(stub_handlers, table, sizeof stub_handlers);
    if (layout.minor >= 11)
        return EVALSNOOP_VERDICT_NONE;
    if (!find_switch())
        return EVALSNOOP_VERDICT_NO_TABLE;
    return make_springboard() ? EVALSNOOP_VERDICT_NONE : EVALSNOOP_VERDICT_READ_ONLY;
}

const void *const *table_entry(unsigned opcode)
{
    return &table[opcode];
}

bool table_equals(const void *const entries[EVALSNOOP_OPCODES])
{
    return memcmp(table, entries, sizeof stub_handlers) == 0;
}

bool table_swap(const void *const entries[EVALSNOOP_OPCODES])
{
    if (table_equals(entries))
        return true;
    if (!module_unprotect(&python.module, table, sizeof stub_handlers))
        return false;
    for (unsigned number = 0; number < EVALSNOOP_OPCODES; number++)
        if (table[number] != entries[number])
            STORE(table[number], entries[number]);
    module_protect(&python.module, table, sizeof stub_handlers);
    return true;
}

/* These versions have one GIL, which the caller holds. */
bool table_divert_switch(bool is_diverted)
{
    size_t size = (size_t)(switched.last + 1 - switched.first) * switched.width;
    if (!switched.springboard || is_diverted == switched.is_diverted)
        return true;
    if (!module_unprotect(&python.module, switched.start, size))
        return false;
    for (unsigned number = switched.first; number <= switched.last; number++) {
        const char *target = is_diverted && is_opcode(number) ? switched.springboard->jumps[number]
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

const void *table_case(unsigned opcode)
{
    return switched.cases[opcode];
}

/* No symbol names the table, so it is recognised by its shape: 256 pointers into the interpreter's
 * code, of which those for the numbers that are no opcode are all the same. The proof then shows
 * that it is the one in use. */
#include "agent/dispatch/table.h"

#include <string.h>

#include "agent/dispatch/stubs.h"
#include "agent/dispatch/switch.h"
#include "agent/python.h"
#include "runtime/base/system.h"

static const void **table;

static bool is_opcode(unsigned number)
{
    return opcode_names[number].name != NULL;
}

unsigned table_last_opcode(void)
{
    unsigned number = EVALSNOOP_OPCODES - 1;
    while (!is_opcode(number))
        number--;
    return number;
}

bool table_has_shape(const void *const *targets, unsigned first, unsigned last)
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
                if (table_has_shape(words + first, 0, EVALSNOOP_OPCODES - 1))
                    return words + first;
    }
    return NULL;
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
    return layout.minor < 11 ? switch_find() : EVALSNOOP_VERDICT_NONE;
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

#include "sites.h"

#include <stdio.h>
#include <string.h>

#include "line_table.h"
#include "places.h"

static void decode(const void *code, struct evalsnoop_unit *units, size_t count)
{
    struct line_range range = line_ranges_of(code);
    while (line_range_advance(&range))
        for (size_t at = range.start / UNIT_BYTES; at < range.end / UNIT_BYTES && at < count; at++)
            units[at].line = range.line;
    uint32_t high = 0;
    for (size_t at = 0; at < count;) {
        unsigned opcode = places_opcode_at(code, at);
        units[at].argument = high | bytecode_of(code)[at * UNIT_BYTES + 1];
        high = opcode_roles[opcode] & ROLE_EXTENDS ? units[at].argument << 8 : 0;
        at += 1 + opcode_caches[opcode];
    }
}

/* The name that an instruction loads or stores, or NULL. Some opcodes keep flags in the low bits of
 * its index. In every version, a code's names come just after its constants. */
static const struct object *name_used_by(const void *code, const char *family, uint32_t argument)
{
    static const struct {
        const char *family;
        uint8_t flags, since_minor;
    } users[] = {
        {"LOAD_ATTR", 1, 12},  {"LOAD_GLOBAL", 1, 11}, {"LOAD_SUPER_ATTR", 2, 12},
        {"LOAD_METHOD", 0, 0}, {"LOAD_NAME", 0, 0},    {"STORE_ATTR", 0, 0},
        {"STORE_NAME", 0, 0},  {"STORE_GLOBAL", 0, 0}, {"DELETE_ATTR", 0, 0},
    };
    const struct object *names = object_at(code, layout.code_constants + sizeof(void *));
    for (size_t i = 0; i < sizeof users / sizeof *users; i++) {
        uint32_t index = argument >> (layout.minor >= users[i].since_minor ? users[i].flags : 0);
        if (strcmp(family, users[i].family) == 0 && index < length_of(names))
            return tuple_item(names, index);
    }
    return NULL;
}

static void describe_argument(const void *code, uint8_t opcode, uint32_t argument,
                              struct evalsnoop_label *words)
{
    char number[16];
    const struct object *name = name_used_by(code, opcode_names[opcode].family, argument);
    if (!name)
        snprintf(number, sizeof number, "%u", argument);
    evalsnoop_label_add(words, name ? text_of(name) : evalsnoop_string(number));
}

/* While each instruction must be seen, 3.11 runs these two in place of their specialised forms. */
static bool stands_in(unsigned opcode, uint64_t features)
{
    const char *name = opcode_names[opcode].name;
    return layout.minor == 11 && features & EVALSNOOP_STEPPING_FEATURES &&
           (strcmp(name, "COMPARE_OP") == 0 || strcmp(name, "PRECALL") == 0);
}

void sites_count_new(const struct evalsnoop_dispatched *dispatched, const void *frame,
                     const uint8_t *site, uint64_t features)
{
    unsigned opcode = dispatched->opcode;
    struct evalsnoop_instruction instruction = {
        .decode = decode,
        .describe_argument = describe_argument,
        .is_general = opcode_roles[opcode] & ROLE_GENERAL && !stands_in(opcode, features),
    };
    if (!is_bookkeeping(frame)) {
        instruction.code = code_in(frame);
        instruction.unit = (size_t)(site - bytecode_in(frame)) / UNIT_BYTES;
        instruction.units = bytecode_size(instruction.code) / UNIT_BYTES;
    }
    evalsnoop_count_new_site(dispatched, &instruction);
}

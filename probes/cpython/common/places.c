#include "places.h"

#include "line_table.h"
#include "opcodes.h"

/* The bytecode that places are being filled for. */
struct listing {
    const void *code;
    size_t length; /* in units */
    struct evalsnoop_place *places;
};

size_t places_count(const void *code)
{
    return bytecode_size(code) / UNIT_BYTES + (layout.minor < 11);
}

/* Before 3.11, any instruction may start its line. 3.9 does not ask where it came from, but only
 * whether it begins a range. So there the unit before a range is made to continue no line. */
static void note_lines(struct listing listing)
{
    struct line_range range = line_ranges_of(listing.code);
    while (line_range_advance(&range)) {
        size_t at = range.start / UNIT_BYTES;
        if (layout.minor == 9 && at && at <= listing.length)
            listing.places[at - 1].continues = 0;
        for (; at < range.end / UNIT_BYTES && at < listing.length; at++)
            listing.places[at] =
                (struct evalsnoop_place){layout.minor < 11 ? range.line : 0, range.line};
    }
}

unsigned places_opcode_at(const void *code, size_t index)
{
    unsigned opcode = bytecode_of(code)[index * UNIT_BYTES];
    if (opcode_roles[opcode] & ROLE_WRAPS)
        opcode = cpython.hidden_opcode(code, index);
    return opcode_families[opcode];
}

static void start_line_at(struct listing listing, size_t index, uint32_t unless)
{
    if (index < listing.length && !(opcode_roles[places_opcode_at(listing.code, index)] & unless))
        listing.places[index].starts = listing.places[index].continues;
}

static void start_lines_at_changes_and_targets(struct listing listing)
{
    uint32_t line = 0, argument = 0;
    for (size_t at = first_traceable(listing.code), next; at < listing.length; at = next) {
        unsigned opcode = places_opcode_at(listing.code, at);
        uint32_t roles = opcode_roles[opcode];
        next = at + 1 + opcode_caches[opcode];
        if (!(roles & ROLE_STARTS_NO_LINE) && listing.places[at].continues != line)
            line = listing.places[at].starts = listing.places[at].continues;
        argument |= bytecode_of(listing.code)[at * UNIT_BYTES + 1];
        if (roles & ROLE_JUMPS_BACK)
            start_line_at(listing, next - argument, ROLE_ENDS_LOOP);
        else if (roles & ROLE_JUMPS_AHEAD)
            start_line_at(listing, next + argument + !!(roles & ROLE_SKIPS_TARGET), ROLE_ENDS_LOOP);
        argument = roles & ROLE_EXTENDS ? argument << 8 : 0;
    }
}

/* An exception handler can be reached from any line, so it starts its own. The exception table has
 * four numbers for each handler, in six bits to a byte, high bits first. */
static void start_lines_at_handlers(struct listing listing)
{
    enum {
        HANDLER_FIELD = 2,
        FIELDS = 4
    };
    const struct object *table = object_at(listing.code, layout.code_handlers);
    unsigned value = 0, field = 0;
    for (size_t i = 0; i < length_of(table); i++) {
        value = value << 6 | (data_of(table)[i] & 63);
        if (data_of(table)[i] & 64)
            continue;
        if (field++ % FIELDS == HANDLER_FIELD)
            start_line_at(listing, value, ROLE_STARTS_NO_LINE);
        value = 0;
    }
}

/* In 3.12 a frame that has called another is left at the last unit of the call's cache, which
 * belongs to no line. */
static void end_lines(struct listing listing)
{
    for (size_t at = 0, next; at < listing.length; at = next) {
        unsigned opcode = places_opcode_at(listing.code, at);
        next = at + 1 + opcode_caches[opcode];
        if (at <= first_traceable(listing.code) || opcode_roles[opcode] & ROLE_ENDS_LINE)
            listing.places[at].continues = 0;
        if (layout.minor == 12 && next > at + 1 && next <= listing.length)
            listing.places[next - 1].continues = 0;
    }
}

void places_fill(const void *code, struct evalsnoop_place *places)
{
    struct listing listing = {code, bytecode_size(code) / UNIT_BYTES, places};
    note_lines(listing);
    if (layout.minor < 11)
        return;
    start_lines_at_changes_and_targets(listing);
    start_lines_at_handlers(listing);
    end_lines(listing);
}

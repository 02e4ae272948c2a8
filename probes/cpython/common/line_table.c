#include "line_table.h"

struct line_range line_ranges_of(const void *code)
{
    const struct object *table = object_at(code, layout.code_lines);
    return (struct line_range){.next = data_of(table),
                               .last = data_of(table) + length_of(table),
                               .running_line = FIELD(int, code, layout.code_first_line)};
}

/* In 3.9, each pair of bytes moves on in the bytecode and then changes the line. Every change
 * begins a range, even if the next one undoes it. */
static bool read_steps(struct line_range *range, int64_t *line)
{
    if (range->end == SIZE_MAX)
        return false;
    *line = range->running_line;
    for (; range->last - range->next >= 2; range->next += 2) {
        range->end += range->next[0];
        if (range->next[1]) {
            range->running_line += (int8_t)range->next[1];
            range->next += 2;
            return true;
        }
    }
    range->end = SIZE_MAX;
    return true;
}

/* In 3.10, each pair is the length of a range and its change of line. */
static bool read_pair(struct line_range *range, int64_t *line)
{
    if (range->last - range->next < 2)
        return false;
    range->end += range->next[0];
    if ((int8_t)range->next[1] != INT8_MIN)
        *line = range->running_line += (int8_t)range->next[1];
    range->next += 2;
    return true;
}

/* Six bits to a byte, low ones first; the lowest bit of all is the sign. */
static int64_t signed_varint(const uint8_t *at, const uint8_t *last)
{
    int64_t value = 0;
    for (unsigned shift = 0; at < last && shift < 36; shift += 6) {
        value |= (int64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11, only an entry's first byte has the top bit set, above a kind and a length. */
static inline bool read_location(struct line_range *range, int64_t *line)
{
    enum {
        SAME_LINE = 10, /* the next two kinds advance by one line and by two */
        NO_COLUMNS = 13,
        NO_LINE = 15,
    };
    if (range->next == range->last)
        return false;
    unsigned kind = *range->next >> 3 & 15;
    range->end += (size_t)UNIT_BYTES * ((*range->next++ & 7) + 1);
    if (kind > SAME_LINE && kind != NO_LINE)
        range->running_line +=
            kind < NO_COLUMNS ? kind - SAME_LINE : signed_varint(range->next, range->last);
    *line = kind == NO_LINE ? 0 : range->running_line;
    while (range->next < range->last && !(*range->next & 0x80))
        range->next++;
    return true;
}

static inline bool advance(struct line_range *range)
{
    int64_t line = 0;
    range->start = range->end;
    bool is_read = layout.minor >= 11   ? read_location(range, &line)
                   : layout.minor == 10 ? read_pair(range, &line)
                                        : read_steps(range, &line);
    range->line = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
    return is_read;
}

bool line_range_advance(struct line_range *range)
{
    return advance(range);
}

uint32_t line_at_offset(const void *code, ptrdiff_t offset)
{
    struct line_range range = line_ranges_of(code);
    if (offset < 0)
        return range.running_line > 0 ? (uint32_t)range.running_line : 0;
    while (advance(&range) && range.end <= (size_t)offset)
        continue;
    return range.line;
}

uint32_t line_of_frame(const void *frame)
{
    return line_at_offset(code_in(frame), offset_in(frame));
}

uintptr_t position_of_frame(const void *frame)
{
    return (uintptr_t)(bytecode_of(code_in(frame)) + offset_in(frame));
}

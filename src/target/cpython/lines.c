#include "target/cpython/lines.h"

typedef struct {
    const guint8 *at, *end;
    gint64 line;
    gint64 position;
} Cursor;

/* Up to 3.9, each pair of bytes advances the position and the line. */
static gint64 line_in_steps(Cursor c)
{
    for (; c.end - c.at >= 2 && (c.position -= c.at[0]) >= 0; c.at += 2)
        c.line += (gint8)c.at[1];
    return c.line;
}

/* In 3.10, each pair is the length of a range and its change of line; -128 means no line. */
static gint64 line_in_ranges(Cursor c)
{
    for (; c.end - c.at >= 2; c.at += 2) {
        gboolean has_line = (gint8)c.at[1] != -128;
        c.line += has_line ? (gint8)c.at[1] : 0;
        if ((c.position -= c.at[0]) < 0)
            return has_line ? c.line : 0;
    }
    return 0;
}

/* Six bits to a byte, low ones first; the lowest bit of all is the sign. */
static gint64 signed_varint(const guint8 *at, const guint8 *end)
{
    gint64 value = 0;
    for (guint shift = 0; at < end && shift < 36; shift += 6) {
        value |= (gint64)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on. Only an entry's first byte has the top bit set, above a kind and a length. */
static gint64 line_in_locations(Cursor c)
{
    enum {
        SAME_LINE = 10, /* the next two kinds advance by one line and by two */
        NO_COLUMNS = 13,
        LONG_FORM = 14,
        NO_LINE = 15,
    };
    for (; c.at < c.end; c.at++) {
        if (!(*c.at & 0x80))
            continue;
        guint kind = *c.at >> 3 & 15;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            c.line += signed_varint(c.at + 1, c.end);
        else if (kind > SAME_LINE && kind < NO_COLUMNS)
            c.line += kind - SAME_LINE;
        if ((c.position -= 2 * ((*c.at & 7) + 1)) < 0)
            return kind == NO_LINE ? 0 : c.line;
    }
    return 0;
}

guint32 es_line_at(enum es_line_format format, const guint8 *table, gsize size, guint32 first_line,
                   gint32 position)
{
    if (position < 0)
        return first_line;
    Cursor cursor = {table, table + size, first_line, position};
    gint64 line = format == ES_LINES_STEPS    ? line_in_steps(cursor)
                  : format == ES_LINES_RANGES ? line_in_ranges(cursor)
                                              : line_in_locations(cursor);
    return line > 0 && line <= G_MAXINT32 ? line : 0;
}

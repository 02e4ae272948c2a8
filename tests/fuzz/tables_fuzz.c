/* What the sampler copies out of a code object: its names, and its table of lines. The probes
 * have a reader of their own for that table, and the two must agree. */
#include "base/text.h"
#include "fuzz.h"
#include "target/cpython/lines.h"
#include "target/cpython/walker.h"

/* This comes last, since the others have parameters with the name of its global. */
#include "probes/cpython/common/line_table.h"

void make_seeds(void)
{
    ADD_SEED("\1\4\2\1\6\1\4\377\2\200");
    ADD_SEED("\12\6\x80\0\xd8\4\x08\xe9\x42\1\xf0\3\1\2\3\xf8");
    ADD_SEED("\0\0n\0a\0\x80\xdc\0\xd8\0\0\x11\0");
}

typedef struct {
    const void *table;
    int first_line;
} Code;

typedef struct {
    guint64 references, type, size;
    guint8 data[];
} Bytes;

struct layout layout = {.object_type = offsetof(Bytes, type),
                        .bytes_data = offsetof(Bytes, data),
                        .code_lines = offsetof(Code, table),
                        .code_first_line = offsetof(Code, first_line)};

static guint32 line_in_probes(enum es_line_format format, Input table, int first_line,
                              gint32 position)
{
    g_autofree Bytes *bytes = g_malloc(sizeof *bytes + table.size);
    bytes->size = table.size;
    take_bytes(&table, bytes->data, table.size);
    layout.minor = format == ES_LINES_STEPS ? 9 : format == ES_LINES_RANGES ? 10 : 11;
    return line_at_offset(&(Code){bytes, first_line}, position);
}

void fuzz(Input *input)
{
    guint32 first_line = take_number(input);
    gint32 position = (gint32)take_number(input);
    for (guint format = 0; format <= ES_LINES_LOCATIONS; format++) {
        guint32 line = es_line_at(format, input->at, input->size, first_line, position);
        g_assert_true(line <= G_MAXINT32 || line == first_line);
        guint32 other = line_in_probes(format, *input, (int)first_line, position);
        /* Each makes its own sense of a table that does not begin with an entry. */
        if (first_line <= G_MAXINT32 &&
            (format != ES_LINES_LOCATIONS || (input->size && *input->at & 0x80)))
            g_assert_cmpuint(line, ==, other);
    }
    for (guint width = 1; width <= 4; width *= 2) {
        const char *name = es_text_decode(input->at, input->size, width);
        g_assert_true(g_utf8_validate(name, -1, NULL));
        g_autofree char *shown = es_text_printable(name);
        for (const char *at = shown; *at; at = g_utf8_next_char(at))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    }
}

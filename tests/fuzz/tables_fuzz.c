/* What the sampler copies out of a code object: its names, and its table of lines. */
#include "base/text.h"
#include "fuzz.h"
#include "target/cpython/lines.h"
#include "target/cpython/walker.h"

void make_seeds(void)
{
    ADD_SEED("\1\4\2\1\6\1\4\377\2\200");
    ADD_SEED("\12\6\x80\0\xd8\4\x08\xe9\x42\1\xf0\3\1\2\3\xf8");
    ADD_SEED("\0\0n\0a\0\x80\xdc\0\xd8\0\0\x11\0");
}

void fuzz(Input *input)
{
    guint32 first_line = take_number(input);
    gint32 position = (gint32)take_number(input);
    for (guint format = 0; format <= ES_LINES_LOCATIONS; format++) {
        guint32 line = es_line_at(format, input->at, input->size, first_line, position);
        g_assert_true(line <= G_MAXINT32 || line == first_line);
    }
    for (guint width = 1; width <= 4; width *= 2) {
        const char *name = es_text_decode(input->at, input->size, width);
        g_assert_true(g_utf8_validate(name, -1, NULL));
        g_autofree char *shown = es_text_printable(name);
        for (const char *at = shown; *at; at = g_utf8_next_char(at))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    }
}

#include "base/text.h"

#include <string.h>

#include "base/units.h"

char *es_text_valid(const char *bytes, gsize size)
{
    GString *text = g_string_sized_new(size);
    const char *end = bytes + size;
    while (bytes < end) {
        const char *stop;
        g_utf8_validate_len(bytes, end - bytes, &stop);
        g_string_append_len(text, bytes, stop - bytes);
        if (stop < end)
            g_string_append_printf(text, "\\x%02x", (guchar)*stop++);
        bytes = stop;
    }
    return g_string_free(text, FALSE);
}

static gboolean acts_on_terminal(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *es_text_printable(const char *text)
{
    g_autofree char *valid = es_text_valid(text, strlen(text));
    GString *shown = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '\n')
            g_string_append(shown, "\\n");
        else if (acts_on_terminal(c))
            g_string_append_printf(shown, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        else
            g_string_append_unichar(shown, c);
    }
    return g_string_free(shown, FALSE);
}

static guint width_at(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

guint es_text_width(const char *text)
{
    guint width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        width += width_at(at);
    return width;
}

char *es_text_fitted(const char *text, guint width)
{
    guint rest = es_text_width(text), used = 1;
    if (rest <= width)
        return g_strdup(text);
    const char *head_end = text;
    for (; used + width_at(head_end) <= (width + 1) / 2; head_end = g_utf8_next_char(head_end))
        used += width_at(head_end);
    const char *tail = text;
    for (; *tail && used + rest > width; tail = g_utf8_next_char(tail))
        rest -= width_at(tail);
    return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}

char *es_text_for_count(const char *wording, guint64 count)
{
    GString *text = g_string_new(NULL);
    for (const char *open; (open = strchr(wording, '{')); wording = strchr(open, '}') + 1) {
        g_string_append_len(text, wording, open - wording);
        const char *first = open + 1, *bar = first + strcspn(first, "|}");
        const char *plural = *bar == '|' ? bar + 1 : first;
        if (count != 1)
            g_string_append_len(text, plural, (gssize)strcspn(plural, "}"));
        else if (*bar == '|')
            g_string_append_len(text, first, bar - first);
    }
    return g_string_free(g_string_append(text, wording), FALSE);
}

char *es_text_counted(guint64 count, const char *wording)
{
    g_autofree char *words = es_text_for_count(wording, count);
    return g_strconcat(es_show_count(count).text, " ", words, NULL);
}

static gsize edit_distance(const char *a, const char *b)
{
    gsize length = strlen(b);
    g_autofree gsize *row = g_new(gsize, length + 1);
    for (gsize j = 0; j <= length; j++)
        row[j] = j;
    for (gsize i = 0; a[i]; i++) {
        gsize diagonal = row[0]++;
        for (gsize j = 1; j <= length; j++) {
            gsize replace = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *es_text_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    gsize best = 3;
    for (; *candidates; candidates++) {
        gboolean abbreviates = strlen(word) > 1 && g_str_has_prefix(*candidates, word);
        gsize distance = abbreviates ? 1 : edit_distance(word, *candidates);
        if (distance < best) {
            best = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}

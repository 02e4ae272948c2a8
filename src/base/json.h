/* Appending JSON to a GString piece by piece, for output too large to build as Jansson values.
 * Jansson still encodes every string. The rest is inline because a stream of events calls it ten
 * million times a second, which is too often for printf() or GLib's own appending. */
#pragma once

#include <glib.h>
#include <string.h>

static inline GString *es_put_bytes(GString *text, const char *bytes, gsize size)
{
    if (G_UNLIKELY(text->len + size >= text->allocated_len))
        return g_string_append_len(text, bytes, size);
    memcpy(text->str + text->len, bytes, size);
    text->str[text->len += size] = '\0';
    return text;
}

#define es_put(text, literal) es_put_bytes(text, "" literal, sizeof(literal) - 1)

static inline GString *es_put_word(GString *text, const char *word)
{
    return es_put_bytes(text, word, strlen(word));
}

/* `number` with its last `decimals` digits after a point, padded on the left to `width`. */
static inline void es_put_fixed(GString *text, guint64 number, guint decimals, guint width)
{
    char digits[48], *end = digits + sizeof digits, *at = end;
    for (guint i = 0; i < decimals; i++, number /= 10)
        *--at = (char)('0' + number % 10);
    if (decimals)
        *--at = '.';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    while (end - at < width)
        *--at = ' ';
    es_put_bytes(text, at, end - at);
}

static inline void es_put_number(GString *text, guint64 number)
{
    es_put_fixed(text, number, 0, 0);
}

/* Stops at 2^63 - 1, the largest integer that Jansson can read back. */
static inline void es_put_clamped(GString *text, guint64 number)
{
    es_put_number(text, MIN(number, (guint64)G_MAXINT64));
}

/* A JSON string in pure ASCII, which is safe for a terminal. Invalid UTF-8 becomes "?". */
void es_put_string(GString *text, const char *string);

/* A JSON string that keeps UTF-8 as it is. Invalid bytes are escaped by es_text_valid(). */
void es_put_utf8(GString *text, const char *string);

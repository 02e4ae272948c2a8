/* Durations, sizes and counts, as people write and read them. */
#pragma once

#include <glib.h>

#define ES_MILLISECOND G_GUINT64_CONSTANT(1000000)
#define ES_SECOND G_GUINT64_CONSTANT(1000000000)

/* Short text returned by value: use `es_show_count(n).text` within one expression. */
typedef struct {
    char text[32];
} EsShown;

/* "10" (seconds), "1.5s", "500ms", "20us", "100ns", "2m" or "1h", to nanoseconds. */
gboolean es_parse_duration(const char *text, guint64 *ns);

/* "4096", "512K", "512KiB", "1M" or "2G", to bytes. */
gboolean es_parse_size(const char *text, guint64 *bytes);

EsShown es_show_count(guint64 count);               /* 1,234,567 */
EsShown es_show_duration(guint64 ns);               /* 1.23 ms */
EsShown es_show_bytes(guint64 bytes);               /* 1.23 MiB */
EsShown es_show_share(guint64 part, guint64 whole); /* 12.3% */

/* CLOCK_MONOTONIC. A time namespace shifts it; target/process/clock.h corrects for that. */
guint64 es_now_ns(void);

static inline guint64 es_elapsed(guint64 from, guint64 to)
{
    return to > from ? to - from : 0;
}

#include "target/process/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "target/process/proc.h"

#define ROOT_NAMESPACE "time:[4026531834]" /* the kernel fixes its number; it has no offsets */

enum {
    MAX_ANCESTORS = 64,
};

static char *namespace_of(guint pid, const char *kind)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/ns/%s", pid, kind);
    return g_file_read_link(path, NULL);
}

/* The file begins with "monotonic SECONDS NANOSECONDS". */
static gint64 read_offset(guint pid, gint64 otherwise)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/timens_offsets", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !g_str_has_prefix(text, "monotonic"))
        return otherwise;
    char *rest;
    gint64 seconds = strtoll(text + strlen("monotonic"), &rest, 10);
    return seconds * (gint64)ES_SECOND + strtoll(rest, NULL, 10);
}

/* /proc shows the offsets that a process's children will get. Those are not its own if it has made
 * a namespace for them, and then its own are those that an ancestor gave it. */
gint64 es_clock_offset_ns(guint pid, gint64 otherwise)
{
    g_autofree char *own = namespace_of(pid, "time");
    if (g_strcmp0(own, ROOT_NAMESPACE) == 0)
        return 0;
    EsProcStat stat;
    for (guint i = 0; own && i < MAX_ANCESTORS && es_proc_stat(pid, &stat);
         i++, pid = stat.parent) {
        g_autofree char *given = namespace_of(pid, "time_for_children");
        if (g_strcmp0(given, own) == 0)
            return read_offset(pid, otherwise);
    }
    return otherwise;
}

gint64 es_own_clock_offset_ns(void)
{
    static gint64 offset = G_MININT64; /* until it has been read */
    if (offset == G_MININT64)
        offset = es_clock_offset_ns(getpid(), 0);
    return offset;
}

guint64 es_kernel_now_ns(void)
{
    return es_now_ns() - es_own_clock_offset_ns();
}

#include "base/units.h"

#include <string.h>
#include <time.h>

typedef struct {
    const char *suffix;
    double scale;
} Unit;

static const Unit duration_units[] = {
    {"", 1e9}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {NULL},
};

static const Unit size_units[] = {
    {"", 1},        {"B", 1},        {"K", 0x1p10}, {"KB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
    {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 0x1p30}, {"GiB", 0x1p30}, {NULL},
};

static gboolean parse_quantity(const char *text, const Unit *units, guint64 *result)
{
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    char *end;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return FALSE;
    for (; units->suffix; units++) {
        double scaled = number * units->scale + 0.5;
        if (g_ascii_strcasecmp(text + strlen(digits), units->suffix) == 0 && scaled < 0x1p62) {
            *result = (guint64)scaled;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean es_parse_duration(const char *text, guint64 *ns)
{
    return parse_quantity(text, duration_units, ns);
}

gboolean es_parse_size(const char *text, guint64 *bytes)
{
    return parse_quantity(text, size_units, bytes);
}

EsShown es_show_count(guint64 count)
{
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT, count);
    EsShown shown = {{0}};
    char *at = shown.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return shown;
}

/* Three significant digits, in the largest of the NULL-terminated `units` that keeps them. */
static EsShown show_scaled(guint64 amount, double step, const char *const *units)
{
    double value = (double)amount;
    guint unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    EsShown shown;
    g_snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, units[unit]);
    return shown;
}

EsShown es_show_duration(guint64 ns)
{
    return show_scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

EsShown es_show_bytes(guint64 bytes)
{
    return show_scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

EsShown es_show_share(guint64 part, guint64 whole)
{
    EsShown shown;
    g_snprintf(shown.text, sizeof shown.text, "%.1f%%",
               whole ? 100.0 * (double)part / (double)whole : 0.0);
    return shown;
}

guint64 es_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (guint64)now.tv_sec * ES_SECOND + (guint64)now.tv_nsec;
}

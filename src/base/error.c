#include "base/error.h"

#include <stdio.h>

#include "base/text.h"

#define HINT_MARK "\nhint: "

static char *format_printable(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

static char *format_printable(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    return es_text_printable(raw);
}

void es_set_error(GError **error, EsErrorCode code, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_printable(format, arguments);
    va_end(arguments);
    g_autofree char *remedy = es_text_printable(hint ? hint : "");
    g_set_error(error, ES_ERROR, (int)code, "%s%s%s", message, hint ? HINT_MARK : "", remedy);
}

void es_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_printable(format, arguments);
    va_end(arguments);
    fprintf(stderr, "evalsnoop: %s\n", message);
}

void es_say_error(const char *prefix, const GError *error)
{
    if (!g_error_matches(error, ES_ERROR, ES_ERROR_NO_READER))
        fprintf(stderr, "evalsnoop: %s%s\n", prefix, error->message);
}

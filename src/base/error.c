#include "base/error.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define HINT_MARK "\nhint: "

static char *sudo_command;

void es_set_error(GError **error, EsErrorCode code, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments), *message = es_text_printable(raw);
    va_end(arguments);
    g_set_error_literal(error, ES_ERROR, (int)code, message);
    es_add_hint(error, hint);
}

gboolean es_add_hint(GError **error, const char *hint)
{
    if (hint && error && *error && !strstr((*error)->message, HINT_MARK)) {
        g_autofree char *message = (*error)->message, *remedy = es_text_printable(hint);
        (*error)->message = g_strconcat(message, HINT_MARK, remedy, NULL);
    }
    return FALSE;
}

void es_set_sudo_command(char *command)
{
    g_free(sudo_command);
    sudo_command = command;
}

char *es_error_text(const GError *error)
{
    if (sudo_command && strstr(error->message, HINT_MARK ES_SUDO_HINT))
        return g_strconcat(error->message, "\n  ", sudo_command, NULL);
    return g_strdup(error->message);
}

void es_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments), *message = es_text_printable(raw);
    va_end(arguments);
    fprintf(stderr, "evalsnoop: %s\n", message);
}

void es_say_error(const char *prefix, const GError *error)
{
    g_autofree char *text = es_error_text(error);
    if (!g_error_matches(error, ES_ERROR, ES_ERROR_NO_READER))
        fprintf(stderr, "evalsnoop: %s%s\n", prefix, text);
}

#include "recording/span.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"

void es_span_set_error(const EsSpan *span, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gsize line = 1, column = 1;
    for (const char *at = span->origin; at < span->start; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    es_set_error(error, ES_ERROR_FAILED,
                 "the file is damaged or was edited; copy or record it again",
                 "line %zu, column %zu: %s", line, column, problem);
}

gboolean es_span_is_blank(EsSpan *span)
{
    while (span->start < span->end && g_ascii_isspace(*span->start))
        span->start++;
    return span->start == span->end;
}

/* Just past the string, array or object at `at`, or NULL if it is not closed. */
static const char *past_closing(const char *at, const char *end)
{
    gsize depth = 0;
    for (; at < end; at++) {
        if (*at == '"') {
            for (at++; at < end && *at != '"'; at++)
                at += *at == '\\' && at + 1 < end;
            if (at == end)
                return NULL;
        } else if (*at == '[' || *at == '{') {
            depth++;
        } else if (*at == ']' || *at == '}') {
            depth--;
        }
        if (!depth)
            return at + 1;
    }
    return NULL;
}

gboolean es_span_take(EsSpan *rest, EsSpan *value, GError **error)
{
    gboolean blank = es_span_is_blank(rest);
    const char *end = rest->start;
    if (!blank && (*end == '"' || *end == '[' || *end == '{'))
        end = past_closing(end, rest->end);
    else
        while (end < rest->end && (g_ascii_isalnum(*end) || (*end && strchr("+-.", *end))))
            end++;
    if (!end)
        return es_fail(error,
                       "copy or record it again; if it holds intervals, `sed '$d'` drops the last",
                       "it is cut short");
    if (end == rest->start)
        return es_span_fail(rest, error, "a value is missing");
    *value = (EsSpan){rest->origin, rest->start, end};
    rest->start = end;
    return TRUE;
}

json_t *es_span_parse(const EsSpan *value, GError **error)
{
    gsize size = value->end - value->start;
    if (size > ES_MAX_VALUE_BYTES) {
        es_span_set_error(value, error, "one value is larger than the limit of %s",
                          es_show_bytes(ES_MAX_VALUE_BYTES).text);
        return NULL;
    }
    json_error_t problem;
    json_t *json =
        json_loadb(value->start, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        es_span_set_error(value, error, "%s", problem.text);
    return json;
}

static gboolean take_mark(EsSpan *rest, char mark, GError **error)
{
    if (es_span_is_blank(rest) || *rest->start != mark)
        return es_span_fail(rest, error, "'%c' is missing", mark);
    rest->start++;
    return TRUE;
}

static json_t *take_key(EsSpan *rest, GError **error)
{
    EsSpan key;
    if (!es_span_take(rest, &key, error))
        return NULL;
    if (*key.start != '"') {
        es_span_set_error(&key, error, "a key must be in double quotes");
        return NULL;
    }
    return take_mark(rest, ':', error) ? es_span_parse(&key, error) : NULL;
}

gboolean es_span_each(const EsSpan *container, EsSpanVisitor visit, void *context, GError **error)
{
    gboolean keyed = *container->start == '{';
    if (container->end[-1] != (keyed ? '}' : ']'))
        return es_span_fail(container, error, "the brackets do not match");
    EsSpan rest = {container->origin, container->start + 1, container->end - 1};
    for (gboolean first = TRUE; !es_span_is_blank(&rest); first = FALSE) {
        if (!first && !take_mark(&rest, ',', error))
            return FALSE;
        json_auto_t *key = keyed ? take_key(&rest, error) : NULL;
        EsSpan value;
        if ((keyed && !key) || !es_span_take(&rest, &value, error) ||
            !visit(json_string_value(key), &value, context, error))
            return FALSE;
    }
    return TRUE;
}

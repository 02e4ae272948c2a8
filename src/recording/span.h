/* Finds where JSON values begin and end, without parsing them. Jansson's tree of a whole recording
 * would be ten times the size of its text, so it is given one row at a time. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define ES_MAX_VALUE_BYTES ((gsize)16 << 20) /* of one span that is parsed */

typedef struct {
    const char *origin; /* of the whole text, for line numbers */
    const char *start, *end;
} EsSpan;

/* Moves the start past any white space, and returns whether nothing is left. */
gboolean es_span_is_blank(EsSpan *span);

/* Takes the first value off `rest`. */
gboolean es_span_take(EsSpan *rest, EsSpan *value, GError **error);

json_t *es_span_parse(const EsSpan *value, GError **error);

/* Visits each element of an array, or each member of an object. `key` is NULL in an array. */
typedef gboolean (*EsSpanVisitor)(const char *key, const EsSpan *value, void *context,
                                  GError **error);
gboolean es_span_each(const EsSpan *container, EsSpanVisitor visit, void *context, GError **error);

/* Reports damage at the start of `span`. As with es_fail(), the macro is FALSE. */
void es_span_set_error(const EsSpan *span, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define es_span_fail(...) (es_span_set_error(__VA_ARGS__), FALSE)

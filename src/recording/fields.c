#include "recording/fields.h"

#include <math.h>
#include <string.h>

#include "evalsnoop/abi.h"

void es_fault(EsFault *fault, const char *key, const char *problem)
{
    if (!fault->key)
        *fault = (EsFault){key, problem};
}

gboolean es_fault_check(const EsFault *fault, const EsSpan *span, GError **error)
{
    return !fault->key || es_span_fail(span, error, "\"%s\" %s", fault->key, fault->problem);
}

/* Tools that hold numbers as doubles write large ones with an exponent. */
static guint64 whole_number(const json_t *value, const char *key, EsFault *fault)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return (guint64)json_integer_value(value);
    double real = json_is_real(value) ? json_real_value(value) : -1;
    if (real >= 0 && real < 0x1p63 && real == floor(real))
        return (guint64)real;
    es_fault(fault, key, "must be a whole number from 0 to 2^63 - 1");
    return 0;
}

guint64 es_field_number(const json_t *object, const char *key, EsFault *fault)
{
    const json_t *value = json_object_get(object, key);
    return value ? whole_number(value, key, fault) : 0;
}

const char *es_field_text(const json_t *object, const char *key, EsFault *fault)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_is_string(value))
        es_fault(fault, key, "must be a string");
    return es_intern(json_is_string(value) ? json_string_value(value) : "");
}

static const json_t *list_field(const json_t *object, const char *key, EsFault *fault)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_is_array(value))
        es_fault(fault, key, "must be a list");
    return value;
}

void es_field_add_up(guint64 *total, guint64 amount, const char *key, EsFault *fault)
{
    if (amount > G_MAXINT64 - *total)
        es_fault(fault, key, "adds up to more than 2^63 - 1");
    else
        *total += amount;
}

guint64 es_field_process(const json_t *object, const char *key, EsFault *fault)
{
    return es_field_number(object, json_object_get(object, key) ? key : "pid", fault);
}

static guint32 line_field(const json_t *object, const char *key, EsFault *fault)
{
    guint64 line = es_field_number(object, key, fault);
    if (line > G_MAXUINT32)
        es_fault(fault, key, "is too large for a line number");
    return (guint32)line;
}

const EsFrame *es_field_frame(const json_t *object, EsFault *fault)
{
    EsFrame frame = {
        .name = es_field_text(object, "name", fault),
        .file = es_field_text(object, "file", fault),
        .image = es_field_text(object, "image", fault),
        .line = line_field(object, "line", fault),
        .first_line = line_field(object, "first_line", fault),
    };
    /* A kind that only a later release knows ends the search at the last kind, a marker. */
    const char *kind = es_field_text(object, "kind", fault);
    while (*kind && frame.kind < ES_FRAME_MARKER &&
           strcmp(kind, es_frame_kind_names[frame.kind]) != 0)
        frame.kind++;
    return es_frame_intern(&frame);
}

void es_field_stack(const json_t *object, const char *key, const GPtrArray *frames,
                    GPtrArray *stack, EsFault *fault)
{
    const json_t *indexes = list_field(object, key, fault);
    for (gsize i = 0, depth = json_array_size(indexes); i < depth; i++) {
        guint64 index = whole_number(json_array_get(indexes, i), key, fault);
        if (index < frames->len)
            g_ptr_array_add(stack, frames->pdata[index]);
        else
            es_fault(fault, key, "refers to a frame that is not listed");
    }
}

EsHistogram *es_field_histogram(const json_t *object, const char *key, guint64 *total,
                                EsFault *fault)
{
    EsHistogram *histogram = NULL;
    const json_t *bins = list_field(object, key, fault);
    for (gsize i = 0; i < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);
        if (!json_is_object(bin))
            es_fault(fault, key, "must be a list of objects");
        guint64 count = es_field_number(bin, "count", fault);
        es_field_add_up(total, count, key, fault);
        es_histogram_add(&histogram, evalsnoop_bucket(es_field_number(bin, "min_ns", fault)),
                         count);
    }
    return histogram;
}

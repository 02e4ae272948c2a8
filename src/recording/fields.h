/* Checked reading of the JSON objects in a recording. A missing field reads as 0 or "". The first
 * fault is kept, so a caller reads all that it wants and then asks once. */
#pragma once

#include "recording/span.h"
#include "recording/table.h"

typedef struct {
    const char *key; /* of the first faulty field, or NULL */
    const char *problem;
} EsFault;

void es_fault(EsFault *fault, const char *key, const char *problem);

/* Fails if there was a fault, and gives the start of `span` as its position. */
gboolean es_fault_check(const EsFault *fault, const EsSpan *span, GError **error);

guint64 es_field_number(const json_t *object, const char *key, EsFault *fault);
const char *es_field_text(const json_t *object, const char *key, EsFault *fault); /* interned */

/* Adds to a running total, which must stay within what a recording can hold. */
void es_field_add_up(guint64 *total, guint64 amount, const char *key, EsFault *fault);

/* The process id under `key`. An object without that key is known by its "pid". */
guint64 es_field_process(const json_t *object, const char *key, EsFault *fault);

const EsFrame *es_field_frame(const json_t *object, EsFault *fault);

/* The field is a list of indexes into `frames`. Appends the frames that it names to `stack`. */
void es_field_stack(const json_t *object, const char *key, const GPtrArray *frames,
                    GPtrArray *stack, EsFault *fault);

/* Adds the counts of the bins to `total`. The caller frees the histogram. */
EsHistogram *es_field_histogram(const json_t *object, const char *key, guint64 *total,
                                EsFault *fault);

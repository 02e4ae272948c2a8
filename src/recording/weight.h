/* Flame graphs, profiles and comparisons weigh the rows of any table. Its weights are those that
 * its schema prefers, and then its other SUM columns. A weight's name gives its unit. */
#pragma once

#include "base/units.h"
#include "recording/recording.h"

typedef enum {
    ES_UNIT_COUNT,
    ES_UNIT_NANOSECONDS, /* the name ends in "_ns" */
    ES_UNIT_BYTES,       /* the name ends in "bytes" */
} EsUnit;

extern const char *const es_unit_names[];

EsUnit es_unit_of(const char *name);
EsShown es_show_amount(guint64 amount, EsUnit unit);

/* Shows the amount in the column's unit, after a "~" if it is an estimate. */
EsShown es_show_figure(const EsColumn *column, guint64 amount, gboolean is_estimate);

typedef struct {
    guint count;
    EsWeight list[ES_MAX_COLUMNS];
} EsWeights;

EsWeights es_weights_of(const EsSchema *schema);

/* The same, but for those that es_table_uses() leaves out. */
EsWeights es_weights_used(const EsTable *table);

/* Whether the schema has a weight of this name, which may lack its "_ns". It goes to `found`,
 * unless that is NULL. */
gboolean es_weight_find(const EsSchema *schema, const char *name, EsWeight *found);

/* The weight called `name`. Failing that, the first whose columns all hold something. */
EsWeight es_weight_choose(const EsTable *table, const char *name);

guint64 es_weight_total(const EsTable *table, EsWeight weight);

gboolean es_weight_is_estimate(const EsRecording *recording, const EsTable *table, EsWeight weight);

static inline guint64 es_weigh(const EsCell *row, EsWeight weight)
{
    return row[weight.column].number + (weight.plus ? row[weight.plus].number : 0);
}

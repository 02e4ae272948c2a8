/* Flame graphs, profiles and comparisons weigh the rows of any table. Its weights are the one that
 * its schema prefers, if any, and then its SUM columns. A weight's name gives its unit. */
#pragma once

#include "base/units.h"
#include "recording/table.h"

typedef enum {
    ES_UNIT_COUNT,
    ES_UNIT_NANOSECONDS, /* the name ends in "_ns" */
    ES_UNIT_BYTES,       /* the name ends in "bytes" */
} EsUnit;

extern const char *const es_unit_names[];

EsUnit es_unit_of(const char *name);
EsShown es_show_amount(guint64 amount, EsUnit unit);

typedef struct {
    guint count;
    EsWeight list[ES_MAX_COLUMNS];
} EsWeights;

EsWeights es_weights_of(const EsSchema *schema);

/* Whether the schema has a weight of this name. It goes to `found`, unless that is NULL. */
gboolean es_weight_find(const EsSchema *schema, const char *name, EsWeight *found);

/* The weight called `name`. Failing that, the first whose columns all hold something. */
EsWeight es_weight_choose(const EsTable *table, const char *name);

static inline guint64 es_weigh(const EsCell *row, EsWeight weight)
{
    return row[weight.column].number + (weight.plus ? row[weight.plus].number : 0);
}

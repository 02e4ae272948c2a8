#include "recording/weight.h"

#include <string.h>

const char *const es_unit_names[] = {
    [ES_UNIT_COUNT] = "count",
    [ES_UNIT_NANOSECONDS] = "nanoseconds",
    [ES_UNIT_BYTES] = "bytes",
};

EsUnit es_unit_of(const char *name)
{
    if (g_str_has_suffix(name, "_ns"))
        return ES_UNIT_NANOSECONDS;
    return g_str_has_suffix(name, "bytes") ? ES_UNIT_BYTES : ES_UNIT_COUNT;
}

EsShown es_show_amount(guint64 amount, EsUnit unit)
{
    if (unit == ES_UNIT_NANOSECONDS)
        return es_show_duration(amount);
    return unit == ES_UNIT_BYTES ? es_show_bytes(amount) : es_show_count(amount);
}

EsShown es_show_figure(const EsColumn *column, guint64 amount, gboolean is_estimate)
{
    EsShown shown = {"~"};
    gsize start = is_estimate && amount;
    g_strlcpy(shown.text + start, es_show_amount(amount, es_unit_of(column->name)).text,
              sizeof shown.text - start);
    return shown;
}

EsWeights es_weights_of(const EsSchema *schema)
{
    EsWeights weights = {0};
    guint64 listed = 0;
    for (const EsWeight *weight = schema->preferred; weight->column; weight++) {
        weights.list[weights.count++] =
            weight->plus ? *weight : (EsWeight){&schema->columns[weight->column], weight->column};
        listed |= (guint64)!weight->plus << weight->column;
    }
    for (guint i = 0; schema->columns[i].name; i++) {
        const EsColumn *column = &schema->columns[i];
        if (column->kind == ES_COLUMN_SUM && !(column->traits & ES_COLUMN_EVIDENCE) &&
            !(listed >> i & 1))
            weights.list[weights.count++] = (EsWeight){column, i};
    }
    return weights;
}

EsWeights es_weights_used(const EsTable *table)
{
    EsWeights all = es_weights_of(es_table_schema(table)), used = {0};
    for (guint i = 0; i < all.count; i++)
        if (es_table_uses(table, all.list[i].column))
            used.list[used.count++] = all.list[i];
    return used;
}

guint64 es_weight_total(const EsTable *table, EsWeight weight)
{
    return es_table_total(table, weight.column) +
           (weight.plus ? es_table_total(table, weight.plus) : 0);
}

gboolean es_weight_is_estimate(const EsRecording *recording, const EsTable *table, EsWeight weight)
{
    guint samples = weight.about->samples;
    return es_is_estimate(recording, weight.about, es_weight_total(table, weight),
                          samples ? es_table_total(table, samples) : 0);
}

static gboolean is_called(const EsColumn *column, const char *name)
{
    const char *rest = g_str_has_prefix(column->name, name) ? column->name + strlen(name) : NULL;
    return rest && (!*rest || strcmp(rest, "_ns") == 0);
}

gboolean es_weight_find(const EsSchema *schema, const char *name, EsWeight *found)
{
    EsWeights weights = es_weights_of(schema);
    for (guint i = 0; i < weights.count; i++) {
        if (name && is_called(weights.list[i].about, name)) {
            if (found)
                *found = weights.list[i];
            return TRUE;
        }
    }
    return FALSE;
}

EsWeight es_weight_choose(const EsTable *table, const char *name)
{
    EsWeight weight;
    if (es_weight_find(es_table_schema(table), name, &weight))
        return weight;
    EsWeights weights = es_weights_used(table);
    for (guint i = 0; i < weights.count; i++) {
        weight = weights.list[i];
        if (es_table_total(table, weight.column) &&
            (!weight.plus || es_table_total(table, weight.plus)))
            return weight;
    }
    return weights.list[0];
}

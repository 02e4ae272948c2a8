#include "recording/weight.h"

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

EsWeights es_weights_of(const EsSchema *schema)
{
    EsWeights weights = {0};
    const EsWeight *preferred = &schema->weight;
    if (preferred->name)
        weights.list[weights.count++] = *preferred;
    for (guint i = 0; schema->columns[i].name; i++) {
        const EsColumn *column = &schema->columns[i];
        if (column->kind == ES_COLUMN_SUM && g_strcmp0(column->name, preferred->name) != 0)
            weights.list[weights.count++] = (EsWeight){column->name, i};
    }
    return weights;
}

gboolean es_weight_find(const EsSchema *schema, const char *name, EsWeight *found)
{
    EsWeights weights = es_weights_of(schema);
    for (guint i = 0; i < weights.count; i++) {
        if (g_strcmp0(weights.list[i].name, name) == 0) {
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
    EsWeights weights = es_weights_of(es_table_schema(table));
    for (guint i = 0; i < weights.count; i++) {
        weight = weights.list[i];
        if (es_table_total(table, weight.column) &&
            (!weight.plus || es_table_total(table, weight.plus)))
            return weight;
    }
    return weights.list[0];
}

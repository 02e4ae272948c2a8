#include "session/source.h"

gboolean es_need_applies(const EsNeed *need, const EsInterpreter *interpreter)
{
    return !need->applies || need->applies(interpreter);
}

gboolean es_plan_check(const EsPlan *plan, const EsInterpreter *interpreter, GError **error)
{
    for (const EsNeed *need = plan->needs; need->source; need++)
        if (es_need_applies(need, interpreter) &&
            !need->source->check(plan, need, interpreter, error))
            return FALSE;
    return TRUE;
}

gboolean es_plan_attaches(const EsPlan *plan)
{
    for (const EsNeed *need = plan->needs; need->source; need++)
        if (need->source->attaches && !need->is_rare)
            return TRUE;
    return FALSE;
}

gboolean es_plan_takes_agent(const EsPlan *plan)
{
    for (const EsNeed *need = plan->needs; need->source; need++)
        if (need->source->takes_agent && need->source->takes_agent(plan, need))
            return TRUE;
    return FALSE;
}

guint64 es_plan_stands_in_for(const EsPlan *plan, const EsInterpreter *interpreter)
{
    guint64 features = 0;
    for (const EsNeed *need = plan->windowed_needs ? plan->windowed_needs : plan->needs;
         need->source; need++)
        if (need->stands_in_for && es_need_applies(need, interpreter))
            features |= need->stands_in_for;
    return features;
}

gboolean es_plan_prefers_agent(const EsPlan *plan, const EsInterpreter *interpreter)
{
    return es_plan_takes_agent(plan) &&
           es_plan_stands_in_for(plan, interpreter) & es_agent_features_in(interpreter->image);
}

guint es_part_max_rows(const EsPart *part)
{
    return part->plan->config->max_entries * MAX(part->plan->contents->rows_per_entry, 1);
}

gboolean es_part_add_row(EsPart *part, const EsSchema *schema, const EsCell *row, guint64 events)
{
    EsTable *table = es_recording_table(part->recording, schema);
    if (es_table_add_within(table, row, es_part_max_rows(part)))
        return TRUE;
    es_recording_lose(part->recording, ES_LOSS_TABLE_FULL, events);
    return FALSE;
}

void es_part_add_detail(EsPart *part, const EsSchema *schema, const EsCell *row, guint64 events)
{
    EsTable *table = es_recording_table(part->recording, schema);
    if (!es_table_add_within(table, row, es_part_max_rows(part) * ES_DETAILS_PER_ENTRY))
        es_recording_lose(part->recording, ES_LOSS_DETAILS, events);
}

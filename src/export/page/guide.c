#include "export/page/guide.h"

#include "export/figures.h"
#include "export/notes.h"
#include "export/paths.h"
#include "export/short_paths.h"

static const char *const kind_names[] = {
    [ES_COLUMN_PROCESS] = "process", [ES_COLUMN_TEXT] = "text",
    [ES_COLUMN_NUMBER] = "number",   [ES_COLUMN_STACK] = "stack",
    [ES_COLUMN_SUM] = "sum",         [ES_COLUMN_MAX] = "max",
    [ES_COLUMN_MIN] = "min",         [ES_COLUMN_HISTOGRAM] = "histogram",
};

/* `schema` is NULL for a column of no table. */
static json_t *describe_column(const EsRecording *recording, const EsSchema *schema,
                               const EsColumn *column)
{
    const char *samples = schema && column->samples ? schema->columns[column->samples].name : NULL;
    return json_pack(
        "{ss ss ss ss* ss* sI sb sb sb sb}", "name", column->name, "kind", kind_names[column->kind],
        "title", column->title, "meaning", column->meaning, "samples", samples, "sample_worth",
        (json_int_t)column->sample_worth, "estimated", es_is_estimate(recording, column, 0, 0),
        "qualifies", column->traits & ES_COLUMN_QUALIFIES, "overlaps",
        column->traits & ES_COLUMN_OVERLAPS, "minor", column->traits & ES_COLUMN_MINOR);
}

static json_t *describe_table(const EsRecording *recording, const EsTable *table,
                              const EsView *view)
{
    const EsSchema *schema = es_table_schema(table);
    json_t *columns = json_array(), *weights = json_array();
    for (const EsColumn *column = schema->columns; column->name; column++)
        json_array_append_new(columns, describe_column(recording, schema, column));
    EsWeights offered = es_weights_of(schema);
    for (const EsWeight *weight = offered.list; weight < offered.list + offered.count; weight++) {
        json_t *described = describe_column(recording, schema, weight->about);
        json_object_set_new(described, "columns",
                            json_pack("[s s*]", schema->columns[weight->column].name,
                                      weight->plus ? schema->columns[weight->plus].name : NULL));
        json_array_append_new(weights, described);
    }
    return json_pack("{ss ss ss ss ss so so}", "name", schema->name, "title", schema->title,
                     "meaning", schema->meaning, "rank", schema->columns[schema->rank].name,
                     "weight", es_weight_choose(table, view->weight).about->name, "columns",
                     columns, "weights", weights);
}

static void add_headlines(json_t *list, const EsRecording *recording, const EsTable *table)
{
    g_autoptr(GArray) headlines = es_headlines_of(recording, table);
    for (guint i = 0; i < headlines->len; i++) {
        const EsHeadline *headline = &g_array_index(headlines, EsHeadline, i);
        if (headline->total)
            json_array_append_new(
                list, json_pack("{ss sI sb ss ss}", "name", headline->column->name, "total",
                                (json_int_t)headline->total, "estimated", headline->is_estimate,
                                "words", headline->words, "meaning", headline->column->meaning));
    }
}

static json_t *describe_losses(const EsRecording *recording)
{
    json_t *losses = json_object();
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at)) {
        g_autofree char *words =
            es_loss_text(g_tree_node_key(at), *(const guint64 *)g_tree_node_value(at));
        json_object_set_new(losses, g_tree_node_key(at), json_string(words));
    }
    return losses;
}

/* A list of pairs, since a path may be any text, "__proto__" included. */
static json_t *describe_paths(const EsRecording *recording)
{
    json_t *pairs = json_array();
    g_autoptr(EsShortPaths) paths = es_short_paths_new(recording);
    g_autoptr(GList) all =
        g_list_sort(g_hash_table_get_keys(es_short_paths_known(paths)), (GCompareFunc)g_strcmp0);
    for (const GList *at = all; at; at = at->next)
        if (es_short_path(paths, at->data) != at->data)
            json_array_append_new(pairs,
                                  json_pack("[ss]", at->data, es_short_path(paths, at->data)));
    return pairs;
}

json_t *es_guide_to(const EsRecording *recording, const EsView *view)
{
    json_t *tables = json_array(), *headlines = json_array(), *derived = json_object();
    for (guint i = 0; i < recording->tables->len; i++) {
        json_array_append_new(tables, describe_table(recording, recording->tables->pdata[i], view));
        add_headlines(headlines, recording, recording->tables->pdata[i]);
    }
    for (const EsColumn *column = es_derived; column < es_derived + ES_DERIVED_COUNT; column++)
        json_object_set_new(derived, column->name, describe_column(recording, NULL, column));
    g_autofree char *ending = es_note_ending(recording);
    json_t *compared =
        recording->compared ? describe_column(recording, NULL, recording->compared) : NULL;
    json_t *guide =
        json_pack("{ss ss* ss* so so so so so so* s{sb sb sb}}", "release", ES_VERSION, "title",
                  recording->contents->title, "ending", ending, "tables", tables, "headlines",
                  headlines, "derived", derived, "losses", describe_losses(recording), "paths",
                  describe_paths(recording), "compared", compared, "details", "lines",
                  view->details & ES_PATH_LINES, "threads", view->details & ES_PATH_THREADS,
                  "opcodes", view->details & ES_PATH_OPCODES);
    const EsPresenter *presenter = recording->contents->presenter;
    if (presenter && presenter->extend_guide)
        presenter->extend_guide(recording, guide);
    return guide;
}

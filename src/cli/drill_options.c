#include "cli/drill_options.h"

#include <string.h>

#include "base/error.h"
#include "export/diff/diff.h"
#include "export/graph/graph.h"
#include "export/text/sort.h"
#include "verbs/table.h"

static const EsOption of_stacks[] = {
    {"lines", 0, ES_FLAG(EsView, lines), NULL, "group by line, not by function"},
    {NULL},
};

static const EsOption of_callers[] = {
    {"own", 0, ES_FLAG(EsView, own), NULL, "fold libraries into your own code that called them"},
    {"callers", 0, ES_FLAG(EsView, callers), NULL,
     "in text, show the callers and callees of the functions of -f"},
    {"tree", 0, ES_FLAG(EsView, tree), NULL, "in text, show the call tree, from -f down"},
    {NULL},
};

static const EsOption of_native_stacks[] = {
    {"glue", 0, ES_FLAG(EsView, glue), NULL,
     "with --native, show the C frames that only pass calls along"},
    {NULL},
};

/* The tables of `profile` and `dump`, which alone can have native frames. */
static gboolean may_be_native(const EsSchema *schema)
{
    return es_has_stacks(schema) &&
           (es_column_named(schema, "opcode") || es_column_named(schema, "state"));
}

static const struct {
    const EsOption *options;
    gboolean (*suits)(const EsSchema *schema);
} groups[] = {
    {of_stacks, es_has_stacks}, {of_callers, es_has_callers}, {of_native_stacks, may_be_native}};

void es_bind_drill_options(EsParser *parser, const EsContents *contents, EsView *view)
{
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++)
        if (es_contents_have(contents, groups[i].suits))
            es_parser_bind(parser, groups[i].options, view);
}

void es_allow_drill_options(EsParser *parser, const EsContents *contents)
{
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++)
        if (es_contents_have(contents, groups[i].suits))
            es_parser_allow(parser, groups[i].options, contents->verb);
}

void es_declare_sort(EsOption group[2], const EsContents *contents)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    if (contents)
        es_add_sortable_columns(contents, columns);
    g_autofree char *keys = es_sort_keys(columns);
    g_autofree char *help =
        g_strconcat("in text, order the rows by any column", *keys ? ": " : "", keys, NULL);
    group[0] = (EsOption){"sort", 0, ES_TEXT(EsView, sort), "KEY", g_intern_string(help)};
    group[1] = (EsOption){NULL};
}

static gboolean check_sort(const EsView *view, const EsContents *contents, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    const EsContents *reduced = NULL;
    if (!view->configs)
        es_add_sortable_columns(contents, columns);
    for (const EsVerb *const *verb = es_verbs; *verb && view->configs; verb++) {
        for (const EsContents *each = &(*verb)->contents; each; each = each->reduced) {
            if (!g_hash_table_contains(view->configs, each))
                continue;
            es_add_sortable_columns(each, columns);
            reduced = each == &(*verb)->contents ? reduced : each;
        }
    }
    for (guint i = 0; i < columns->len; i++)
        if (es_column_has_key(columns->pdata[i], view->sort))
            return TRUE;
    g_autofree char *keys = es_sort_keys(columns);
    g_autofree char *hint = g_strconcat("choose one of: ", keys, NULL);
    return es_misuse(error, hint, "--sort cannot be '%s'%s%s", view->sort, reduced ? " for " : "",
                     reduced ? es_contents_label(reduced) : "");
}

static gboolean check_outline(const EsView *view, const EsContents *contents, GError **error)
{
    const char *option = view->tree ? "--tree" : "--callers";
    if (view->tree && view->callers)
        return es_misuse(error, "leave one of them out", "--tree does not go with --callers");
    if (view->format != &es_text_format)
        return es_misuse(error, "leave it out, or use the text format",
                         "%s is a view of text, not of %s", option, view->format->name);
    if (es_contents_have(contents, es_has_edges) && (view->table || view->weight))
        return es_misuse(error, "leave it out; --sort orders the rows",
                         "%s of calls is always by %s, so it takes no --%s", option,
                         es_column_named(contents->schemas[0], "self_ns") ? "running time"
                                                                          : "their number",
                         view->table ? "table" : "weight");
    for (const EsSchema *const *schema = contents->schemas; *schema && view->table; schema++)
        if (strcmp((*schema)->name, view->table) == 0 && !es_has_stacks(*schema))
            return es_misuse(error, "leave --table out",
                             "%s needs stacks, and the table %s has none", option, view->table);
    return TRUE;
}

static gboolean check_own(const EsView *view, const EsContents *contents, GError **error)
{
    if (view->glue)
        return es_misuse(error, "leave one of them out", "--own folds what --glue would show");
    if (contents == &es_diff_contents || view->format == &es_text_format ||
        view->format == &es_html_format)
        return TRUE;
    if (view->format == &es_json_format)
        return es_misuse(error, "leave it out, and give it to `evalsnoop report` later",
                         "a recording keeps every frame, so --own does not go with json");
    return !es_contents_have(contents, es_has_edges) ||
           es_misuse(error, "choose text or html", "--own cannot fold calls as %s",
                     view->format->name);
}

static gboolean check_configs(const EsView *view, GError **error)
{
    g_autoptr(GList) all = view->configs ? g_hash_table_get_keys(view->configs) : NULL;
    for (const GList *at = all; at; at = at->next) {
        const EsPresenter *presenter = ((const EsContents *)at->data)->presenter;
        if (presenter->check &&
            !presenter->check(g_hash_table_lookup(view->configs, at->data), error))
            return FALSE;
    }
    return TRUE;
}

gboolean es_check_drill_options(const EsView *view, const EsContents *contents, GError **error)
{
    return check_configs(view, error) && (!view->sort || check_sort(view, contents, error)) &&
           (!view->own || check_own(view, contents, error)) &&
           (!(view->tree || view->callers) || check_outline(view, contents, error));
}

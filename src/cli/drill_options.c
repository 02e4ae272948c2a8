#include "cli/drill_options.h"

#include "base/error.h"
#include "export/text/sort.h"
#include "verbs/table.h"

static const EsOption of_stacks[] = {
    {"lines", 0, ES_FLAG(EsView, lines), NULL, "group by line, not by function"},
    {NULL},
};

static const struct {
    const EsOption *options;
    gboolean (*suits)(const EsSchema *schema);
} groups[] = {{of_stacks, es_has_stacks}};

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
    if (!view->configs)
        es_add_sortable_columns(contents, columns);
    for (const EsVerb *const *verb = es_verbs; *verb && view->configs; verb++)
        if (g_hash_table_contains(view->configs, &(*verb)->contents))
            es_add_sortable_columns(&(*verb)->contents, columns);
    for (guint i = 0; i < columns->len; i++)
        if (es_column_has_key(columns->pdata[i], view->sort))
            return TRUE;
    g_autofree char *keys = es_sort_keys(columns);
    g_autofree char *hint = g_strconcat("choose one of: ", keys, NULL);
    return es_misuse(error, hint, "--sort cannot be '%s'", view->sort);
}

gboolean es_check_drill_options(const EsView *view, const EsContents *contents, GError **error)
{
    return !view->sort || check_sort(view, contents, error);
}

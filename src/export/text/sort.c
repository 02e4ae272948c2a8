#include "export/text/sort.h"

#include <string.h>

#include "export/figures.h"

/* The words of `text` in lower case, with `gap` between them. */
static char *spelt(const char *text, const char *gap)
{
    GString *words = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (words->len && !g_ascii_isalnum(at[-1]) && at[-1] != '\'')
            g_string_append(words, gap);
        g_string_append_c(words, g_ascii_tolower(*at));
    }
    return g_string_free(words, FALSE);
}

static gboolean spells(const char *key, const char *suffix, const char *text)
{
    g_autofree char *whole = g_strconcat(key, suffix, NULL);
    g_autofree char *one = spelt(whole, ""), *other = spelt(text, "");
    return *one && strcmp(one, other) == 0;
}

gboolean es_column_has_key(const EsColumn *column, const char *key)
{
    return key && (spells(key, "", column->title) || spells(key, "", column->name) ||
                   spells(key, "_ns", column->name) ||
                   (column->sort_key && spells(key, "", column->sort_key)));
}

static void add_derived(GPtrArray *columns, EsDerived first, EsDerived last)
{
    for (EsDerived each = first; each <= last; each++)
        g_ptr_array_add(columns, (gpointer)&es_derived[each]);
}

static void add_own(GPtrArray *columns, const EsContents *contents, gboolean are_figures)
{
    for (const EsSchema *const *schema = contents->schemas; *schema; schema++) {
        for (const EsColumn *column = (*schema)->columns; column->name; column++) {
            if ((column->kind >= ES_COLUMN_SUM) != are_figures || column->kind == ES_COLUMN_STACK)
                continue;
            if (column->kind == ES_COLUMN_HISTOGRAM)
                add_derived(columns, ES_DERIVED_P50, ES_DERIVED_P99);
            else
                g_ptr_array_add(columns, (gpointer)column);
        }
    }
}

/* Figures come first, since they are what is usually wanted. */
void es_add_sortable_columns(const EsContents *contents, GPtrArray *columns)
{
    add_own(columns, contents, TRUE);
    for (const EsColumn *const *more = contents->presenter->columns; more && *more; more++)
        g_ptr_array_add(columns, (gpointer)*more);
    if (es_contents_have(contents, es_has_stacks)) {
        add_derived(columns, ES_DERIVED_SELF, ES_DERIVED_SELF);
        add_derived(columns, ES_DERIVED_CUMULATIVE, ES_DERIVED_CUMULATIVE);
        add_derived(columns, ES_DERIVED_FUNCTION, ES_DERIVED_FUNCTION);
        add_derived(columns, ES_DERIVED_LINE, ES_DERIVED_CALLED_FROM);
    }
    if (contents->schemas[0] && (contents->schemas[1] || es_has_stacks(contents->schemas[0])))
        add_derived(columns, ES_DERIVED_SHARE, ES_DERIVED_SHARE);
    add_own(columns, contents, FALSE);
}

char *es_sort_keys(const GPtrArray *columns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *keys = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        const EsColumn *column = columns->pdata[i];
        g_autofree char *key = spelt(column->sort_key ? column->sort_key : column->title, "-");
        if (*key && g_hash_table_add(seen, g_strdup(key)))
            g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", key);
    }
    return g_string_free(keys, FALSE);
}

typedef struct {
    EsSortValue value;
    gpointer row;
} Entry;

/* strverscmp() puts line 9 before line 10. */
static int compare_entries(gconstpointer a, gconstpointer b)
{
    const EsSortValue *x = a, *y = b;
    if (x->text && y->text)
        return strverscmp(x->text, y->text);
    return (x->number < y->number) - (x->number > y->number);
}

void es_sort(GPtrArray *rows, EsSortValue (*value_of)(gconstpointer row, gconstpointer data),
             gconstpointer data)
{
    g_autoptr(GArray) entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), rows->len);
    for (guint i = 0; i < rows->len; i++)
        g_array_append_vals(entries, &(Entry){value_of(rows->pdata[i], data), rows->pdata[i]}, 1);
    g_array_sort(entries, compare_entries);
    for (guint i = 0; i < rows->len; i++) {
        rows->pdata[i] = g_array_index(entries, Entry, i).row;
        g_free(g_array_index(entries, Entry, i).value.text);
    }
}

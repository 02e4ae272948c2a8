/* One page that needs nothing else. It holds the style and scripts of this folder, the recording as
 * it would be saved, and a guide: JSON with the words for each table and column, and the figures
 * that can be worked out beforehand. The scripts draw any table from the guide, and set names only
 * as text, never as markup. */
#include "export/page/html.h"

#include <string.h>

#include "base/text.h"
#include "export/figures.h"
#include "export/graph/fold.h"
#include "export/notes.h"
#include "export/short_paths.h"
#include "export/view.h"
#include "recording/merge.h"
#include "recording/narrow.h"
#include "recording/save.h"
#include "recording/weight.h"

#define PAGE_FILE(name) ".incbin \"src/export/page/" name "\"\n"
#define EMBED(symbol, files)                                                             \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files ".byte 0\n" \
            ".popsection");                                                              \
    extern const char symbol[]

EMBED(es_page_head, PAGE_FILE("head.html"));
EMBED(es_page_style, PAGE_FILE("page.css"));
/* clang-format off */
EMBED(es_page_script, PAGE_FILE("base.js") PAGE_FILE("address.js") PAGE_FILE("table.js")
                      PAGE_FILE("charts.js") PAGE_FILE("stacks.js") PAGE_FILE("flame.js")
                      PAGE_FILE("selection.js") PAGE_FILE("stack_view.js") PAGE_FILE("calls.js")
                      PAGE_FILE("source.js") PAGE_FILE("specialising.js") PAGE_FILE("outline.js")
                      PAGE_FILE("sections.js") PAGE_FILE("services.js") PAGE_FILE("main.js"));
/* clang-format on */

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
    return json_pack("{ss ss ss ss* ss* sI sb sb sb sb sb}", "name", column->name, "kind",
                     kind_names[column->kind], "title", column->title, "meaning", column->meaning,
                     "samples", samples, "sample_worth", (json_int_t)column->sample_worth,
                     "estimated", es_is_estimate(recording, column, 0, 0), "qualifies",
                     column->traits & ES_COLUMN_QUALIFIES, "overlaps",
                     column->traits & ES_COLUMN_OVERLAPS, "minor", column->traits & ES_COLUMN_MINOR,
                     "probed", column->traits & ES_COLUMN_PROBED || column->known_if);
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
    return json_pack("{ss sb ss ss ss ss so so}", "name", schema->name, "of_files",
                     schema->is_of_files, "title", schema->title, "meaning", schema->meaning,
                     "rank", schema->columns[schema->rank].name, "weight",
                     es_weight_choose(table, view->weight).about->name, "columns", columns,
                     "weights", weights);
}

static void add_headlines(json_t *list, const EsRecording *recording, const EsTable *table)
{
    g_autoptr(GArray) headlines = es_headlines_of(recording, table);
    for (guint i = 0; i < headlines->len; i++) {
        const EsHeadline *headline = &g_array_index(headlines, EsHeadline, i);
        g_autofree char *words = es_text_for_count(headline->column->total, headline->total);
        if (headline->total)
            json_array_append_new(
                list, json_pack("{ss ss ss ss sI sb ss ss}", "verb", recording->contents->verb,
                                "table", es_table_schema(table)->name, "name",
                                headline->column->name, "title", headline->column->title, "total",
                                (json_int_t)headline->total, "estimated", headline->is_estimate,
                                "words", words, "meaning", headline->column->meaning));
    }
}

static void add_all_headlines(gpointer data, gpointer list)
{
    const EsRecording *recording = data;
    for (guint i = 0; i < recording->tables->len; i++)
        add_headlines(list, recording, recording->tables->pdata[i]);
    g_ptr_array_foreach(recording->parts, add_all_headlines, list);
}

json_t *es_html_describe_service(const char *name, const EsRecording *recording)
{
    json_t *headlines = json_array();
    add_all_headlines((gpointer)recording, headlines);
    return json_pack("{ss so}", "name", name, "headlines", headlines);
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

static json_t *make_guide(const EsRecording *recording, const EsView *view)
{
    json_t *tables = json_array(), *headlines = json_array(), *derived = json_object();
    for (guint i = 0; i < recording->tables->len; i++) {
        if (es_is_left_out(recording, es_table_schema(recording->tables->pdata[i])))
            continue;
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
    json_object_set_new(guide, "folding",
                        json_pack("{sb sb so}", "own", view->own, "glue", view->glue, "frames",
                                  es_describe_folds(recording, view)));
    g_autofree char *narrowing = es_narrowing_text(recording);
    if (narrowing)
        json_object_set_new(guide, "narrowing", json_string(narrowing));
    if (view->services)
        json_object_set(guide, "services", view->services);
    const EsPresenter *presenter = recording->contents->presenter;
    if (presenter && presenter->extend_guide)
        presenter->extend_guide(recording, guide);
    return guide;
}

/* In JSON a '<' can only be inside a string, where its escape keeps it from ending the element. */
static ssize_t write_escaped(void *out, const char *json, size_t size)
{
    const char *end = json + size;
    for (const char *mark; (mark = memchr(json, '<', end - json)); json = mark + 1) {
        fwrite(json, 1, mark - json, out);
        fputs("\\u003c", out);
    }
    fwrite(json, 1, end - json, out);
    return (ssize_t)size;
}

static int end_data(void *out)
{
    fputs("</script>\n", out);
    return 0;
}

/* Opens a <script> element and returns a stream for its JSON. Closing that ends the element. */
static FILE *begin_data(const char *id, FILE *out)
{
    fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
    FILE *data =
        fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped, .close = end_data});
    if (!data)
        g_error("out of memory");
    return data;
}

/* The page folds stacks itself. Other tables are folded here, and written a second time. */
static void write_folded(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autoptr(EsRecording) copy = es_recording_new_like(recording);
    es_recording_merge(copy, recording, G_MAXUINT);
    es_recording_fold(copy, &(EsView){.functions = view->functions, .own = TRUE});
    g_autofree char *id = g_strconcat("own-", recording->contents->verb, NULL);
    FILE *data = begin_data(id, out);
    es_recording_save(copy, data);
    fclose(data);
}

static void write_data(const EsRecording *recording, const EsView *general, const char *guide_id,
                       const char *id, FILE *out)
{
    EsView view = es_view_for(general, recording);
    json_auto_t *guide = make_guide(recording, &view);
    FILE *data = begin_data(guide_id, out);
    json_dumpf(guide, data, JSON_COMPACT);
    fclose(data);
    /* The parts are left out here, because each is written to elements of its own. */
    EsRecording header = *recording;
    header.parts = &(GPtrArray){0};
    data = begin_data(id, out);
    es_recording_save(&header, data);
    fclose(data);
    if (recording->contents->presenter && recording->contents->presenter->fold)
        write_folded(recording, &view, out);
}

static void write_html(const EsRecording *recording, const EsView *view, FILE *out)
{
    const GPtrArray *parts = recording->parts;
    fprintf(out, "%s<style>\n%s</style>\n", es_page_head, es_page_style);
    if (parts->len)
        write_data(recording, view, "whole-guide", "whole", out);
    write_data(parts->len ? parts->pdata[0] : recording, view, "guide", "recording", out);
    for (guint i = 1; i < parts->len; i++) {
        g_autofree char *guide_id = g_strdup_printf("guide-%u", i + 1);
        g_autofree char *id = g_strdup_printf("recording-%u", i + 1);
        write_data(parts->pdata[i], view, guide_id, id, out);
    }
    fprintf(out,
            "<body>\n<noscript>This page needs JavaScript.</noscript>\n<script>\n%s</script>\n",
            es_page_script);
}

const EsFormat es_html_format = {"html",
                                 {".html", ".htm"},
                                 write_html,
                                 ES_FORMAT_COMPARES | ES_FORMAT_HOLDS_PARTS |
                                     ES_FORMAT_KEEPS_FRAMES};

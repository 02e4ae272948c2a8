/* One page that needs nothing else: the files in page/, the recording as it would be saved, and a
 * guide to its tables. The scripts draw any table from the guide, and set names only as text. */
#include <string.h>

#include "export/paths.h"
#include "export/writers.h"
#include "recording/save.h"

#define PAGE_FILE(name) ".incbin \"src/export/page/" name "\"\n"
#define EMBED(symbol, files)                                                             \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files ".byte 0\n" \
            ".popsection");                                                              \
    extern const char symbol[]

EMBED(es_page_head, PAGE_FILE("head.html"));
EMBED(es_page_style, PAGE_FILE("page.css"));
/* clang-format off */
EMBED(es_page_script, PAGE_FILE("base.js") PAGE_FILE("table.js") PAGE_FILE("charts.js")
                      PAGE_FILE("stacks.js") PAGE_FILE("flame.js") PAGE_FILE("sections.js")
                      PAGE_FILE("main.js"));
/* clang-format on */

static const char *const kind_names[] = {
    [ES_COLUMN_PROCESS] = "process", [ES_COLUMN_TEXT] = "text",
    [ES_COLUMN_NUMBER] = "number",   [ES_COLUMN_STACK] = "stack",
    [ES_COLUMN_SUM] = "sum",         [ES_COLUMN_MAX] = "max",
    [ES_COLUMN_MIN] = "min",         [ES_COLUMN_HISTOGRAM] = "histogram",
};

static json_t *describe_table(const EsTable *table, const EsOptions *options)
{
    const EsSchema *schema = es_table_schema(table);
    json_t *columns = json_array(), *weights = json_array();
    for (const EsColumn *column = schema->columns; column->name; column++)
        json_array_append_new(
            columns, json_pack("{ss ss}", "name", column->name, "kind", kind_names[column->kind]));
    EsWeights offered = es_weights_of(schema);
    for (const EsWeight *weight = offered.list; weight < offered.list + offered.count; weight++)
        json_array_append_new(weights,
                              json_pack("{ss s[s s*]}", "name", weight->name, "columns",
                                        schema->columns[weight->column].name,
                                        weight->plus ? schema->columns[weight->plus].name : NULL));
    return json_pack("{ss ss ss so so}", "name", schema->name, "rank",
                     schema->columns[schema->rank].name, "weight",
                     es_weight_choose(table, es_options_text(options, "weight")).name, "columns",
                     columns, "weights", weights);
}

static json_t *guide_to(const EsRecording *recording, const EsOptions *options)
{
    json_t *tables = json_array(), *losses = json_object();
    for (guint i = 0; i < recording->tables->len; i++)
        json_array_append_new(tables, describe_table(recording->tables->pdata[i], options));
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at))
        json_object_set_new(losses, g_tree_node_key(at),
                            json_string(es_loss_text(g_tree_node_key(at))));
    EsPathDetail details = es_path_details(options);
    return json_pack("{ss so so s{sb sb sb}}", "release", ES_VERSION, "tables", tables, "losses",
                     losses, "details", "lines", details & ES_PATH_LINES, "threads",
                     details & ES_PATH_THREADS, "opcodes", details & ES_PATH_OPCODES);
}

/* In JSON a '<' can only be inside a string, where its escape keeps it from ending the element. */
static void write_data(const char *id, const char *json, FILE *out)
{
    fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
    for (const char *mark; (mark = strchr(json, '<')); json = mark + 1) {
        fwrite(json, 1, mark - json, out);
        fputs("\\u003c", out);
    }
    fputs(json, out);
    fputs("</script>\n", out);
}

void es_write_html(const EsRecording *recording, const EsView *view, FILE *out)
{
    fprintf(out, "%s<style>\n%s</style>\n", es_page_head, es_page_style);
    json_auto_t *guide = guide_to(recording, view->options);
    g_autofree char *guide_text = json_dumps(guide, JSON_COMPACT);
    write_data("guide", guide_text, out);

    g_autofree char *saved = NULL;
    size_t size;
    FILE *memory = open_memstream(&saved, &size);
    es_recording_save(recording, memory);
    fclose(memory);
    write_data("recording", saved, out);
    fprintf(out,
            "<body>\n<noscript>This page needs JavaScript.</noscript>\n<script>\n%s</script>\n",
            es_page_script);
}

#include "export/text.h"

#include "base/text.h"
#include "base/units.h"

static void print_process(const EsProcessInfo *process, FILE *out)
{
    g_autofree char *text = g_strdup_printf("PID %u (%s): %s", es_pid_of(process->id),
                                            process->runtime, process->command);
    g_autofree char *shown = es_text_printable(text);
    fprintf(out, "%s\n", shown);
}

static void print_heading(const EsRecording *recording, FILE *out)
{
    fprintf(out, "%s over %s, ", recording->verb, es_show_duration(recording->duration_ns).text);
    int processes = g_tree_nnodes(recording->processes);
    if (processes == 1)
        print_process(g_tree_node_value(g_tree_node_first(recording->processes)), out);
    else
        fprintf(out, "%d processes\n", processes);
}

/* Returns process id -> a recording of its rows. Rows of all processes together are under 0. */
static GHashTable *split_by_process(const EsRecording *recording)
{
    GHashTable *parts =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)es_recording_free);
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsTable *table = recording->tables->pdata[t];
        const GPtrArray *rows = es_table_rows(table);
        for (guint i = 0; i < rows->len; i++) {
            const EsCell *row = rows->pdata[i];
            const guint64 *id = &row[ES_PROCESS_COLUMN].number;
            EsRecording *part = g_hash_table_lookup(parts, id);
            if (!part) {
                part = es_recording_new_like(recording);
                g_hash_table_insert(parts, (gpointer)id, part);
            }
            es_table_add(es_recording_table(part, es_table_schema(table)), row);
        }
    }
    return parts;
}

static void print_each_process(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autoptr(GHashTable) parts = split_by_process(recording);
    const EsRecording *together = g_hash_table_lookup(parts, &(guint64){0});
    if (together)
        view->print(together, view->options, out);
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at)) {
        const EsRecording *part = g_hash_table_lookup(parts, g_tree_node_key(at));
        if (part) {
            fputs("\n== ", out);
            print_process(g_tree_node_value(at), out);
            view->print(part, view->options, out);
        }
    }
}

void es_print_loss(const EsRecording *recording, const char *prefix, FILE *out)
{
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at)) {
        g_autofree char *reason = es_text_printable(g_tree_node_key(at));
        fprintf(out, "%s%s: %s %s\n", prefix, reason,
                es_show_count(*(const guint64 *)g_tree_node_value(at)).text,
                es_loss_text(g_tree_node_key(at)));
    }
}

void es_write_text(const EsRecording *recording, const EsView *view, FILE *out)
{
    if (es_schemas_of(recording->verb)) /* a comparison is of no one run */
        print_heading(recording, out);
    if (json_is_true(json_object_get(recording->settings, "per-process")))
        print_each_process(recording, view, out);
    else
        view->print(recording, view->options, out);
    if (g_tree_nnodes(recording->lost))
        fputc('\n', out);
    es_print_loss(recording, "Lost, ", out);
    if (json_object_get(recording->settings, "interval"))
        fputc('\n', out);
}

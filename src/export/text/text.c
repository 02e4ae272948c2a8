#include "export/text/text.h"

#include "base/text.h"
#include "base/units.h"
#include "export/notes.h"
#include "export/text/listing.h"
#include "recording/merge.h"

static void print_process(const EsText *text, const char *lead, const EsProcessInfo *process)
{
    es_text_line(text, "%sPID %u (%s): %s", lead, es_pid_of(process->id), process->runtime,
                 process->command);
}

static void print_heading(const EsText *text)
{
    const EsRecording *recording = text->recording;
    g_autofree char *lead = g_strdup_printf("%s over %s, ", recording->verb,
                                            es_show_duration(recording->duration_ns).text);
    int processes = g_tree_nnodes(recording->processes);
    if (processes == 1)
        print_process(text, lead, g_tree_node_value(g_tree_node_first(recording->processes)));
    else
        fprintf(text->out, "%s%d processes\n", lead, processes);
    g_autofree char *ending = es_note_ending(recording);
    if (ending)
        fprintf(text->out, "The %s.\n", ending);
}

/* Source belongs to no process, so each gets that of the files that it ran. */
static void share_source(EsRecording *part, const EsTable *source)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    const GPtrArray *lines = es_table_rows(es_recording_table(part, &es_lines_schema));
    for (guint i = 0; i < lines->len; i++)
        g_hash_table_add(files, (char *)((const EsCell *)lines->pdata[i])[ES_LINE_FILE].text);
    const GPtrArray *rows = es_table_rows(source);
    for (guint i = 0; i < rows->len; i++)
        if (g_hash_table_contains(files, ((const EsCell *)rows->pdata[i])[ES_SOURCE_FILE].text))
            es_table_add(es_recording_table(part, &es_source_schema), rows->pdata[i]);
}

/* Returns process id -> a recording of its rows. Rows of all processes together are under 0. */
static GHashTable *split_by_process(const EsRecording *recording)
{
    GHashTable *parts =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)es_recording_free);
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsTable *table = recording->tables->pdata[t];
        const GPtrArray *rows = es_table_rows(table);
        for (guint i = 0; es_table_schema(table) != &es_source_schema && i < rows->len; i++) {
            const EsCell *row = rows->pdata[i];
            const guint64 *id = &row[ES_PROCESS_COLUMN].number;
            EsRecording *part = g_hash_table_lookup(parts, id);
            if (!part) {
                part = es_recording_new_like(recording);
                es_recording_add_loss(part, recording); /* which tells whether it is scaled */
                g_hash_table_insert(parts, (gpointer)id, part);
            }
            es_table_add(es_recording_table(part, es_table_schema(table)), row);
        }
    }
    const EsTable *source = es_recording_table(recording, &es_source_schema);
    g_autoptr(GList) all = source ? g_hash_table_get_values(parts) : NULL;
    for (const GList *at = all; at; at = at->next)
        share_source(at->data, source);
    return parts;
}

static void print_each_process(const EsText *whole, EsPrinter print)
{
    g_autoptr(GHashTable) parts = split_by_process(whole->recording);
    EsText text = *whole;
    if ((text.recording = g_hash_table_lookup(parts, &(guint64){0})))
        print(&text);
    for (GTreeNode *at = g_tree_node_first(whole->recording->processes); at;
         at = g_tree_node_next(at)) {
        if ((text.recording = g_hash_table_lookup(parts, g_tree_node_key(at)))) {
            fputc('\n', text.out);
            print_process(&text, "== ", g_tree_node_value(at));
            print(&text);
        }
    }
}

void es_print_loss(const EsRecording *recording, const char *prefix, FILE *out)
{
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at)) {
        g_autofree char *reason = es_text_printable(g_tree_node_key(at));
        g_autofree char *words =
            es_loss_text(g_tree_node_key(at), *(const guint64 *)g_tree_node_value(at));
        fprintf(out, "%s%s: %s\n", prefix, reason, words);
    }
}

void es_write_text(const EsRecording *recording, const EsView *view, FILE *out)
{
    gboolean is_full = es_options_given(view->options, "full-paths"), has_estimates = FALSE;
    g_autoptr(EsShortPaths) paths = is_full ? NULL : es_short_paths_new(recording);
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    EsText text = {recording, view->options, out,           is_full ? 0 : view->width,
                   paths,     explained,     &has_estimates};
    if (es_schemas_of(recording->verb)) /* a comparison is of no one run */
        print_heading(&text);
    if (json_is_true(json_object_get(recording->settings, "per-process")))
        print_each_process(&text, view->print);
    else
        view->print(&text);
    if (has_estimates || g_tree_nnodes(recording->lost))
        fputc('\n', out);
    if (has_estimates)
        fputs("~ marks an estimate.\n", out);
    es_print_loss(recording, "Lost, ", out);
    if (json_object_get(recording->settings, "interval"))
        fputc('\n', out);
}

/* The text report: a heading, the verb's own tables, and what was lost. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "export/diff/diff.h"
#include "export/graph/fold.h"
#include "export/graph/graph.h"
#include "export/notes.h"
#include "export/text/callers.h"
#include "export/text/listing.h"
#include "recording/merge.h"
#include "recording/narrow.h"

static void print_process(const EsText *text, const char *lead, const EsProcessInfo *process)
{
    es_text_line(text, "%sPID %u (%s): %s", lead, es_pid_of(process->id), process->runtime,
                 process->command);
}

static void print_heading(const EsText *text)
{
    const EsRecording *recording = text->recording;
    g_autofree char *lead = g_strdup_printf("%s over %s, ", recording->contents->verb,
                                            es_show_duration(recording->duration_ns).text);
    int processes = g_tree_nnodes(recording->processes);
    if (processes == 1)
        print_process(text, lead, g_tree_node_value(g_tree_node_first(recording->processes)));
    else
        fprintf(text->out, "%s%d processes\n", lead, processes);
}

/* The rows of `shared` belong to files, not to processes. Copies those whose file is named in
 * another table of this process. */
static void share_files(EsRecording *of_process, const EsTable *shared)
{
    guint shared_file = es_column_named(es_table_schema(shared), "file");
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    for (guint t = 0; t < of_process->tables->len; t++) {
        const EsTable *own = of_process->tables->pdata[t];
        guint file = es_column_named(es_table_schema(own), "file");
        for (guint i = 0; file && i < es_table_size(own); i++)
            g_hash_table_add(files, (char *)((EsCell *)es_table_rows(own)->pdata[i])[file].text);
    }
    const GPtrArray *rows = es_table_rows(shared);
    for (guint i = 0; i < rows->len; i++)
        if (g_hash_table_contains(files, ((const EsCell *)rows->pdata[i])[shared_file].text))
            es_table_add(es_recording_table(of_process, es_table_schema(shared)), rows->pdata[i]);
}

/* Returns process id -> a recording of its rows. Rows of all processes together are under 0. */
static GHashTable *split_by_process(const EsRecording *recording)
{
    GHashTable *by_process =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)es_recording_free);
    const EsTable *of_files = NULL;
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsTable *table = recording->tables->pdata[t];
        if (es_table_schema(table)->is_of_files)
            of_files = table;
        const GPtrArray *rows = es_table_rows(table);
        for (guint i = 0; table != of_files && i < rows->len; i++) {
            const EsCell *row = rows->pdata[i];
            const guint64 *id = &row[ES_PROCESS_COLUMN].number;
            EsRecording *of_process = g_hash_table_lookup(by_process, id);
            if (!of_process) {
                of_process = es_recording_new_like(recording);
                es_recording_add_loss(of_process, recording); /* loss tells if sums are scaled */
                const EsProcessInfo *process = g_tree_lookup(recording->processes, id);
                if (process)
                    es_recording_copy_process(of_process, process);
                g_hash_table_insert(by_process, (gpointer)id, of_process);
            }
            es_table_add(es_recording_table(of_process, es_table_schema(table)), row);
        }
    }
    g_autoptr(GList) all = of_files ? g_hash_table_get_values(by_process) : NULL;
    for (const GList *at = all; at; at = at->next)
        share_files(at->data, of_files);
    return by_process;
}

static void print_each_process(const EsText *whole, void (*print)(const EsText *text))
{
    g_autoptr(GHashTable) by_process = split_by_process(whole->recording);
    EsText text = *whole;
    if ((text.recording = g_hash_table_lookup(by_process, &(guint64){0})))
        print(&text);
    for (GTreeNode *at = g_tree_node_first(whole->recording->processes); at;
         at = g_tree_node_next(at)) {
        if ((text.recording = g_hash_table_lookup(by_process, g_tree_node_key(at)))) {
            fputc('\n', text.out);
            print_process(&text, "== ", g_tree_node_value(at));
            print(&text);
        }
    }
}

static void print_ending(const EsRecording *recording, FILE *out)
{
    g_autofree char *ending = es_note_ending(recording);
    if (ending)
        fprintf(out, "The %s.\n", ending);
}

/* Parts differ if some could not trace every process, or if they were merged from unlike files. */
static gboolean is_of_same_run(const EsRecording *part, const EsRecording *whole)
{
    return g_tree_nnodes(part->processes) == g_tree_nnodes(whole->processes) &&
           strcmp(es_show_duration(part->duration_ns).text,
                  es_show_duration(whole->duration_ns).text) == 0;
}

static gboolean has_rows(const EsRecording *recording)
{
    for (guint i = 0; i < recording->tables->len; i++) {
        const EsSchema *schema = es_table_schema(recording->tables->pdata[i]);
        if (es_table_size(recording->tables->pdata[i]) && !schema->is_auxiliary &&
            !schema->is_of_files)
            return TRUE;
    }
    return FALSE;
}

static void print_tables(const EsText *text)
{
    const EsRecording *recording = text->recording;
    void (*print)(const EsText *text) = recording->contents->presenter->print;
    if (text->view->tree || text->view->callers)
        print = text->view->tree ? es_print_tree : es_print_callers;
    if (json_object_get(recording->settings, ES_SETTING_NARROWED) && !has_rows(recording))
        fputs("\nNothing here matches.\n", text->out);
    else if (json_is_true(json_object_get(recording->settings, "per-process")))
        print_each_process(text, print);
    else
        print(text);
}

static gboolean suits_view(const EsRecording *part, const EsView *view)
{
    return (!view->tree && !view->callers) || es_contents_have(part->contents, es_has_callers);
}

/* `whole` is NULL unless the recording is a part. */
static void print_report(const EsRecording *recording, const EsRecording *whole,
                         const EsView *general, EsSorting *sorting, FILE *out)
{
    EsView view = es_view_for(general, recording);
    gboolean has_estimates = FALSE;
    g_autoptr(EsShortPaths) paths = view.full_paths ? NULL : es_short_paths_new(recording);
    g_autoptr(GHashTable) explained = g_hash_table_new(NULL, NULL);
    EsText text = {recording, &view,          out,    view.full_paths ? 0 : view.width, paths,
                   explained, &has_estimates, sorting};
    if (whole && !recording->compared)
        fprintf(out, "\n\n## %s: %s\n", recording->contents->verb, recording->contents->title);
    else if (whole)
        fputs(recording == whole->parts->pdata[0] ? "## " : "\n\n## ", out);
    if (recording->contents != &es_diff_contents && !(whole && is_of_same_run(recording, whole)))
        print_heading(&text);
    if (!whole)
        print_ending(recording, out);
    g_autofree char *narrowing = es_narrowing_text(recording);
    if (narrowing && (!whole || json_object_get(recording->settings, ES_SETTING_LEFT_OUT)))
        fprintf(out, "%s\n", narrowing);
    if (es_folding_text(recording))
        fprintf(out, "%s\n", es_folding_text(recording));
    for (guint i = 0; i < recording->parts->len; i++)
        if (suits_view(recording->parts->pdata[i], general))
            print_report(recording->parts->pdata[i], recording, general, sorting, out);
    if (recording->parts->len)
        return;
    print_tables(&text);
    if (es_recording_note(recording))
        fprintf(out, "\n%s\n", es_recording_note(recording));
    if (has_estimates || g_tree_nnodes(recording->lost))
        fputc('\n', out);
    if (has_estimates)
        fputs("~ marks an estimate.\n", out);
    es_print_loss(recording, "Lost, ", out);
}

static ssize_t discard(void *unused, const char *bytes, size_t size)
{
    return (ssize_t)size;
}

/* Only printing a report tells which columns it has, so this prints it to nowhere. */
static gboolean shows_sort_column(const EsRecording *recording, const EsView *view)
{
    EsSorting sorting = {0};
    FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){.write = discard});
    if (!nowhere)
        g_error("out of memory");
    print_report(recording, NULL, view, &sorting, nowhere);
    fclose(nowhere);
    return sorting.is_done;
}

static void write_text(const EsRecording *recording, const EsView *view, FILE *out)
{
    EsSorting sorting = {.adds_column = view->sort && !shows_sort_column(recording, view)};
    print_report(recording, NULL, view, &sorting, out);
    if (view->sort && sorting.has_tables && !sorting.is_done && !view->continued)
        es_say("warning: --sort %s changed nothing: no table of this report has that column",
               view->sort);
    if (json_object_get(recording->settings, "interval"))
        fputc('\n', out);
}

const EsFormat es_text_format = {
    "text", {".txt"}, write_text, ES_FORMAT_APPENDS | ES_FORMAT_COMPARES | ES_FORMAT_HOLDS_PARTS};

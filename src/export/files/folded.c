#include "export/files/folded.h"

#include "export/diff/diff.h"
#include "export/paths.h"
#include "export/view.h"

/* The format has no escapes, so whatever a reader would take for syntax is spelt out. */
static char *frame_text(const EsFrame *frame)
{
    g_autofree char *plain = es_frame_text(frame);
    GString *text = g_string_new(plain);
    g_string_replace(text, ";", "\\x3b", 0);
    gsize end = text->len;
    while (end && (g_ascii_isdigit(text->str[end - 1]) || text->str[end - 1] == '.'))
        end--;
    if (end && text->str[end - 1] == ' ') /* it would pass for a second count */
        g_string_insert(g_string_erase(text, (gssize)end - 1, 1), (gssize)end - 1, "\\x20");
    if (frame->kind == ES_FRAME_KERNEL || frame->kind == ES_FRAME_JIT)
        g_string_append(text, frame->kind == ES_FRAME_KERNEL ? "_[k]" : "_[j]");
    return g_string_free(text, FALSE);
}

EsFolding *es_folding_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void es_fold(EsFolding *folder, const EsStack *stack, GString *text)
{
    g_string_truncate(text, 0);
    for (guint i = 0; i < stack->depth; i++) {
        char *known = g_hash_table_lookup(folder, stack->frames[i]);
        if (!known)
            g_hash_table_insert(folder, (gpointer)stack->frames[i],
                                known = frame_text(stack->frames[i]));
        if (i)
            g_string_append_c(text, ';');
        g_string_append(text, known);
    }
}

/* The columns after the stack are the counts. Two make a differential flame graph. */
static void write_paths(const EsTable *table, FILE *out)
{
    const EsSchema *schema = es_table_schema(table);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
    g_autoptr(EsFolding) folder = es_folding_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        es_fold(folder, row[ES_PATH_FRAMES].stack, text);
        fputs(text->str, out);
        for (guint count = ES_PATH_FRAMES + 1; schema->columns[count].name; count++)
            fprintf(out, " %" G_GUINT64_FORMAT, row[count].number);
        fputc('\n', out);
    }
}

static void write_folded(const EsRecording *recording, const EsView *view, FILE *out)
{
    const EsTable *changes = es_recording_table(recording, &es_path_changes_schema);
    if (changes) {
        write_paths(changes, out);
        return;
    }
    const EsTable *table = es_path_table(recording, view);
    EsWeight weight = es_weight_choose(table, view->weight);
    EsPathDetail details = view->details | ES_PATH_PROCESSES | ES_PATH_LINES;
    g_autoptr(EsTable) paths = es_paths_weighed(table, details, weight);
    write_paths(paths, out);
}

const EsFormat es_folded_format = {
    "folded", {".folded", ".collapsed"}, write_folded, ES_FORMAT_COMPARES, es_has_stacks};

#include "export/files/folded.h"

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

void es_fold(EsFolding *folding, const EsStack *stack, GString *text)
{
    g_string_truncate(text, 0);
    for (guint i = 0; i < stack->depth; i++) {
        char *known = g_hash_table_lookup(folding, stack->frames[i]);
        if (!known)
            g_hash_table_insert(folding, (gpointer)stack->frames[i],
                                known = frame_text(stack->frames[i]));
        if (i)
            g_string_append_c(text, ';');
        g_string_append(text, known);
    }
}

/* A comparison has two counts on each line, which make a differential flame graph. */
static void write_folded(const EsRecording *recording, const EsView *view, FILE *out)
{
    const EsTable *changes = es_recording_table(recording, &es_paths_schema);
    g_autoptr(EsTable) weighed = NULL;
    if (!changes) {
        const EsTable *table = es_path_table(recording, view);
        EsPathDetail details = view->details | ES_PATH_PROCESSES | ES_PATH_LINES;
        weighed = es_paths_weighed(table, details, es_weight_choose(table, view->weight));
    }
    g_autoptr(GPtrArray) rows = es_table_sorted(changes ? changes : weighed, ES_PATH_AFTER);
    g_autoptr(EsFolding) folding = es_folding_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        if (!changes && !row[ES_PATH_AFTER].number)
            continue;
        es_fold(folding, row[ES_PATH_FRAMES].stack, text);
        if (changes)
            g_string_append_printf(text, " %" G_GUINT64_FORMAT, row[ES_PATH_BEFORE].number);
        fprintf(out, "%s %" G_GUINT64_FORMAT "\n", text->str, row[ES_PATH_AFTER].number);
    }
}

const EsFormat es_folded_format = {
    "folded", {".folded", ".collapsed"}, write_folded, ES_FORMAT_COMPARES, es_has_stacks};

#include "export/notes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "export/graph/fold.h"
#include "recording/narrow.h"

char *es_note_command(const EsRecording *recording)
{
    GTreeNode *first = g_tree_node_first(recording->processes);
    return es_text_printable(first ? ((EsProcessInfo *)g_tree_node_value(first))->command : "");
}

char *es_note_ending(const EsRecording *recording)
{
    int status = recording->exit_status, signal_number = status - ES_SIGNALLED_STATUS;
    const char *what = json_object_get(recording->settings, "pid") ? "process" : "command";
    if (status > 0 && signal_number > 0 && signal_number < SIGRTMIN)
        return g_strdup_printf("%s exited with status %d (%s)", what, status,
                               strsignal(signal_number));
    if (status > 0)
        return g_strdup_printf("%s exited with status %d", what, status);
    return recording->interrupted
               ? g_strdup("command was still running when a signal ended the tracing")
               : NULL;
}

GStrv es_note_cautions(const EsRecording *recording, const EsTable *table, EsWeight weight)
{
    g_autoptr(GStrvBuilder) cautions = g_strv_builder_new();
    guint64 samples = weight.about->samples ? es_table_total(table, weight.about->samples) : 0;
    g_autofree char *counted =
        samples ? es_text_counted(samples, "sample{s}") : g_strdup("samples");
    g_autofree char *estimate = g_strconcat("Estimated from ", counted, NULL);
    if (weight.about->samples && es_weight_is_estimate(recording, table, weight))
        g_strv_builder_add(cautions, estimate);
    g_autofree char *ending = es_note_ending(recording);
    g_autofree char *sentence = g_strconcat("The ", ending, NULL);
    if (ending)
        g_strv_builder_add(cautions, sentence);
    g_autofree char *narrowing = es_narrowing_text(recording);
    if (narrowing)
        g_strv_builder_add(cautions, narrowing);
    if (es_folding_text(recording))
        g_strv_builder_add(cautions, es_folding_text(recording));
    if (es_recording_note(recording))
        g_strv_builder_add(cautions, es_recording_note(recording));
    g_auto(GStrv) losses = es_note_losses(recording);
    g_strv_builder_addv(cautions, (const char **)losses);
    return g_strv_builder_end(cautions);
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

GStrv es_note_losses(const EsRecording *recording)
{
    char *text = NULL;
    size_t size;
    FILE *lines = open_memstream(&text, &size);
    es_print_loss(recording, "Lost, ", lines);
    fclose(lines);
    GStrv notes = g_strsplit(g_strchomp(text), "\n", 0);
    free(text);
    return notes;
}

#include "verbs/dump/source_lines.h"

#include "target/process/source_file.h"
#include "verbs/dump/dump.h"

typedef struct {
    EsTable *table;
    guint64 process;
    GHashTable *files; /* a path -> the set of its lines that are wanted */
} Sink;

static void add_line(const char *file, guint number, const char *line, gsize length,
                     gboolean is_changed, void *context)
{
    const Sink *sink = context;
    if (!g_hash_table_contains(g_hash_table_lookup(sink->files, file), GUINT_TO_POINTER(number)))
        return;
    const char *text = es_intern_if_room(line, length);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = sink->process,   [ES_DUMP_SOURCE_FILE].text = file,
        [ES_DUMP_SOURCE_LINE].number = number,        [ES_DUMP_SOURCE_TEXT].text = text,
        [ES_DUMP_SOURCE_CHANGED].number = is_changed, [ES_DUMP_SOURCE_COUNT].number = 1,
    };
    if (text)
        es_table_add(sink->table, row);
}

static void want_lines(GHashTable *files, const EsStack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        const EsFrame *frame = stack->frames[i];
        if (frame->kind != ES_FRAME_PYTHON || frame->file[0] != '/')
            continue;
        GHashTable *lines = g_hash_table_lookup(files, frame->file);
        if (!lines)
            g_hash_table_insert(files, (char *)frame->file, lines = g_hash_table_new(NULL, NULL));
        g_hash_table_add(lines, GUINT_TO_POINTER(frame->line));
    }
}

void es_dump_add_source(EsRecording *recording, guint64 process)
{
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsTable *table = recording->tables->pdata[t];
        const GPtrArray *rows = es_table_rows(table);
        for (guint i = 0; es_has_stacks(es_table_schema(table)) && i < rows->len; i++)
            want_lines(files, ((const EsCell *)rows->pdata[i])[ES_DUMP_FRAMES].stack);
    }
    g_auto(EsSourceReader) reader = es_source_reader_of(es_pid_of(process));
    Sink sink = {es_recording_table(recording, &es_dump_source_schema), process, files};
    g_autoptr(GList) paths = g_hash_table_get_keys(files);
    for (const GList *at = paths; at; at = at->next)
        es_source_reader_read(&reader, at->data, add_line, &sink);
}

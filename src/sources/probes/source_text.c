/* A file is read only once its name has arrived, and it may have changed by then. So the process
 * sends a stamp of the file that it ran (probes/runtime/features/source_files.c), and the text is
 * kept only if the file still has that stamp. */
#include "sources/probes/source_text.h"

#include <string.h>

#include "recording/columns.h"
#include "sources/probes/program_files.h"

// clang-format off
const EsSchema es_source_lines_schema = {
    "source", "Source", "A line is missed if it has code that never ran.",
    .rank = ES_SOURCE_COPIES, .is_of_files = TRUE,
    .columns = {
        PROCESS,
        [ES_SOURCE_FILE] = TEXT("file", "File"),
        [ES_SOURCE_VERSION] = ES_VERSION_COLUMN,
        [ES_SOURCE_LINE] = NUMBER("line", "Line"),
        [ES_SOURCE_TEXT] = TEXT("text", "Text"),
        [ES_SOURCE_COPIES] = SUM("copies", "Copies"),
    },
};
// clang-format on

typedef struct {
    EsProgramFiles *files;
    GHashTable *versions; /* of the files that have been looked for, by their EsName */
    EsTable *text;        /* all the source text so far */
    GArray *ended;        /* the ids of processes whose last counts are still to be folded */
} State;

void *es_source_text_new(EsSubscription *sub)
{
    State state = {es_program_files_new(), g_hash_table_new(NULL, NULL),
                   es_table_new(&es_source_lines_schema),
                   g_array_new(FALSE, FALSE, sizeof(guint64))};
    return g_memdup2(&state, sizeof state);
}

void es_source_text_free(gpointer data)
{
    State *state = data;
    es_program_files_free(state->files);
    g_hash_table_unref(state->versions);
    es_table_free(state->text);
    g_array_unref(state->ended);
    g_free(state);
}

void es_source_text_added(EsSubscription *sub, const EsProcess *process)
{
    es_program_files_add(((State *)sub->state)->files, process->id, process->pid);
}

void es_source_text_ended(EsSubscription *sub, guint64 process)
{
    g_array_append_val(((State *)sub->state)->ended, process);
}

/* Without -f, the standard library and installed packages would drown the program. */
static gboolean wants_text(const EsSubscription *sub, const char *file)
{
    return sub->config->functions || !strstr(file, "/lib/python3");
}

static void keep_text(EsSubscription *sub, const char *path, const char *version, GBytes *text)
{
    EsTable *table = ((State *)sub->state)->text;
    g_autoptr(GPtrArray) lines = es_file_text_lines(text);
    if (es_table_size(table) + lines->len > es_part_max_rows(sub->part))
        return;
    for (guint i = 0; i < lines->len; i++) {
        EsCell row[] = {
            [ES_SOURCE_FILE].text = path,    [ES_SOURCE_VERSION].text = version,
            [ES_SOURCE_LINE].number = i + 1, [ES_SOURCE_TEXT].text = lines->pdata[i],
            [ES_SOURCE_COPIES].number = 1,
        };
        if (!es_table_find(table, row)) /* another container may have a copy of the file */
            es_table_add(table, row);
    }
}

/* Returns the file's version. In a file's EsName, `file` is the path and `name` is the stamp. */
static const char *read_file(EsSubscription *sub, const EsName *file)
{
    if (!*file->name || !*file->file)
        return ES_VERSION_NO_FILE;
    if (strcmp(file->name, EVALSNOOP_FILE_CHANGED) == 0)
        return ES_VERSION_CHANGED;
    const State *state = sub->state;
    guint64 stamp;
    g_autoptr(GBytes) text = es_program_files_read(state->files, file->process, file->file, &stamp);
    if (!text)
        return ES_VERSION_UNREADABLE;
    if (stamp != g_ascii_strtoull(file->name, NULL, 16))
        return ES_VERSION_CHANGED;
    const char *version = es_file_text_version(text);
    if (wants_text(sub, file->file))
        keep_text(sub, file->file, version, text);
    return version;
}

const char *es_source_text_version(EsSubscription *sub, const EsName *file)
{
    GHashTable *versions = ((State *)sub->state)->versions;
    const char *version = g_hash_table_lookup(versions, file);
    if (!version) {
        version = es_intern(read_file(sub, file));
        g_hash_table_insert(versions, (gpointer)file, (char *)version);
    }
    return version;
}

void es_source_text_collected(EsSubscription *sub, gboolean last)
{
    State *state = sub->state;
    for (guint i = 0; i < state->ended->len; i++)
        es_program_files_release(state->files, g_array_index(state->ended, guint64, i));
    g_array_set_size(state->ended, 0);

    /* Each interval's report has the source text again. */
    const GPtrArray *rows = es_table_rows(state->text);
    EsTable *table = es_recording_table(sub->part->recording, &es_source_lines_schema);
    for (guint i = es_table_size(table); i < rows->len; i++)
        es_table_add(table, rows->pdata[i]);
}

const char *es_source_text_problem(const char *version)
{
    if (strcmp(version, ES_VERSION_CHANGED) == 0)
        return "the file has changed since it was loaded, or since the program started";
    if (strcmp(version, ES_VERSION_UNREADABLE) == 0)
        return "the file was gone, too large, or not readable for the program's user";
    return strcmp(version, ES_VERSION_NO_FILE) == 0 ? "the code has no file" : NULL;
}

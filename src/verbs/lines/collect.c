/* Besides the counts, the recording gets the program's source text, so that it can be read
 * anywhere. A file is read only once its name has arrived, and it may have changed by then. So the
 * process sends a stamp of the file that it ran (probes/runtime/features/source_files.c), and the
 * text is kept only if the file still has that stamp. */
#include <string.h>

#include "verbs/lines/lines.h"
#include "verbs/lines/program_files.h"

typedef struct {
    EsProgramFiles *files;
    GHashTable *versions; /* of the files that have been looked for, by their EsName */
    EsTable *text;        /* all the source text so far */
    GArray *ended;        /* the ids of processes whose last counts are still to be folded */
} State;

static void *new_state(EsSubscription *sub)
{
    State state = {es_program_files_new(), g_hash_table_new(NULL, NULL),
                   es_table_new(&es_source_lines_schema),
                   g_array_new(FALSE, FALSE, sizeof(guint64))};
    return g_memdup2(&state, sizeof state);
}

static void free_state(gpointer data)
{
    State *state = data;
    es_program_files_free(state->files);
    g_hash_table_unref(state->versions);
    es_table_free(state->text);
    g_array_unref(state->ended);
    g_free(state);
}

static void added(EsSubscription *sub, const EsProcess *process)
{
    es_program_files_add(((State *)sub->state)->files, process->id, process->pid);
}

static void ended(EsSubscription *sub, guint64 process)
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

static const char *version_of(EsSubscription *sub, const EsName *file)
{
    GHashTable *versions = ((State *)sub->state)->versions;
    const char *version = g_hash_table_lookup(versions, file);
    if (!version) {
        version = es_intern(read_file(sub, file));
        g_hash_table_insert(versions, (gpointer)file, (char *)version);
    }
    return version;
}

static void fold(EsSubscription *sub, const struct es_tally_key *key, const struct es_tally *tally)
{
    gboolean ran = key->key.tag == EVALSNOOP_KIND_LINE;
    if (!ran && key->key.tag != EVALSNOOP_KIND_EXECUTABLE)
        return;
    const EsName *file = es_probes_name(sub, key->key.id);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_LINE_FILE].text = *file->file ? file->file : file->name,
        [ES_LINE_VERSION].text = version_of(sub, file),
        [ES_LINE_NUMBER].number = key->key.other,
        [ES_LINE_COUNT].number = ran ? tally->count : 0,
    };
    if (ran)
        es_part_add_row(sub->part, &es_lines_schema, row, tally->count);
    else
        es_part_add_detail(sub->part, &es_lines_schema, row, 1);
}

static void collected(EsSubscription *sub, gboolean last)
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

static const EsProbeConsumer consumer = {
    .features = EVALSNOOP_FEATURE_LINES,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .fold = fold,
    .ended = ended,
    .collected = collected,
};

const EsNeed es_lines_needs[] = {{&es_probes_source, &consumer}, {NULL}};

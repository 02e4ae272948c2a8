/* Besides the counts, the recording gets the program's source, so that it can be read anywhere. */
#include <string.h>

#include "base/text.h"
#include "collect/probes/probes.h"
#include "target/sources.h"

enum {
    LINES_PER_ENTRY = 16,
    LONGEST_SOURCE_LINE = 400,
};

typedef struct {
    EsSources *sources;
    GHashTable *seen; /* the files whose source has been looked for */
    EsTable *source;  /* all of it so far */
} State;

static void *new_state(const EsOptions *options, GError **error)
{
    State state = {es_sources_new(), g_hash_table_new(NULL, NULL), es_table_new(&es_source_schema)};
    return g_memdup2(&state, sizeof state);
}

static void free_state(gpointer data)
{
    State *state = data;
    es_sources_free(state->sources);
    g_hash_table_unref(state->seen);
    es_table_free(state->source);
    g_free(state);
}

static void added(EsProbes *probes, const EsProcess *process)
{
    es_sources_add(((State *)es_probes_state(probes))->sources, process->id, process->pid);
}

/* Without -f, the standard library and installed packages would drown the program. */
static gboolean wants_source(const EsProbes *probes, const char *file)
{
    return es_options_given(es_probes_options(probes), "function") || !strstr(file, "/lib/python3");
}

static void read_source(EsProbes *probes, const EsName *file)
{
    State *state = es_probes_state(probes);
    if (!g_hash_table_add(state->seen, (char *)file->file) || !wants_source(probes, file->file))
        return;
    g_autofree char *text = es_sources_read(state->sources, file->process, file->file);
    guint64 number = 1,
            room = LINES_PER_ENTRY * es_options_number(es_probes_options(probes), "max-entries");
    for (const char *line = text; line && *line && es_table_size(state->source) < room; number++) {
        gsize length = strcspn(line, "\r\n");
        es_table_add(state->source, (EsCell[]){
                                        [ES_SOURCE_FILE].text = file->file,
                                        [ES_SOURCE_LINE].number = number,
                                        [ES_SOURCE_TEXT].text =
                                            es_text_intern(line, MIN(length, LONGEST_SOURCE_LINE)),
                                        [ES_SOURCE_COPIES].number = 1,
                                    });
        line += length;
        line += g_str_has_prefix(line, "\r\n") ? 2 : *line != '\0';
    }
}

static void fold(EsProbes *probes, const struct es_tally_key *key, const struct es_tally *tally)
{
    gboolean ran = key->key.tag == EVALSNOOP_KIND_LINE;
    if (!ran && key->key.tag != EVALSNOOP_KIND_EXECUTABLE)
        return;
    const EsName *file = es_probes_name(probes, key->key.id);
    EsCell row[] = {
        [ES_PROCESS_COLUMN].number = key->process,
        [ES_LINE_FILE].text = *file->file ? file->file : file->name,
        [ES_LINE_NUMBER].number = key->key.other,
        [ES_LINE_COUNT].number = ran ? tally->count : 0,
    };
    if (ran)
        es_probes_add_row(probes, &es_lines_schema, row, tally->count);
    else
        es_probes_add_detail(probes, &es_lines_schema, row, 1);
    read_source(probes, file);
}

/* Each interval's report has the source again. */
static void collected(EsProbes *probes, gboolean last)
{
    const GPtrArray *rows = es_table_rows(((State *)es_probes_state(probes))->source);
    EsTable *table = es_recording_table(es_probes_recording(probes), &es_source_schema);
    for (guint i = es_table_size(table); i < rows->len; i++)
        es_table_add(table, rows->pdata[i]);
}

const EsProbeVerb es_lines_verb = {
    .features = EVALSNOOP_FEATURE_LINES,
    .rows_per_entry = LINES_PER_ENTRY,
    .new_state = new_state,
    .free_state = free_state,
    .added = added,
    .fold = fold,
    .collected = collected,
};

const EsCollector es_lines_collector = ES_PROBE_COLLECTOR(&es_lines_verb);

#include "export/diff.h"

#include <math.h>
#include <string.h>

#include "export/notes.h"
#include "export/paths.h"
#include "recording/merge.h"

const EsSchema es_changes_schema = {
    .name = "changes",
    .rank = ES_CHANGE_AFTER,
    .columns =
        {
            [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS},
            [ES_CHANGE_NAME] = {"name", ES_COLUMN_TEXT},
            [ES_CHANGE_FILE] = {"file", ES_COLUMN_TEXT},
            [ES_CHANGE_BEFORE] = {"before", ES_COLUMN_SUM},
            [ES_CHANGE_AFTER] = {"after", ES_COLUMN_SUM},
        },
};

const EsSchema es_path_changes_schema = {
    .name = "paths",
    .rank = ES_PATH_CHANGE_AFTER,
    .columns =
        {
            [ES_PROCESS_COLUMN] = {"process", ES_COLUMN_PROCESS},
            [ES_PATH_CHANGE_FRAMES] = {"frames", ES_COLUMN_STACK},
            [ES_PATH_CHANGE_BEFORE] = {"before", ES_COLUMN_SUM},
            [ES_PATH_CHANGE_AFTER] = {"after", ES_COLUMN_SUM},
        },
};

typedef struct {
    EsRecording *diff;
    const EsOptions *options;
    EsWeight weight;
    GHashTable *matched; /* frame -> the frame under which it is compared */
    GHashTable *chosen;  /* those of the latter that --function picks */
} Comparison;

static gboolean is_chosen(char *const *globs, const EsFrame *frame)
{
    for (char *const *glob = globs; *glob; glob++)
        if (es_frame_matches(frame, *glob))
            return TRUE;
    return !*globs;
}

/* An edit moves the functions below it, so they are matched without their lines. */
static const EsFrame *match(const Comparison *comparison, const EsFrame *frame)
{
    const EsFrame *matched = g_hash_table_lookup(comparison->matched, frame);
    if (matched)
        return matched;
    EsFrame plain = *frame;
    if (es_options_given(comparison->options, "lines") && frame->line) {
        g_autofree char *place = g_strdup_printf("%s:%u", frame->file, frame->line);
        plain.file = es_pool_text(place);
    }
    for (char *const *prefix = es_options_list(comparison->options, "strip"); *prefix; prefix++) {
        if (g_str_has_prefix(plain.file, *prefix)) {
            const char *rest = plain.file + strlen(*prefix);
            plain.file = es_pool_text(rest + (*rest == '/'));
            break;
        }
    }
    plain.line = plain.first_line = 0;
    matched = es_frame_intern(&plain);
    g_hash_table_insert(comparison->matched, (gpointer)frame, (gpointer)matched);
    if (is_chosen(es_options_list(comparison->options, "function"), frame))
        g_hash_table_add(comparison->chosen, (gpointer)matched);
    return matched;
}

/* Rows without stacks stand on their file, module or family in the flame graph. */
static const char *group_of(const EsSchema *schema, const EsCell *row, const EsFrame *frame)
{
    if (es_column_of_kind(schema, ES_COLUMN_STACK))
        return "";
    guint column = MAX(es_column_named(schema, "module"), es_column_named(schema, "family"));
    return column ? row[column].text : frame->file;
}

/* Adds each row of `table`, times `scale`, to one side. */
static void add_side(const Comparison *comparison, const EsTable *table, gboolean is_after,
                     double scale)
{
    const EsSchema *schema = es_table_schema(table);
    /* Thread ids differ from run to run, so threads are not told apart. */
    g_autoptr(EsPaths) paths =
        es_paths_new(schema, es_path_details(comparison->options) & ~ES_PATH_THREADS);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; r < rows->len; r++) {
        guint64 amount = es_weigh(rows->pdata[r], comparison->weight);
        const EsStack *path = es_path_of(paths, rows->pdata[r]);
        const char *group = group_of(schema, rows->pdata[r], match(comparison, path->frames[0]));
        g_ptr_array_set_size(frames, 0);
        if (*group)
            g_ptr_array_add(frames, (gpointer)es_marker_frame(group));
        gboolean chosen = FALSE;
        for (guint i = 0; i < path->depth; i++) {
            const EsFrame *frame = match(comparison, path->frames[i]);
            chosen = chosen || g_hash_table_contains(comparison->chosen, frame);
            g_ptr_array_add(frames, (gpointer)frame);
        }
        if (!chosen || !amount)
            continue;
        if (scale != 1)
            amount = (guint64)MIN(round((double)amount * scale), 0x1p63);
        const EsFrame *leaf = frames->pdata[frames->len - 1];
        EsCell before = {is_after ? 0 : amount}, after = {is_after ? amount : 0};
        const char *file = *leaf->file ? leaf->file : leaf->image;
        es_table_add(comparison->diff->tables->pdata[0],
                     (EsCell[]){{0}, {.text = leaf->name}, {.text = file}, before, after});
        EsStack stack = {(const EsFrame *const *)frames->pdata, frames->len};
        es_table_add(comparison->diff->tables->pdata[1],
                     (EsCell[]){{0}, {.stack = &stack}, before, after});
    }
}

static void describe(EsRecording *diff, const EsRecording *side, const char *command_key)
{
    g_autofree char *command = es_note_command(side);
    json_object_set_new(diff->settings, command_key, json_string(command));
    es_recording_add_header(diff, side, G_MAXUINT);
}

static double total_of(const EsTable *table, EsWeight weight)
{
    return (double)es_table_total(table, weight.column) +
           (weight.plus ? (double)es_table_total(table, weight.plus) : 0);
}

/* A table that only one side has would make all of it look new. */
static const EsTable *choose_table(const EsRecording *before, const EsRecording *after,
                                   const EsOptions *options)
{
    const EsTable *table = es_path_table(after, options);
    if (es_table_schema(table) != es_table_schema(es_path_table(before, options)))
        return after->tables->pdata[0];
    return table;
}

EsRecording *es_diff(const EsRecording *before, const EsRecording *after, const EsOptions *options)
{
    EsRecording *diff = es_recording_new("diff");
    g_ptr_array_add(diff->tables, es_table_new(&es_changes_schema));
    g_ptr_array_add(diff->tables, es_table_new(&es_path_changes_schema));
    describe(diff, before, "before_command");
    describe(diff, after, "after_command");
    /* The place and the time are those of the later run, not of both. */
    diff->host = after->host;
    diff->start_unix_ns = after->start_unix_ns;
    diff->duration_ns = after->duration_ns;

    const EsTable *newer = choose_table(before, after, options);
    const EsTable *older = es_recording_table(before, es_table_schema(newer));
    EsWeight weight =
        es_weight_choose(es_table_size(newer) ? newer : older, es_options_text(options, "weight"));
    gboolean normalized = es_options_given(options, "normalize") && total_of(older, weight) > 0;
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    Comparison comparison = {diff, options, weight, matched, chosen};
    add_side(&comparison, older, FALSE,
             normalized ? total_of(newer, weight) / total_of(older, weight) : 1);
    add_side(&comparison, newer, TRUE, 1);

    const EsTable *changes = diff->tables->pdata[0];
    json_object_update_new(diff->settings,
                           json_pack("{ss ss ss sb sI sI}", "verb", after->verb, "table",
                                     es_table_schema(newer)->name, "weight", weight.name,
                                     "normalize", normalized, "before",
                                     (json_int_t)es_table_total(changes, ES_CHANGE_BEFORE), "after",
                                     (json_int_t)es_table_total(changes, ES_CHANGE_AFTER)));
    return diff;
}

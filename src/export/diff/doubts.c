#include "export/diff/doubts.h"

#include <string.h>

#include "base/error.h"
#include "export/notes.h"
#include "export/paths.h"
#include "recording/narrow.h"
#include "recording/settings.h"

static const char *const ordinals[] = {"first", "second"};

/* Adds an empty element to `doubts`, for es_set_error() to fill. */
static GError **next_doubt(GPtrArray *doubts)
{
    g_ptr_array_add(doubts, NULL);
    return (GError **)&doubts->pdata[doubts->len - 1];
}

static char *show_setting(const EsRecording *recording, const char *name)
{
    const json_t *value = json_object_get(recording->settings, name);
    if (!value || json_is_true(value))
        return g_strdup(value ? "given" : "not given");
    if (strcmp(name, "duration") == 0 && json_is_integer(value))
        return g_strdup(es_show_duration(json_integer_value(value)).text);
    return json_dumps(value, JSON_ENCODE_ANY);
}

static gboolean matters(const char *name, const EsRecording *diff, const EsDiffConfig *config)
{
    /* Estimates allow for the rate of sampling, so it matters only to a raw count of samples. */
    if (strcmp(name, "frequency") == 0)
        return !config->normalize && strcmp(es_diff_setting(diff, "weight"), "samples") == 0;
    if (strcmp(name, "base") == 0)
        return !config->base;
    if (strcmp(name, "duration") == 0)
        return !config->normalize;
    return strcmp(name, "sample-every") != 0 && !es_setting_is_harmless(name);
}

static void doubt_merge(GPtrArray *doubts, const EsRecording *recording, const char *ordinal,
                        const EsRecording *diff, const EsDiffConfig *config)
{
    const json_t *mixed = json_object_get(recording->settings, ES_SETTING_MIXED);
    for (gsize i = 0; i < json_array_size(mixed); i++) {
        const char *name = json_string_value(json_array_get(mixed, i));
        if (name && matters(name, diff, config))
            es_set_error(
                next_doubt(doubts), ES_ERROR_FAILED, "merge only runs with the same options",
                "the %s recording is a merge of runs that differ in --%.40s", ordinal, name);
    }
}

static void doubt_settings(GPtrArray *doubts, const EsRecording *const *sides,
                           const EsRecording *diff, const EsDiffConfig *config)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    es_settings_find_differences(sides[0]->settings, sides[1]->settings, names);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    for (const GList *at = sorted; at; at = at->next) {
        const char *name = at->data;
        if (!matters(name, diff, config))
            continue;
        if (strcmp(name, ES_SETTING_NARROWED) == 0) {
            es_set_error(next_doubt(doubts), ES_ERROR_FAILED,
                         "compare the whole recordings, and give -f to diff",
                         "only one of the recordings was narrowed by `report -f`, or each to "
                         "other functions");
            continue;
        }
        g_autofree char *then = show_setting(sides[0], name), *now = show_setting(sides[1], name);
        es_set_error(
            next_doubt(doubts), ES_ERROR_FAILED, "record both with the same options",
            "the recordings differ in %s--%.40s: %.200s in the first, %.200s in the second",
            strcmp(name, "function") == 0 ? "-f or " : "", name, then, now);
    }
}

/* The set of the frames in a table's paths. A row with no stack counts as one frame. */
static GHashTable *frames_of(const EsTable *table)
{
    GHashTable *frames = g_hash_table_new(NULL, NULL);
    g_autoptr(EsPaths) paths = es_paths_new(es_table_schema(table), 0);
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; r < rows->len; r++) {
        const EsStack *path = es_path_of(paths, rows->pdata[r]);
        for (guint i = 0; i < path->depth; i++)
            g_hash_table_add(frames, (gpointer)path->frames[i]);
    }
    return frames;
}

static gboolean is_matched(gpointer frame, gpointer same, gpointer glob)
{
    return es_frame_matches(frame, glob);
}

/* Doubts each -f pattern of a recording that matches none of its rows. Where rows do not name the
 * functions that matched, as in `lines` and `trace`, only an empty table shows that. */
static void doubt_recorded_patterns(GPtrArray *doubts, const EsRecording *recording,
                                    const char *ordinal)
{
    enum {
        MAX_PATTERNS = 2048
    };
    const json_t *globs = json_object_get(recording->settings, "function");
    const EsTable *table = recording->tables->pdata[0];
    const EsSchema *schema = es_table_schema(table);
    if (!globs || (es_table_size(table) && !schema->names_matches))
        return;
    g_autoptr(GHashTable) frames = frames_of(table);
    for (gsize i = 0; i < MIN(json_array_size(globs), MAX_PATTERNS); i++) {
        const char *glob = json_string_value(json_array_get(globs, i));
        if (glob && !g_hash_table_find(frames, is_matched, (char *)glob))
            es_set_error(
                next_doubt(doubts), ES_ERROR_FAILED, "check the pattern, and that the workload ran",
                "the %s recording was made with -f '%.200s', which matched nothing", ordinal, glob);
    }
}

static void doubt_patterns(GPtrArray *doubts, const EsRecording *const *sides,
                           const EsRecording *diff, const char *const *globs)
{
    if (!globs)
        return;
    g_autoptr(GHashTable) then =
        frames_of(es_recording_table_named(sides[0], es_diff_setting(diff, "table")));
    g_autoptr(GHashTable) now =
        frames_of(es_recording_table_named(sides[1], es_diff_setting(diff, "table")));
    for (; *globs; globs++) {
        gboolean was_there = g_hash_table_find(then, is_matched, (char *)*globs) != NULL;
        if (g_hash_table_find(now, is_matched, (char *)*globs))
            continue;
        es_set_error(
            next_doubt(doubts), ES_ERROR_FAILED,
            "a pattern covers the whole qualified name; check it against `evalsnoop report`",
            "-f '%s' matches nothing%s", *globs,
            was_there ? " in the second recording"
                      : ", so neither recording has anything to compare for it");
    }
}

GPtrArray *es_diff_doubts(const EsRecording *before, const EsRecording *after,
                          const EsRecording *diff, const EsDiffConfig *config)
{
    const EsRecording *const sides[] = {before, after};
    GPtrArray *doubts = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    for (int side = 0; side < 2; side++) {
        g_autofree char *ending = es_note_ending(sides[side]);
        if (ending)
            es_set_error(next_doubt(doubts), ES_ERROR_FAILED,
                         "record a run that succeeds, to its end", "in the %s recording, the %s",
                         ordinals[side], ending);
        doubt_merge(doubts, sides[side], ordinals[side], diff, config);
    }
    doubt_settings(doubts, sides, diff, config);
    for (int side = 0; side < 2; side++)
        doubt_recorded_patterns(doubts, sides[side], ordinals[side]);
    doubt_patterns(doubts, sides, diff, config->functions);
    return doubts;
}

char *es_diff_edits(const EsRecording *before, const EsRecording *after)
{
    const EsSchema *schema = es_table_schema(before->tables->pdata[0]);
    guint file = es_column_named(schema, "file"), version = es_column_named(schema, "version");
    if (!version)
        return NULL;
    const GPtrArray *rows = es_table_rows(before->tables->pdata[0]);
    g_autoptr(GHashTable) versions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        g_hash_table_insert(versions, (char *)row[file].text, (char *)row[version].text);
    }
    g_autoptr(GString) files = g_string_new(NULL);
    rows = es_table_rows(after->tables->pdata[0]);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const char *older = g_hash_table_lookup(versions, row[file].text);
        if (older && *older && *row[version].text && older != row[version].text) {
            g_string_append_printf(files, "%s%s", files->len ? ", " : "", row[file].text);
            g_hash_table_remove(versions, row[file].text);
        }
    }
    return files->len
               ? g_strconcat("lines are matched by their numbers, but the text has changed in ",
                             files->str, NULL)
               : NULL;
}

#include "recording/narrow.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* The columns by which a table's rows tell of functions; 0 for those that it lacks. */
typedef struct {
    guint stack, name, file, caller_name, caller_file;
} Clues;

static Clues clues_of(const EsSchema *schema)
{
    return (Clues){es_column_of_kind(schema, ES_COLUMN_STACK), es_column_named(schema, "name"),
                   es_column_named(schema, "file"), es_column_named(schema, "caller_name"),
                   es_column_named(schema, "caller_file")};
}

/* A table with files and no functions can be narrowed only to whole files. */
static gboolean can_narrow(const EsSchema *schema, const char *const *globs)
{
    Clues clues = clues_of(schema);
    if (clues.stack || (clues.name && clues.file))
        return TRUE;
    for (; *globs; globs++)
        if (!g_str_has_suffix(*globs, ":*"))
            return FALSE;
    return clues.file != 0;
}

/* The text of a file is no measurement, so it may stay beside the rows of some of its functions. */
static gboolean stays_whole(const EsSchema *schema, const char *const *globs)
{
    return schema->is_auxiliary || (schema->is_of_files && !can_narrow(schema, globs));
}

static const EsFrame *function_at(const EsCell *row, guint name, guint file)
{
    const char *none = es_intern("");
    return es_frame_intern(&(EsFrame){name ? row[name].text : none, row[file].text, none});
}

/* Replaces the contents of `frames` by the functions that the row tells of. */
static void find_functions(const Clues *clues, const EsCell *row, GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (guint i = 0; clues->stack && i < row[clues->stack].stack->depth; i++)
        g_ptr_array_add(frames, (gpointer)row[clues->stack].stack->frames[i]);
    if (!clues->stack)
        g_ptr_array_add(frames, (gpointer)function_at(row, clues->name, clues->file));
    if (clues->caller_name)
        g_ptr_array_add(frames, (gpointer)function_at(row, clues->caller_name, clues->caller_file));
}

/* What a recording has to match the globs against. */
typedef struct {
    GHashTable *functions;     /* a set of frames */
    const EsRecording *beyond; /* a part with rows that cannot be narrowed, if there is one */
} Survey;

static void survey(const EsRecording *recording, const char *const *globs, Survey *found)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint t = 0; t < recording->tables->len; t++) {
        const EsSchema *schema = es_table_schema(recording->tables->pdata[t]);
        const GPtrArray *rows = es_table_rows(recording->tables->pdata[t]);
        if (stays_whole(schema, globs))
            continue;
        if (!can_narrow(schema, globs)) {
            found->beyond = rows->len ? recording : found->beyond;
            continue;
        }
        Clues clues = clues_of(schema);
        for (guint r = 0; r < rows->len; r++) {
            find_functions(&clues, rows->pdata[r], frames);
            for (guint i = 0; i < frames->len; i++)
                g_hash_table_add(found->functions, frames->pdata[i]);
        }
    }
    for (guint i = 0; i < recording->parts->len; i++)
        survey(recording->parts->pdata[i], globs, found);
}

GHashTable *es_recording_functions(const EsRecording *recording)
{
    Survey found = {g_hash_table_new(NULL, NULL)};
    survey(recording, (const char *[]){"*", NULL}, &found);
    return found.functions;
}

static gboolean refuse(const EsRecording *recording, GError **error)
{
    const char *verb = recording->contents->verb;
    gboolean has_files = can_narrow(recording->contents->schemas[0], (const char *[]){":*", NULL});
    g_autofree char *hint =
        g_strdup_printf("%srecord it again with `evalsnoop %s -f GLOB`",
                        has_files ? "choose whole files, as in -f 'app.py:*', or " : "", verb);
    return es_misuse(error, hint, "-f cannot narrow this recording of %s: it names no functions",
                     verb);
}

static gboolean is_matched(gpointer frame, gpointer same, gpointer glob)
{
    return es_frame_matches(frame, glob);
}

static gboolean fail_unmatched(GHashTable *functions, const char *glob, GError **error)
{
    g_autofree char *loose = g_strconcat("*", glob, "*", NULL);
    const EsFrame *near = g_hash_table_find(functions, is_matched, loose);
    g_autofree char *hint =
        near
            ? g_strdup_printf("a pattern covers the whole qualified name, as in '%.200s': try '%s'",
                              near->name, loose)
            : g_strdup("`evalsnoop report -n 0` without -f lists what it has");
    return es_fail(error, hint, "-f '%s' matches no function in the recording", glob);
}

gboolean es_narrowing_check(const EsRecording *recording, const char *const *globs, GError **error)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    Survey found = {functions};
    survey(recording, globs, &found);
    if (found.beyond && !g_hash_table_size(functions))
        return refuse(found.beyond, error);
    gboolean has_match = FALSE;
    for (; *globs; globs++) {
        g_autoptr(GError) unmatched = NULL;
        if (g_hash_table_find(functions, is_matched, (char *)*globs)) {
            has_match = TRUE;
        } else if (!has_match && !globs[1]) {
            return fail_unmatched(functions, *globs, error);
        } else {
            fail_unmatched(functions, *globs, &unmatched);
            es_say_error("warning: ", unmatched);
        }
    }
    return TRUE;
}

static guint call_hash(gconstpointer call)
{
    return g_int64_hash(call) * 31 + g_int64_hash((const guint64 *)call + 1);
}

static gboolean call_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, 2 * sizeof(guint64)) == 0;
}

/* In a trace, an exception has a name of its own, and the `id` of the call that it arose in. */
static void keep_events_of_calls(const GPtrArray *rows, guint id, GHashTable *kept)
{
    g_autoptr(GHashTable) calls = g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
    for (guint pass = 0; pass < 2; pass++) {
        for (guint r = 0; r < rows->len; r++) {
            EsCell *row = rows->pdata[r];
            guint64 call[] = {row[ES_PROCESS_COLUMN].number, row[id].number};
            if (!pass && row[id].number && g_hash_table_contains(kept, row))
                g_hash_table_add(calls, g_memdup2(call, sizeof call));
            else if (pass && g_hash_table_contains(calls, call))
                g_hash_table_add(kept, row);
        }
    }
}

static void narrow_table(EsTable *table, EsSelector *selector)
{
    Clues clues = clues_of(es_table_schema(table));
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const GPtrArray *rows = es_table_rows(table);
    for (guint r = 0; selector && r < rows->len; r++) {
        find_functions(&clues, rows->pdata[r], frames);
        for (guint i = 0; i < frames->len; i++) {
            if (es_selector_has(selector, frames->pdata[i])) {
                g_hash_table_add(kept, rows->pdata[r]);
                break;
            }
        }
    }
    guint id = es_column_named(es_table_schema(table), "id");
    if (id && !clues.stack)
        keep_events_of_calls(rows, id, kept);
    es_table_keep(table, kept);
}

static gboolean has_text(const json_t *list, const char *text)
{
    for (gsize i = 0; i < json_array_size(list); i++)
        if (g_strcmp0(json_string_value(json_array_get(list, i)), text) == 0)
            return TRUE;
    return FALSE;
}

/* Parts may share the values of their settings, so the list is replaced and not changed. */
static void append_setting(EsRecording *recording, const char *name, json_t *item)
{
    json_t *list = json_array();
    json_array_extend(list, json_object_get(recording->settings, name));
    json_array_append_new(list, item);
    json_object_set_new(recording->settings, name, list);
}

static void leave_out(EsRecording *recording, const char *name)
{
    if (!has_text(json_object_get(recording->settings, ES_SETTING_LEFT_OUT), name))
        append_setting(recording, ES_SETTING_LEFT_OUT, json_string(name));
}

static void narrow_parts(EsRecording *whole, const char *const *globs)
{
    for (guint i = 0; i < whole->parts->len;) {
        EsRecording *part = whole->parts->pdata[i];
        g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
        Survey found = {functions};
        survey(part, globs, &found);
        if (found.beyond && !g_hash_table_size(functions)) {
            leave_out(whole, part->contents->verb);
            g_ptr_array_remove_index(whole->parts, i);
        } else {
            es_recording_narrow(part, globs);
            i++;
        }
    }
}

void es_recording_narrow(EsRecording *recording, const char *const *globs)
{
    g_auto(EsSelector) selector = es_selector_new(globs);
    for (guint t = 0; t < recording->tables->len; t++) {
        EsTable *table = recording->tables->pdata[t];
        const EsSchema *schema = es_table_schema(table);
        if (stays_whole(schema, globs))
            continue;
        narrow_table(table, can_narrow(schema, globs) ? &selector : NULL);
        if (!can_narrow(schema, globs))
            leave_out(recording, schema->name);
    }
    narrow_parts(recording, globs);
    json_t *list = json_array();
    for (; *globs; globs++) {
        g_autofree char *valid = es_text_valid(*globs, strlen(*globs));
        json_array_append_new(list, json_string(valid));
    }
    append_setting(recording, ES_SETTING_NARROWED, list);
}

gboolean es_is_left_out(const EsRecording *recording, const EsSchema *schema)
{
    return has_text(json_object_get(recording->settings, ES_SETTING_LEFT_OUT), schema->name);
}

static void append_texts(GString *text, const json_t *list, const char *between)
{
    for (gsize i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_string_append(g_string_append(text, i ? between : ""),
                            json_string_value(json_array_get(list, i)));
}

char *es_narrowing_text(const EsRecording *recording)
{
    const json_t *steps = json_object_get(recording->settings, ES_SETTING_NARROWED);
    const json_t *left_out = json_object_get(recording->settings, ES_SETTING_LEFT_OUT);
    if (!json_array_size(steps))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (gsize i = 0; i < json_array_size(steps); i++) {
        g_string_append(text, i ? "', and then to '" : "Narrowed to '");
        append_texts(text, json_array_get(steps, i), "' or '");
    }
    g_string_append(text, left_out ? "'. Left out, for they name no functions: " : "'");
    append_texts(text, left_out, ", ");
    return es_text_printable(g_string_append_c(text, '.')->str);
}

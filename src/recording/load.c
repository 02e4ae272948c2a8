/* A file holds one or more recordings. Each is first cut into its top-level members, which shows at
 * once whether it is whole, ours and not too new, and lets keys come in any order. Rows then go
 * straight into the tables of the one merged recording. */
#include "recording/load.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "recording/fields.h"
#include "recording/input.h"
#include "recording/settings.h"

enum {
    MAX_MEMBERS = 1000,
    MAX_HOSTS = 8, /* that a merged recording names */
};

/* The sum of each column so far. While these fit, no sum that a format makes can overflow. */
typedef struct {
    guint64 of[ES_MAX_COLUMNS];
} Totals;

typedef struct {
    EsRecording *recording;
    Totals *totals; /* for each table */
    guint64 lost;
    GPtrArray *hosts;
    GHashTable *disputed;  /* settings that differ between the recordings */
    GHashTable *conflicts; /* those that matter, of this merge or an earlier one */
    guint count;           /* of recordings read */

    GHashTable *members; /* of the recording being read: key -> EsSpan */
    GPtrArray *frames;
    GPtrArray *stack;
    guint table;
    void (*read_item)(const json_t *item, void *loader, EsFault *fault);
} Loader;

static void loader_clear(Loader *loader)
{
    g_clear_pointer(&loader->recording, es_recording_free);
    g_free(loader->totals);
    g_ptr_array_unref(loader->hosts);
    g_hash_table_unref(loader->disputed);
    g_hash_table_unref(loader->conflicts);
    g_hash_table_unref(loader->members);
    g_ptr_array_unref(loader->frames);
    g_ptr_array_unref(loader->stack);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_clear)

static void read_process(const json_t *item, void *context, EsFault *fault)
{
    Loader *loader = context;
    es_recording_add_process(loader->recording, es_field_process(item, "id", fault),
                             es_field_text(item, "command", fault),
                             es_field_text(item, "runtime", fault));
}

static void read_frame(const json_t *item, void *context, EsFault *fault)
{
    Loader *loader = context;
    g_ptr_array_add(loader->frames, (gpointer)es_field_frame(item, fault));
}

static void read_row(const json_t *item, void *context, EsFault *fault)
{
    Loader *loader = context;
    EsTable *table = loader->recording->tables->pdata[loader->table];
    const EsColumn *columns = es_table_schema(table)->columns;
    guint64 *totals = loader->totals[loader->table].of;
    EsCell row[ES_MAX_COLUMNS] = {{0}};
    EsStack stack;
    for (guint i = 0; columns[i].name; i++) {
        const char *key = columns[i].name;
        switch (columns[i].kind) {
        case ES_COLUMN_PROCESS:
            row[i].number = es_field_process(item, key, fault);
            /* Text reports go by the list of processes, and must not leave a row out. */
            if (row[i].number && !g_tree_lookup(loader->recording->processes, &row[i].number))
                es_recording_add_process(loader->recording, row[i].number, "", "unknown");
            break;
        case ES_COLUMN_TEXT:
            row[i].text = es_field_text(item, key, fault);
            break;
        case ES_COLUMN_STACK:
            g_ptr_array_set_size(loader->stack, 0);
            es_field_stack(item, key, loader->frames, loader->stack, fault);
            stack = (EsStack){(const EsFrame *const *)loader->stack->pdata, loader->stack->len};
            row[i].stack = &stack;
            break;
        case ES_COLUMN_HISTOGRAM:
            row[i].histogram = es_field_histogram(item, key, &totals[i], fault);
            break;
        default:
            row[i].number = es_field_number(item, key, fault);
            if (columns[i].kind == ES_COLUMN_SUM)
                es_field_tally(&totals[i], row[i].number, key, fault);
        }
    }
    if (!fault->key)
        es_table_add(table, row);
    for (guint i = 0; columns[i].name; i++)
        if (columns[i].kind == ES_COLUMN_HISTOGRAM && row[i].histogram)
            g_array_unref(row[i].histogram);
}

static gboolean visit_item(const char *key, const EsSpan *span, void *context, GError **error)
{
    Loader *loader = context;
    if (*span->start != '{')
        return es_span_fail(span, error, "an object was expected");
    json_auto_t *item = es_span_parse(span, error);
    if (!item)
        return FALSE;
    EsFault fault = {0};
    loader->read_item(item, loader, &fault);
    return es_fault_check(&fault, span, error);
}

static gboolean read_list(Loader *loader, const char *key,
                          void (*read_item)(const json_t *, void *, EsFault *), GError **error)
{
    const EsSpan *span = g_hash_table_lookup(loader->members, key);
    if (span && *span->start != '[')
        return es_span_fail(span, error, "\"%s\" must be a list", key);
    loader->read_item = read_item;
    return !span || es_span_each(span, visit_item, loader, error);
}

/* Parses the member `key`, if there is one, into `header`. */
static gboolean parse_member(const Loader *loader, const char *key, json_t *header, GError **error)
{
    const EsSpan *span = g_hash_table_lookup(loader->members, key);
    return !span || json_object_set_new(header, key, es_span_parse(span, error)) == 0;
}

static gboolean read_identity(Loader *loader, GError **error)
{
    json_auto_t *header = json_object();
    if (!parse_member(loader, "format_version", header, error) ||
        !parse_member(loader, "verb", header, error))
        return FALSE;
    EsFault fault = {0};
    guint64 version = es_field_number(header, "format_version", &fault);
    const char *verb = es_field_text(header, "verb", &fault);
    if (version > ES_FORMAT_VERSION)
        return es_fail(error, "read it with a newer evalsnoop",
                       "it has format version %" G_GUINT64_FORMAT
                       ", and this release reads up to %d",
                       version, ES_FORMAT_VERSION);
    if (!version || !*verb)
        return es_fail(error, ES_RECORDING_HINT, "it is not an evalsnoop recording");
    if (!es_schemas_of(verb))
        return es_fail(error, "give the output of a verb that traces, or use a newer evalsnoop",
                       "this release cannot read the output of '%.40s'", verb);
    if (!loader->recording) {
        loader->recording = es_recording_new(verb);
        loader->totals = g_new0(Totals, loader->recording->tables->len);
    }
    return strcmp(verb, loader->recording->verb) == 0 ||
           es_fail(error, "give recordings of one verb", "it is a recording of %s, not of %s", verb,
                   loader->recording->verb);
}

static void read_settings(Loader *loader, json_t *settings)
{
    json_t *merged = loader->recording->settings;
    if (loader->count)
        es_settings_find_differences(merged, settings, loader->disputed);
    const json_t *mixed = json_object_get(settings, ES_SETTING_MIXED);
    for (gsize i = 0; i < json_array_size(mixed); i++)
        if (json_is_string(json_array_get(mixed, i)))
            g_hash_table_add(loader->conflicts,
                             (char *)g_intern_string(json_string_value(json_array_get(mixed, i))));
    json_object_update_missing(merged, settings);
}

static void read_loss(Loader *loader, json_t *lost, EsFault *fault)
{
    const char *reason;
    json_t *value;
    json_object_foreach(lost, reason, value)
    {
        guint64 count = es_field_number(lost, reason, fault);
        es_field_tally(&loader->lost, count, "lost", fault);
        es_recording_lose_named(loader->recording, reason, count);
    }
}

static gboolean read_header(Loader *loader, const EsSpan *whole, GError **error)
{
    static const char *const keys[] = {"host", "start_unix_ns", "duration_ns", "settings",
                                       "lost", "exit_status",   "interrupted"};
    json_auto_t *header = json_pack("{s{} s{}}", "settings", "lost");
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!parse_member(loader, keys[i], header, error))
            return FALSE;
    EsRecording *recording = loader->recording;
    EsFault fault = {0};
    const char *host = es_field_text(header, "host", &fault);
    if (*host && loader->hosts->len <= MAX_HOSTS && !g_ptr_array_find(loader->hosts, host, NULL))
        g_ptr_array_add(loader->hosts, (char *)(loader->hosts->len < MAX_HOSTS ? host : "..."));
    guint64 start = es_field_number(header, "start_unix_ns", &fault);
    if (start && (!recording->start_unix_ns || start < recording->start_unix_ns))
        recording->start_unix_ns = start;
    es_field_tally(&recording->duration_ns, es_field_number(header, "duration_ns", &fault),
                   "duration_ns", &fault);
    guint64 status = es_field_number(header, "exit_status", &fault);
    if (recording->exit_status <= 0 && json_object_get(header, "exit_status"))
        recording->exit_status = (int)MIN(status, G_MAXUINT8);
    recording->interrupted |= json_is_true(json_object_get(header, "interrupted"));
    json_t *settings = json_object_get(header, "settings"), *lost = json_object_get(header, "lost");
    if (!json_is_object(settings) || !json_is_object(lost))
        es_fault(&fault, json_is_object(lost) ? "settings" : "lost", "must be an object");
    read_settings(loader, settings);
    read_loss(loader, lost, &fault);
    return es_fault_check(&fault, whole, error);
}

static gboolean visit_member(const char *key, const EsSpan *span, void *context, GError **error)
{
    Loader *loader = context;
    if (g_hash_table_size(loader->members) == MAX_MEMBERS)
        return es_fail(error, ES_RECORDING_HINT, "it is not an evalsnoop recording");
    return g_hash_table_insert(loader->members, g_strdup(key), g_memdup2(span, sizeof *span)) ||
           es_span_fail(span, error, "\"%.40s\" is given twice", key);
}

static gboolean read_recording(Loader *loader, const EsSpan *whole, GError **error)
{
    if (*whole->start != '{')
        return es_span_fail(whole, error, "this is not the start of a recording");
    g_hash_table_remove_all(loader->members);
    g_ptr_array_set_size(loader->frames, 0);
    if (!es_span_each(whole, visit_member, loader, error) || !read_identity(loader, error) ||
        !read_header(loader, whole, error) ||
        !read_list(loader, "processes", read_process, error) ||
        !read_list(loader, "frames", read_frame, error))
        return FALSE;
    const GPtrArray *tables = loader->recording->tables;
    for (loader->table = 0; loader->table < tables->len; loader->table++)
        if (!read_list(loader, es_table_schema(tables->pdata[loader->table])->name, read_row,
                       error))
            return FALSE;
    loader->count++;
    return TRUE;
}

static gboolean read_file(Loader *loader, const char *path, GError **error)
{
    g_autoptr(GString) text = es_source_read(path, error);
    if (!text)
        return FALSE;
    EsSpan rest = {text->str, text->str, text->str + text->len}, whole;
    if (es_span_is_blank(&rest))
        return es_fail(error, ES_RECORDING_HINT, "it is empty");
    do {
        if (!es_span_take(&rest, &whole, error) || !read_recording(loader, &whole, error))
            return FALSE;
    } while (!es_span_is_blank(&rest));
    return TRUE;
}

/* A merged recording claims only the settings that hold for all of its parts. */
static void settle(Loader *loader)
{
    json_t *settings = loader->recording->settings;
    g_hash_table_remove(loader->disputed, "per-process"); /* each row says whose it is */
    g_autoptr(GList) keys = g_hash_table_get_keys(loader->disputed);
    keys = g_list_sort(keys, (GCompareFunc)strcmp);
    for (const GList *key = keys; key; key = key->next) {
        json_object_del(settings, key->data);
        if (es_setting_is_harmless(key->data))
            continue;
        es_say("warning: merging recordings that differ in --%.40s", (char *)key->data);
        g_hash_table_add(loader->conflicts, key->data);
    }
    if (loader->count > 1)
        json_object_del(settings, "interval");
    g_autoptr(GList) mixed =
        g_list_sort(g_hash_table_get_keys(loader->conflicts), (GCompareFunc)strcmp);
    if (mixed)
        json_object_set_new(settings, ES_SETTING_MIXED, json_array());
    for (const GList *key = mixed; key; key = key->next)
        json_array_append_new(json_object_get(settings, ES_SETTING_MIXED), json_string(key->data));
    g_ptr_array_add(loader->hosts, NULL);
    g_autofree char *hosts = g_strjoinv(", ", (char **)loader->hosts->pdata);
    loader->recording->host = g_intern_string(hosts);
}

EsRecording *es_recording_load(char *const *paths, GError **error)
{
    g_auto(Loader) loader = {
        .hosts = g_ptr_array_new(),
        .disputed = g_hash_table_new(g_str_hash, g_str_equal),
        .conflicts = g_hash_table_new(NULL, NULL),
        .members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .frames = g_ptr_array_new(),
        .stack = g_ptr_array_new(),
    };
    do {
        if (!read_file(&loader, *paths, error)) {
            g_autofree char *name =
                es_text_printable(strcmp(*paths, "-") == 0 ? "standard input" : *paths);
            g_prefix_error(error, "cannot read %s: ", name);
            return NULL;
        }
    } while (*++paths);
    settle(&loader);
    return g_steal_pointer(&loader.recording);
}

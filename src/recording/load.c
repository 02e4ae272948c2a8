/* A file holds one or more recordings, each a JSON object. An object is first cut into its
 * top-level members without parsing them. That shows at once whether it is whole, ours and not too
 * new, and lets keys come in any order. Rows are then parsed one by one, straight into the tables
 * of the one merged recording. A recording of several verbs has a part for each, which is read in
 * the same way and merged with the other parts of that verb. */
#include "recording/load.h"

#include <string.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "recording/fields.h"
#include "recording/input.h"
#include "recording/settings.h"

enum {
    MAX_MEMBERS = 1000,
    MAX_HOSTS = 8, /* that a merged recording names; any more become "..." */
};

/* The sum of each column so far. While these fit, no sum that a format makes can overflow. */
typedef struct {
    guint64 of[ES_MAX_COLUMNS];
} Totals;

/* Merges the recordings of one verb. */
typedef struct Loader {
    EsContentsFinder find;
    const EsContents *only; /* the one part to read, or NULL */
    gboolean is_part;
    EsRecording *recording;
    GPtrArray *parts; /* a Loader for each of its parts */
    char *part_names; /* of the latest recording that had parts */
    Totals *totals;   /* for each table */
    guint64 lost;
    GPtrArray *hosts;
    GHashTable *disputed;  /* settings that differ between the recordings */
    GHashTable *conflicts; /* those that change what is counted, also from earlier merges */
    guint count;           /* of recordings read */
    gboolean has_dropped_columns;

    GHashTable *members; /* of the recording being read: key -> EsSpan */
    GPtrArray *frames;
    GPtrArray *stack;
    guint table;
    void (*read_item)(const json_t *item, struct Loader *loader, EsFault *fault);
} Loader;

static void loader_free(Loader *loader)
{
    g_clear_pointer(&loader->recording, es_recording_free);
    g_ptr_array_unref(loader->parts);
    g_free(loader->part_names);
    g_free(loader->totals);
    g_ptr_array_unref(loader->hosts);
    g_hash_table_unref(loader->disputed);
    g_hash_table_unref(loader->conflicts);
    g_ptr_array_unref(loader->frames);
    g_ptr_array_unref(loader->stack);
    g_free(loader);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loader, loader_free)

static Loader *loader_new(EsContentsFinder find, const EsContents *only)
{
    Loader loader = {
        find,
        only,
        .parts = g_ptr_array_new_with_free_func((GDestroyNotify)loader_free),
        .hosts = g_ptr_array_new(),
        .disputed = g_hash_table_new(g_str_hash, g_str_equal),
        .conflicts = g_hash_table_new(NULL, NULL),
        .frames = g_ptr_array_new(),
        .stack = g_ptr_array_new(),
    };
    return g_memdup2(&loader, sizeof loader);
}

static void read_process(const json_t *item, Loader *loader, EsFault *fault)
{
    EsProcessInfo *process = es_recording_add_process(
        loader->recording, es_field_process(item, "id", fault),
        es_field_text(item, "command", fault), es_field_text(item, "runtime", fault));
    process->has_agent = json_is_true(json_object_get(item, "agent"));
    process->is_unprobed = json_is_true(json_object_get(item, "unprobed"));
    process->lacks_gil = json_is_true(json_object_get(item, "no_gil"));
    EsService service = {es_field_text(item, "service", fault), es_field_text(item, "pod", fault),
                         es_field_text(item, "namespace", fault),
                         es_field_text(item, "container", fault)};
    es_service_set(&process->service, &service);
}

static void read_frame(const json_t *item, Loader *loader, EsFault *fault)
{
    g_ptr_array_add(loader->frames, (gpointer)es_field_frame(item, fault));
}

static void read_row(const json_t *item, Loader *loader, EsFault *fault)
{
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
            /* Text reports find rows through the list of processes, so each must be listed. */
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
                es_field_add_up(&totals[i], row[i].number, key, fault);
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
                          void (*read_item)(const json_t *, Loader *, EsFault *), GError **error)
{
    const EsSpan *span = g_hash_table_lookup(loader->members, key);
    if (span && *span->start != '[')
        return es_span_fail(span, error, "\"%s\" must be a list", key);
    loader->read_item = read_item;
    return !span || es_span_each(span, visit_item, loader, error);
}

/* Parses the member `key`, if there is one, into `header`. */
static gboolean parse_member(GHashTable *members, const char *key, json_t *header, GError **error)
{
    const EsSpan *span = g_hash_table_lookup(members, key);
    return !span || json_object_set_new(header, key, es_span_parse(span, error)) == 0;
}

static gboolean read_verb(GHashTable *members, const char **verb, GError **error)
{
    json_auto_t *header = json_object();
    if (!parse_member(members, "format_version", header, error) ||
        !parse_member(members, "verb", header, error))
        return FALSE;
    EsFault fault = {0};
    guint64 version = es_field_number(header, "format_version", &fault);
    *verb = es_field_text(header, "verb", &fault);
    if (version > ES_FORMAT_VERSION)
        return es_fail(error, "read it with a newer evalsnoop",
                       "it has format version %" G_GUINT64_FORMAT
                       ", and this release reads up to %d",
                       version, ES_FORMAT_VERSION);
    return (version && **verb) ||
           es_fail(error, ES_RECORDING_HINT, "it is not an evalsnoop recording");
}

/* The first recording decides the verb, unless one part was asked for. */
static gboolean accept_verb(Loader *loader, const char *verb, GError **error)
{
    gboolean is_record = strcmp(verb, es_record_contents.verb) == 0;
    const EsContents *contents = is_record ? &es_record_contents : loader->find(verb);
    if (!contents)
        return es_fail(error,
                       loader->is_part
                           ? "read the other parts with --part, or use a newer evalsnoop"
                           : "give the output of a verb that traces, or use a newer evalsnoop",
                       "this release cannot read the output of '%.40s'", verb);
    if (!loader->recording) {
        loader->recording = es_recording_new(loader->only ? loader->only : contents);
        loader->totals = g_new0(Totals, loader->recording->tables->len);
    }
    const EsContents *merged = loader->recording->contents;
    return strcmp(verb, merged->verb) == 0 ||
           es_fail(
               error,
               is_record || merged == &es_record_contents
                   ? "give recordings of one verb, or choose the part that they share with --part"
                   : "give recordings of one verb",
               "it is a recording of %s, not of %s", verb, merged->verb);
}

/* If one of the recordings lacks some columns, their sums over the others would mislead. So the
 * merge keeps only what all have. */
static void match_contents(Loader *loader, json_t *settings)
{
    const EsContents *present = loader->recording->contents;
    const EsContents *full = present == &es_record_contents ? present : loader->find(present->verb);
    if (es_contents_under(full, settings) == present)
        return;
    if (loader->count && !loader->has_dropped_columns)
        es_say("warning: some of the recordings were made with --%s, so the merge has only what "
               "those have",
               full->reducing_flag);
    loader->has_dropped_columns |= loader->count > 0;
    if (present == full)
        es_recording_reduce(loader->recording);
    json_object_set_new(settings, full->reducing_flag, json_true());
    json_object_set_new(loader->recording->settings, full->reducing_flag, json_true());
}

static void read_settings(Loader *loader, json_t *settings)
{
    json_t *merged = loader->recording->settings;
    match_contents(loader, settings);
    if (loader->count)
        es_settings_find_differences(merged, settings, loader->disputed);
    const json_t *mixed = json_object_get(settings, ES_SETTING_MIXED);
    for (gsize i = 0; i < json_array_size(mixed); i++)
        if (json_is_string(json_array_get(mixed, i)))
            g_hash_table_add(loader->conflicts,
                             (char *)es_constant(json_string_value(json_array_get(mixed, i))));
    json_object_update_missing(merged, settings);
}

static void read_loss(Loader *loader, json_t *lost, EsFault *fault)
{
    const char *reason;
    json_t *value;
    json_object_foreach(lost, reason, value)
    {
        guint64 count = es_field_number(lost, reason, fault);
        es_field_add_up(&loader->lost, count, "lost", fault);
        es_recording_lose_named(loader->recording, reason, count);
    }
}

static gboolean read_header(Loader *loader, const EsSpan *whole, GError **error)
{
    static const char *const keys[] = {"host", "start_unix_ns", "duration_ns", "settings",
                                       "lost", "exit_status",   "interrupted"};
    json_auto_t *header = json_pack("{s{} s{}}", "settings", "lost");
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!parse_member(loader->members, keys[i], header, error))
            return FALSE;
    EsRecording *recording = loader->recording;
    EsFault fault = {0};
    const char *host = es_field_text(header, "host", &fault);
    if (*host && loader->hosts->len <= MAX_HOSTS && !g_ptr_array_find(loader->hosts, host, NULL))
        g_ptr_array_add(loader->hosts, (char *)(loader->hosts->len < MAX_HOSTS ? host : "..."));
    guint64 start = es_field_number(header, "start_unix_ns", &fault);
    if (start && (!recording->start_unix_ns || start < recording->start_unix_ns))
        recording->start_unix_ns = start;
    es_field_add_up(&recording->duration_ns, es_field_number(header, "duration_ns", &fault),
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

static gboolean visit_member(const char *key, const EsSpan *span, void *members, GError **error)
{
    if (g_hash_table_size(members) == MAX_MEMBERS)
        return es_fail(error, ES_RECORDING_HINT, "it is not an evalsnoop recording");
    return g_hash_table_insert(members, g_strdup(key), g_memdup2(span, sizeof *span)) ||
           es_span_fail(span, error, "\"%.40s\" is given twice", key);
}

/* Returns key -> EsSpan for the members of one recording, and sets `verb`. */
static GHashTable *cut_into_members(const EsSpan *whole, const char **verb, GError **error)
{
    g_autoptr(GHashTable) members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    gboolean is_cut = (*whole->start == '{' ||
                       es_span_fail(whole, error, "this is not the start of a recording")) &&
                      es_span_each(whole, visit_member, members, error) &&
                      read_verb(members, verb, error);
    return is_cut ? g_steal_pointer(&members) : NULL;
}

static gboolean read_members(Loader *loader, const EsSpan *whole, GHashTable *members,
                             const char *verb, GError **error)
{
    loader->members = members;
    g_ptr_array_set_size(loader->frames, 0);
    if (!accept_verb(loader, verb, error) || !read_header(loader, whole, error) ||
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

static Loader *loader_of_part(Loader *whole, const char *verb)
{
    for (guint i = 0; i < whole->parts->len; i++) {
        Loader *part = whole->parts->pdata[i];
        if (strcmp(part->recording->contents->verb, verb) == 0)
            return part;
    }
    Loader *part = loader_new(whole->find, NULL);
    part->is_part = TRUE;
    g_ptr_array_add(whole->parts, part);
    return part;
}

typedef struct {
    Loader *loader;
    GPtrArray *verbs; /* of the parts so far */
} PartList;

static gboolean visit_part(const char *key, const EsSpan *span, void *context, GError **error)
{
    PartList *list = context;
    Loader *loader = list->loader;
    const char *verb;
    g_autoptr(GHashTable) members = cut_into_members(span, &verb, error);
    if (!members)
        return FALSE;
    if (strcmp(verb, es_record_contents.verb) == 0 || list->verbs->len == MAX_MEMBERS ||
        g_ptr_array_find(list->verbs, verb, NULL))
        return es_span_fail(span, error, "each part must be of another verb");
    g_ptr_array_add(list->verbs, (char *)verb);
    if (loader->only && strcmp(verb, loader->only->verb) != 0)
        return TRUE;
    return read_members(loader->only ? loader : loader_of_part(loader, verb), span, members, verb,
                        error);
}

static gboolean read_parts(Loader *loader, const EsSpan *whole, GHashTable *members, GError **error)
{
    const EsSpan *span = g_hash_table_lookup(members, "parts");
    g_autoptr(GPtrArray) verbs = g_ptr_array_new_null_terminated(8, NULL, TRUE);
    if (span && *span->start == '[' &&
        !es_span_each(span, visit_part, &(PartList){loader, verbs}, error))
        return FALSE;
    g_free(loader->part_names);
    loader->part_names = g_strjoinv(", ", (char **)verbs->pdata);
    return verbs->len || es_span_fail(whole, error, "\"parts\" must be a list of recordings");
}

static gboolean read_recording(Loader *loader, const EsSpan *whole, GError **error)
{
    const char *verb;
    g_autoptr(GHashTable) members = cut_into_members(whole, &verb, error);
    if (!members)
        return FALSE;
    if (strcmp(verb, es_record_contents.verb) != 0)
        return read_members(loader, whole, members, verb, error);
    return (loader->only || read_members(loader, whole, members, verb, error)) &&
           read_parts(loader, whole, members, error);
}

static gboolean read_file(Loader *loader, const char *path, GError **error)
{
    g_autoptr(GString) text = es_input_read(path, error);
    if (!text)
        return FALSE;
    EsSpan rest = {text->str, text->str, text->str + text->len}, whole;
    if (es_span_is_blank(&rest))
        return es_fail(error, ES_RECORDING_HINT, "it is empty");
    guint count = loader->count;
    do {
        if (!es_span_take(&rest, &whole, error) || !read_recording(loader, &whole, error))
            return FALSE;
    } while (!es_span_is_blank(&rest));
    if (loader->count > count)
        return TRUE;
    g_autofree char *hint = g_strdup_printf("its parts are: %.200s", loader->part_names);
    return es_fail(error, hint, "it has no part %s", loader->only->verb);
}

/* A merged recording claims only the settings that hold for all that went into it. */
static EsRecording *finish(Loader *loader)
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
    loader->recording->host = es_constant(hosts);
    if (loader->recording->contents->trim)
        loader->recording->contents->trim(loader->recording);
    for (guint i = 0; i < loader->parts->len; i++) {
        Loader *part = loader->parts->pdata[i];
        if (part->count < loader->count)
            es_say("warning: only %u of the %u recordings have a part %s", part->count,
                   loader->count, part->recording->contents->verb);
        g_ptr_array_add(loader->recording->parts, finish(part));
    }
    return g_steal_pointer(&loader->recording);
}

EsRecording *es_recording_load(const char *const *paths, EsContentsFinder find,
                               const EsContents *part, GError **error)
{
    g_autoptr(Loader) loader = loader_new(find, part);
    do {
        if (!read_file(loader, *paths, error)) {
            g_autofree char *name =
                es_text_printable(strcmp(*paths, "-") == 0 ? "standard input" : *paths);
            g_prefix_error(error, "cannot read %s: ", name);
            return NULL;
        }
    } while (*++paths);
    return finish(loader);
}

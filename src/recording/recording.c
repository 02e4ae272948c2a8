#include "recording/recording.h"

#include <string.h>

#include "base/pool.h"
#include "base/text.h"

#define LOSS_ROW(constant, key, text) {key, text},

static const struct {
    const char *key, *text;
} losses[ES_LOSS_COUNT] = {ES_LOSSES(LOSS_ROW)};

const EsContents es_record_contents = {"record", "What the program did"};

gboolean es_contents_have(const EsContents *contents, gboolean (*test)(const EsSchema *schema))
{
    for (const EsSchema *const *schema = contents->schemas; *schema; schema++)
        if (test(*schema))
            return TRUE;
    return FALSE;
}

const EsContents *es_contents_under(const EsContents *contents, const json_t *settings)
{
    return contents->reduced && json_is_true(json_object_get(settings, contents->reducing_flag))
               ? contents->reduced
               : contents;
}

static int compare_processes(gconstpointer a, gconstpointer b, gpointer unused)
{
    guint64 x = *(const guint64 *)a, y = *(const guint64 *)b;
    return (x > y) - (x < y);
}

static int compare_reasons(gconstpointer a, gconstpointer b, gpointer unused)
{
    return strcmp(a, b);
}

static void process_free(gpointer data)
{
    EsProcessInfo *process = data;
    g_free(process->command);
    es_service_clear(&process->service);
    g_free(process);
}

EsRecording *es_recording_new(const EsContents *contents)
{
    EsRecording *recording = g_new0(EsRecording, 1);
    recording->contents = contents;
    recording->host = es_intern("");
    recording->exit_status = -1;
    recording->settings = json_object();
    recording->processes = g_tree_new_full(compare_processes, NULL, NULL, process_free);
    recording->lost = g_tree_new_full(compare_reasons, NULL, NULL, g_free);
    recording->tables = g_ptr_array_new_with_free_func((GDestroyNotify)es_table_free);
    recording->parts = g_ptr_array_new_with_free_func((GDestroyNotify)es_recording_free);
    for (const EsSchema *const *schema = contents->schemas; *schema; schema++)
        g_ptr_array_add(recording->tables, es_table_new(*schema));
    return recording;
}

EsRecording *es_recording_new_like(const EsRecording *model)
{
    EsRecording *recording = es_recording_new(model->contents);
    recording->host = model->host;
    recording->start_unix_ns = model->start_unix_ns;
    recording->duration_ns = model->duration_ns;
    json_object_update(recording->settings, model->settings);
    return recording;
}

void es_recording_free(EsRecording *recording)
{
    json_decref(recording->settings);
    g_tree_unref(recording->processes);
    g_tree_unref(recording->lost);
    g_ptr_array_unref(recording->tables);
    g_ptr_array_unref(recording->parts);
    g_free(recording);
}

void es_recording_reduce(EsRecording *recording)
{
    g_autoptr(GPtrArray) full = recording->tables;
    recording->contents = recording->contents->reduced;
    recording->tables = g_ptr_array_new_with_free_func((GDestroyNotify)es_table_free);
    for (guint t = 0; recording->contents->schemas[t]; t++) {
        const GPtrArray *rows = es_table_rows(full->pdata[t]);
        g_ptr_array_add(recording->tables, es_table_new(recording->contents->schemas[t]));
        for (guint r = 0; r < rows->len; r++)
            es_table_add(recording->tables->pdata[t], rows->pdata[r]);
    }
}

EsTable *es_recording_table(const EsRecording *recording, const EsSchema *schema)
{
    for (guint i = 0; i < recording->tables->len; i++)
        if (es_table_schema(recording->tables->pdata[i]) == schema)
            return recording->tables->pdata[i];
    return NULL;
}

const EsTable *es_recording_table_named(const EsRecording *recording, const char *name)
{
    for (guint i = 0; i < recording->tables->len; i++)
        if (strcmp(es_table_schema(recording->tables->pdata[i])->name, name) == 0)
            return recording->tables->pdata[i];
    return NULL;
}

EsRecording *es_recording_part(const EsRecording *recording, const EsContents *contents)
{
    for (guint i = 0; i < recording->parts->len; i++)
        if (strcmp(((const EsRecording *)recording->parts->pdata[i])->contents->verb,
                   contents->verb) == 0)
            return recording->parts->pdata[i];
    return NULL;
}

EsProcessInfo *es_recording_add_process(EsRecording *recording, guint64 id, const char *command,
                                        const char *runtime)
{
    EsProcessInfo *process = g_new(EsProcessInfo, 1);
    *process = (EsProcessInfo){id, g_strdup(command), es_constant(runtime)};
    const char *none = es_intern("");
    process->service = es_service_copy(&(EsService){none, none, none, none});
    g_tree_replace(recording->processes, &process->id, process);
    return process;
}

void es_recording_copy_process(EsRecording *recording, const EsProcessInfo *process)
{
    EsProcessInfo *copy =
        es_recording_add_process(recording, process->id, process->command, process->runtime);
    copy->has_agent = process->has_agent;
    copy->is_unprobed = process->is_unprobed;
    copy->lacks_gil = process->lacks_gil;
    es_service_set(&copy->service, &process->service);
}

guint es_recording_count_unprobed(const EsRecording *recording)
{
    guint count = 0;
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        count += ((const EsProcessInfo *)g_tree_node_value(at))->is_unprobed;
    return count;
}

gboolean es_recording_is_under(const EsRecording *recording)
{
    return json_object_get(recording->settings, "function") != NULL;
}

gboolean es_is_unknown(const EsRecording *recording, const EsColumn *column, const EsCell *row,
                       EsCell cell)
{
    if (column->known_if)
        return !row[column->known_if].number;
    if (!(column->traits & ES_COLUMN_PROBED) || cell.number)
        return FALSE;
    if (es_recording_is_under(recording))
        return TRUE;
    const EsProcessInfo *process =
        g_tree_lookup(recording->processes, &row[ES_PROCESS_COLUMN].number);
    return process ? process->is_unprobed : es_recording_count_unprobed(recording) > 0;
}

const char *es_recording_note(const EsRecording *recording)
{
    return recording->contents->note ? recording->contents->note(recording) : NULL;
}

void es_recording_lose(EsRecording *recording, EsLoss reason, guint64 count)
{
    es_recording_lose_named(recording, losses[reason].key, count);
}

void es_recording_lose_named(EsRecording *recording, const char *reason, guint64 count)
{
    if (!count)
        return;
    guint64 *total = g_tree_lookup(recording->lost, reason);
    if (!total) {
        total = g_new0(guint64, 1);
        g_tree_insert(recording->lost, (char *)es_constant(reason), total);
    }
    *total += count;
}

char *es_loss_text(const char *reason, guint64 count)
{
    for (gsize i = 0; i < G_N_ELEMENTS(losses); i++)
        if (strcmp(losses[i].key, reason) == 0)
            return es_text_counted(count, losses[i].text);
    return es_text_counted(count,
                           "item{ was|s were} lost for a reason that this release does not know");
}

gboolean es_is_estimate(const EsRecording *recording, const EsColumn *column, guint64 amount,
                        guint64 samples)
{
    if (column->kind != ES_COLUMN_SUM || column->traits & ES_COLUMN_EVIDENCE)
        return (column->traits & ES_COLUMN_ESTIMATED) != 0;
    guint64 negligible = column->sample_worth ? amount / 100 / column->sample_worth : 0;
    return column->traits & ES_COLUMN_ESTIMATED || samples > negligible ||
           es_recording_loss(recording, ES_LOSS_DUTY_OFF) > 0 ||
           (g_str_has_suffix(column->name, "_ns") &&
            json_is_true(json_object_get(recording->settings, "estimated")));
}

const char *es_loss_key(EsLoss reason)
{
    return losses[reason].key;
}

guint64 es_recording_loss(const EsRecording *recording, EsLoss reason)
{
    const guint64 *total = g_tree_lookup(recording->lost, losses[reason].key);
    return total ? *total : 0;
}

void es_recording_clear_loss(EsRecording *recording, EsLoss reason)
{
    g_tree_remove(recording->lost, losses[reason].key);
}

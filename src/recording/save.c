/* Rows are written one at a time, so that saving needs no second copy of a large recording. They
 * are mostly numbers, which are written directly; Jansson encodes every string. */
#include "recording/save.h"

#include "base/json.h"
#include "recording/narrow.h"
#include "recording/numbering.h"

static const guint percentiles[] = {50, 90, 99};

static void add_comma(GString *text)
{
    char last = text->str[text->len - 1];
    if (last != '{' && last != '[')
        g_string_append_c(text, ',');
}

static GString *add_key(GString *text, const char *key)
{
    add_comma(text);
    return es_put(es_put_word(es_put(text, "\""), key), "\":");
}

static void add_histogram(GString *text, const char *key, const EsCell *row, guint column)
{
    for (gsize p = 0; p < G_N_ELEMENTS(percentiles); p++) {
        g_string_append_printf(text, ",\"p%u_ns\":", percentiles[p]);
        es_put_clamped(text, es_row_percentile(row, column, percentiles[p]));
    }
    const EsHistogram *histogram = row[column].histogram;
    g_string_append_c(add_key(text, key), '[');
    for (guint i = 0; histogram && i < histogram->len; i++) {
        const EsBin *bin = &g_array_index(histogram, EsBin, i);
        g_string_append(text, i ? ",{" : "{");
        es_put_clamped(add_key(text, "min_ns"), es_bucket_min(bin->bucket));
        es_put_clamped(add_key(text, "max_ns"), es_bucket_max(bin->bucket));
        es_put_clamped(add_key(text, "count"), bin->count);
        g_string_append_c(text, '}');
    }
    g_string_append_c(text, ']');
}

/* A stack is a list of indexes into `frames`, which is written after the tables. */
static void add_stack(GString *text, const char *key, const EsStack *stack, EsNumbering *frames)
{
    g_string_append_c(add_key(text, key), '[');
    for (guint i = 0; i < stack->depth; i++) {
        add_comma(text);
        es_put_clamped(text, es_number(frames, stack->frames[i]) - 1);
    }
    g_string_append_c(text, ']');
}

static void add_frame(GString *text, const EsFrame *frame)
{
    es_put_utf8(add_key(text, "name"), frame->name);
    es_put_utf8(add_key(text, "file"), frame->file);
    es_put_clamped(add_key(text, "line"), frame->line);
    es_put_clamped(add_key(text, "first_line"), frame->first_line);
    es_put_utf8(add_key(text, "kind"), es_frame_kind_names[frame->kind]);
    es_put_utf8(add_key(text, "image"), frame->image);
}

static void add_row(GString *text, const EsRecording *recording, const EsSchema *schema,
                    const EsCell *row, EsNumbering *frames)
{
    for (guint i = 0; schema->columns[i].name; i++) {
        const char *name = schema->columns[i].name;
        switch (schema->columns[i].kind) {
        case ES_COLUMN_PROCESS:
            if (row[i].number) {
                es_put_clamped(add_key(text, "pid"), es_pid_of(row[i].number));
                es_put_clamped(add_key(text, name), row[i].number);
            }
            break;
        case ES_COLUMN_TEXT:
            if (*row[i].text || !(schema->columns[i].traits & ES_COLUMN_QUALIFIES))
                es_put_utf8(add_key(text, name), row[i].text);
            break;
        case ES_COLUMN_STACK:
            add_stack(text, name, row[i].stack, frames);
            break;
        case ES_COLUMN_HISTOGRAM:
            add_histogram(text, name, row, i);
            break;
        default:
            if (!es_is_unknown(recording, &schema->columns[i], row, row[i]))
                es_put_clamped(add_key(text, name), row[i].number);
        }
    }
}

static json_t *number_json(guint64 number)
{
    return json_integer((json_int_t)MIN(number, (guint64)G_MAXINT64));
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

void es_service_save(const EsService *service, json_t *process)
{
    json_object_update_new(process,
                           json_pack("{ss* ss* ss* ss*}", "service", unless_empty(service->name),
                                     "pod", unless_empty(service->pod), "namespace",
                                     unless_empty(service->namespace), "container",
                                     unless_empty(service->container)));
}

static json_t *process_json(const EsProcessInfo *process)
{
    json_t *object =
        json_pack("{si so ss ss so* so* so*}", "pid", (int)es_pid_of(process->id), "id",
                  number_json(process->id), "command", process->command, "runtime",
                  process->runtime, "agent", process->has_agent ? json_true() : NULL, "unprobed",
                  process->is_unprobed ? json_true() : NULL, "no_gil",
                  process->lacks_gil ? json_true() : NULL);
    es_service_save(&process->service, object);
    return object;
}

static json_t *header_json(const EsRecording *recording)
{
    json_t *processes = json_array(), *lost = json_object();
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        json_array_append_new(processes, process_json(g_tree_node_value(at)));
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at))
        json_object_set_new(lost, g_tree_node_key(at),
                            number_json(*(const guint64 *)g_tree_node_value(at)));
    json_t *status = recording->exit_status < 0 ? NULL : json_integer(recording->exit_status);
    return json_pack("{si ss ss so so so* so* sO so so ss*}", "format_version", ES_FORMAT_VERSION,
                     "verb", recording->contents->verb, "host", recording->host, "start_unix_ns",
                     number_json(recording->start_unix_ns), "duration_ns",
                     number_json(recording->duration_ns), "exit_status", status, "interrupted",
                     recording->interrupted ? json_true() : NULL, "settings", recording->settings,
                     "processes", processes, "lost", lost, "note", es_recording_note(recording));
}

static void save_object(const EsRecording *recording, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(EsNumbering) numbering = es_numbering_new();
    const GPtrArray *frames = numbering.items;

    json_auto_t *header = header_json(recording);
    fputc('{', out);
    json_dumpf(header, out, JSON_COMPACT | JSON_EMBED);

    for (guint i = 0; i < recording->tables->len; i++) {
        const EsTable *table = recording->tables->pdata[i];
        const EsSchema *schema = es_table_schema(table);
        if (es_is_left_out(recording, schema))
            continue;
        g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
        fprintf(out, ",\"%s\":[", schema->name);
        for (guint r = 0; r < rows->len; r++) {
            g_string_assign(text, r ? ",{" : "{");
            add_row(text, recording, schema, rows->pdata[r], &numbering);
            fputs(g_string_append_c(text, '}')->str, out);
        }
        fputc(']', out);
    }
    for (guint i = 0; i < frames->len; i++) {
        g_string_assign(text, i ? ",{" : ",\"frames\":[{");
        add_frame(text, frames->pdata[i]);
        fputs(g_string_append(text, i + 1 < frames->len ? "}" : "}]")->str, out);
    }
    for (guint i = 0; i < recording->parts->len; i++) {
        fputs(i ? "," : ",\"parts\":[", out);
        save_object(recording->parts->pdata[i], out);
    }
    fputs(recording->parts->len ? "]}" : "}", out);
}

void es_recording_save(const EsRecording *recording, FILE *out)
{
    save_object(recording, out);
    fputc('\n', out);
}

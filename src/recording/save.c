/* Rows are written one at a time, so that saving needs no second copy of a large recording. */
#include "recording/save.h"

static const guint percentiles[] = {50, 90, 99};

static json_t *number_json(guint64 number)
{
    return json_integer((json_int_t)MIN(number, (guint64)G_MAXINT64));
}

static json_t *histogram_json(const EsHistogram *histogram)
{
    json_t *bins = json_array();
    for (guint i = 0; histogram && i < histogram->len; i++) {
        const EsBin *bin = &g_array_index(histogram, EsBin, i);
        json_array_append_new(bins, json_pack("{so so so}", "min_ns",
                                              number_json(es_bucket_min(bin->bucket)), "max_ns",
                                              number_json(es_bucket_max(bin->bucket)), "count",
                                              number_json(bin->count)));
    }
    return bins;
}

/* Stacks refer to frames by their place in the recording's list of frames. */
typedef struct {
    GPtrArray *list;
    GHashTable *places; /* EsFrame -> place + 1 */
} Frames;

static json_t *stack_json(const EsStack *stack, Frames *frames)
{
    json_t *places = json_array();
    for (guint i = 0; i < stack->depth; i++) {
        gpointer frame = (gpointer)stack->frames[i];
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(frames->places, frame));
        if (!place) {
            g_ptr_array_add(frames->list, frame);
            place = frames->list->len;
            g_hash_table_insert(frames->places, frame, GUINT_TO_POINTER(place));
        }
        json_array_append_new(places, json_integer(place - 1));
    }
    return places;
}

static json_t *frame_json(const EsFrame *frame)
{
    return json_pack("{ss ss sI sI ss ss}", "name", frame->name, "file", frame->file, "line",
                     (json_int_t)frame->line, "first_line", (json_int_t)frame->first_line, "kind",
                     es_frame_kind_names[frame->kind], "image", frame->image);
}

static json_t *row_json(const EsSchema *schema, const EsCell *row, Frames *frames)
{
    json_t *object = json_object();
    for (guint i = 0; schema->columns[i].name; i++) {
        const char *name = schema->columns[i].name;
        switch (schema->columns[i].kind) {
        case ES_COLUMN_PROCESS:
            if (row[i].number) {
                json_object_set_new(object, "pid", json_integer(es_pid_of(row[i].number)));
                json_object_set_new(object, name, number_json(row[i].number));
            }
            break;
        case ES_COLUMN_TEXT:
            json_object_set_new(object, name, json_string(row[i].text));
            break;
        case ES_COLUMN_STACK:
            json_object_set_new(object, name, stack_json(row[i].stack, frames));
            break;
        case ES_COLUMN_HISTOGRAM:
            for (gsize p = 0; p < G_N_ELEMENTS(percentiles); p++) {
                g_autofree char *key = g_strdup_printf("p%u_ns", percentiles[p]);
                json_object_set_new(object, key,
                                    number_json(es_row_percentile(row, i, percentiles[p])));
            }
            json_object_set_new(object, name, histogram_json(row[i].histogram));
            break;
        default:
            json_object_set_new(object, name, number_json(row[i].number));
        }
    }
    return object;
}

static json_t *header_json(const EsRecording *recording)
{
    json_t *processes = json_array(), *lost = json_object();
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at)) {
        const EsProcessInfo *process = g_tree_node_value(at);
        json_array_append_new(processes,
                              json_pack("{si so ss ss}", "pid", (int)es_pid_of(process->id), "id",
                                        number_json(process->id), "command", process->command,
                                        "runtime", process->runtime));
    }
    for (GTreeNode *at = g_tree_node_first(recording->lost); at; at = g_tree_node_next(at))
        json_object_set_new(lost, g_tree_node_key(at),
                            number_json(*(const guint64 *)g_tree_node_value(at)));
    return json_pack("{si ss ss so so sO so so}", "format_version", ES_FORMAT_VERSION, "verb",
                     recording->verb, "host", recording->host, "start_unix_ns",
                     number_json(recording->start_unix_ns), "duration_ns",
                     number_json(recording->duration_ns), "settings", recording->settings,
                     "processes", processes, "lost", lost);
}

static void write_element(json_t *element, guint place, FILE *out)
{
    if (place)
        fputc(',', out);
    json_dumpf(element, out, JSON_COMPACT);
    json_decref(element);
}

void es_recording_save(const EsRecording *recording, FILE *out)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    Frames frames = {list, places};

    json_t *header = header_json(recording);
    fputc('{', out);
    json_dumpf(header, out, JSON_COMPACT | JSON_EMBED);
    json_decref(header);

    for (guint i = 0; i < recording->tables->len; i++) {
        const EsTable *table = recording->tables->pdata[i];
        const EsSchema *schema = es_table_schema(table);
        g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
        fprintf(out, ",\"%s\":[", schema->name);
        for (guint r = 0; r < rows->len; r++)
            write_element(row_json(schema, rows->pdata[r], &frames), r, out);
        fputc(']', out);
    }
    if (list->len) {
        fputs(",\"frames\":[", out);
        for (guint i = 0; i < list->len; i++)
            write_element(frame_json(list->pdata[i]), i, out);
        fputc(']', out);
    }
    fputs("}\n", out);
}

/* pprof's gzipped protocol buffer. Messages that follow each other read as one merged message, so
 * each sample, location and function is packed by itself and the whole is never in memory. */
#include <pprof.pb-c.h>
#include <string.h>

#include "base/text.h"
#include "export/gzip.h"
#include "export/notes.h"
#include "export/paths.h"
#include "export/view.h"
#include "recording/numbering.h"

#define ADDRESS_LIMIT ((guint64)1 << 62)

enum {
    MAPPING = 1, /* the only one; it tells pprof that there is nothing left to symbolise */
};

typedef struct {
    FILE *out;
    GByteArray *packed;
    EsNumbering *strings, *locations;
} Writer;

/* Writes the fields that are set in `piece`. */
static void emit(const Writer *writer, Pprof__Profile piece)
{
    piece.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
    g_byte_array_set_size(writer->packed, pprof__profile__get_packed_size(&piece));
    fwrite(writer->packed->data, 1, pprof__profile__pack(&piece, writer->packed->data),
           writer->out);
}

static gint64 string_index(const Writer *writer, const char *text)
{
    return es_number(writer->strings, es_intern(text)) - 1;
}

/* Viewers know memory profiles by the names that Go gives their sample types. */
static gint64 type_index(const Writer *writer, const char *verb, const char *weight)
{
    static const char *const aliases[][2] = {
        {"count", "alloc_objects"},
        {"bytes", "alloc_space"},
        {"live_count", "inuse_objects"},
        {"live_bytes", "inuse_space"},
    };
    for (gsize i = 0; strcmp(verb, "allocs") == 0 && i < G_N_ELEMENTS(aliases); i++)
        if (strcmp(weight, aliases[i][0]) == 0)
            return string_index(writer, aliases[i][1]);
    gsize suffix = es_unit_of(weight) == ES_UNIT_NANOSECONDS ? strlen("_ns") : 0;
    g_autofree char *name = g_strndup(weight, strlen(weight) - suffix);
    return string_index(writer, name);
}

static Pprof__ValueType value_type(const Writer *writer, const char *verb, const char *weight)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = type_index(writer, verb, weight);
    type.unit = string_index(writer, es_unit_names[es_unit_of(weight)]);
    return type;
}

/* The time that one sample stands for, in a table that is ranked by sampled time; else 1. */
static guint64 period_of(const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    const EsColumn *rank = &schema->columns[schema->rank];
    gboolean is_sampled_time =
        rank->traits & ES_COLUMN_ESTIMATED && es_unit_of(rank->name) == ES_UNIT_NANOSECONDS;
    guint64 samples = is_sampled_time ? es_table_total(table, rank->samples) : 0;
    return samples ? es_table_total(table, schema->rank) / samples : 1;
}

/* Pyroscope makes the period's type part of a profile's name, and Grafana asks it for memory
 * profiles by the name that Go's have. */
static Pprof__ValueType period_type(const Writer *writer, const char *verb, const EsSchema *schema)
{
    if (strcmp(verb, "allocs") != 0)
        return value_type(writer, verb, schema->columns[schema->rank].name);
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = string_index(writer, "space");
    type.unit = string_index(writer, "bytes");
    return type;
}

static void emit_header(const Writer *writer, const EsRecording *recording, const EsTable *table,
                        const char *weight)
{
    const EsSchema *schema = es_table_schema(table);
    const char *verb = recording->contents->verb;
    if (!weight && schema->profile_weight)
        weight = schema->columns[schema->profile_weight].name;
    EsWeights weights = es_weights_used(table);
    Pprof__ValueType types[ES_MAX_COLUMNS], *type_list[ES_MAX_COLUMNS];
    for (guint i = 0; i < weights.count; i++) {
        types[i] = value_type(writer, verb, weights.list[i].about->name);
        type_list[i] = &types[i];
    }
    g_autofree char *command = es_note_command(recording);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING;
    mapping.memory_limit = ADDRESS_LIMIT;
    mapping.filename = string_index(writer, "python");
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = TRUE;

    EsWeight chosen = es_weight_choose(table, weight);
    g_auto(GStrv) cautions = es_note_cautions(recording, table, chosen);
    guint notes = 1 + g_strv_length(cautions);
    g_autofree gint64 *comments = g_new(gint64, notes);
    for (guint i = 0; i < notes; i++)
        comments[i] = string_index(writer, i ? cautions[i - 1] : command);

    Pprof__ValueType period = period_type(writer, verb, schema);
    emit(writer, (Pprof__Profile){
                     .n_sample_type = weights.count,
                     .sample_type = type_list,
                     .default_sample_type = type_index(writer, verb, chosen.about->name),
                     .n_mapping = 1,
                     .mapping = (Pprof__Mapping *[]){&mapping},
                     .n_comment = notes,
                     .comment = comments,
                     .time_nanos = (gint64)recording->start_unix_ns,
                     .duration_nanos = (gint64)recording->duration_ns,
                     .period_type = &period,
                     .period = (gint64)period_of(table),
                 });
}

/* Pyroscope makes a series for each value of a label that is text, and drops those that are
 * numbers. So ids are written as numbers. A label with neither is left out. */
static void add_label(const Writer *writer, Pprof__Sample *sample, const char *key,
                      const char *text, guint64 number)
{
    if (!*text && !number)
        return;
    Pprof__Label *label = sample->label[sample->n_label++];
    pprof__label__init(label);
    label->key = string_index(writer, key);
    label->str = string_index(writer, text);
    label->num = (gint64)number;
}

static void emit_samples(const Writer *writer, const EsTable *table, EsPathDetail details)
{
    const EsSchema *schema = es_table_schema(table);
    EsWeights weights = es_weights_used(table);
    guint thread = es_column_named(schema, "thread"), tid = es_column_named(schema, "tid");
    g_autoptr(EsPaths) paths = es_paths_new(schema, details | ES_PATH_LINES);
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        const EsStack *path = es_path_of(paths, row);
        g_array_set_size(locations, path->depth);
        for (guint i = 0; i < path->depth; i++)
            g_array_index(locations, guint64, path->depth - 1 - i) =
                es_number(writer->locations, path->frames[i]);
        gint64 values[ES_MAX_COLUMNS];
        for (guint i = 0; i < weights.count; i++)
            values[i] = (gint64)MIN(es_weigh(row, weights.list[i]), (guint64)G_MAXINT64);

        Pprof__Label labels[3];
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.n_location_id = path->depth;
        sample.location_id = &g_array_index(locations, guint64, 0);
        sample.n_value = weights.count;
        sample.value = values;
        sample.label = (Pprof__Label *[]){&labels[0], &labels[1], &labels[2]};
        add_label(writer, &sample, "pid", "", es_pid_of(row[ES_PROCESS_COLUMN].number));
        add_label(writer, &sample, "tid", "", tid ? row[tid].number : 0);
        add_label(writer, &sample, "thread", thread ? row[thread].text : "", 0);
        emit(writer, (Pprof__Profile){.n_sample = 1, .sample = (Pprof__Sample *[]){&sample}});
    }
}

/* system_name stays unset: pprof would take <module> for a C++ template, and strip it. */
static void emit_function(const Writer *writer, const EsFrame *frame, guint id)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = string_index(writer, frame->name);
    function.filename = string_index(writer, *frame->file ? frame->file : frame->image);
    function.start_line = frame->first_line;
    emit(writer, (Pprof__Profile){.n_function = 1, .function = (Pprof__Function *[]){&function}});
}

/* Alloy subtracts one scrape from the next, and matches their stacks by address alone. Python code
 * has no address, so a hash of the frame stands for one. It is the same in every profile. */
static guint64 address_of(const EsFrame *frame)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    const char *texts[] = {frame->name, frame->file, frame->image};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_checksum_update(checksum, (const guchar *)texts[i], (gssize)strlen(texts[i]) + 1);
    guint32 numbers[] = {frame->line, frame->first_line, frame->kind};
    g_checksum_update(checksum, (const guchar *)numbers, sizeof numbers);
    guint64 digest[4];
    g_checksum_get_digest(checksum, (guint8 *)digest, &(gsize){sizeof digest});
    return 1 + digest[0] % (ADDRESS_LIMIT - 1);
}

static void emit_locations(const Writer *writer)
{
    g_auto(EsNumbering) functions = es_numbering_new();
    const GPtrArray *frames = writer->locations->items;
    for (guint i = 0; i < frames->len; i++) {
        const EsFrame *frame = frames->pdata[i];
        Pprof__Line line = PPROF__LINE__INIT;
        EsFrame function = *frame; /* keeps the file, since a pprof line has none of its own */
        function.line = 0;
        line.function_id = es_number(&functions, es_frame_intern(&function));
        line.line = frame->line;
        Pprof__Location location = PPROF__LOCATION__INIT;
        location.id = i + 1;
        location.mapping_id = MAPPING;
        location.address = address_of(frame);
        location.n_line = 1;
        location.line = (Pprof__Line *[]){&line};
        emit(writer,
             (Pprof__Profile){.n_location = 1, .location = (Pprof__Location *[]){&location}});
    }
    for (guint i = 0; i < functions.items->len; i++)
        emit_function(writer, functions.items->pdata[i], i + 1);
}

/* pprof prints names to the terminal as they are, so they are made printable here. */
static void emit_strings(const Writer *writer)
{
    for (guint i = 0; i < writer->strings->items->len; i++) {
        g_autofree char *text = es_text_printable(writer->strings->items->pdata[i]);
        emit(writer, (Pprof__Profile){.n_string_table = 1, .string_table = &text});
    }
}

static void write_pprof(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_auto(EsNumbering) strings = es_numbering_new();
    g_auto(EsNumbering) locations = es_numbering_new();
    Writer writer = {es_gzip_open(out), packed, &strings, &locations};
    string_index(&writer, ""); /* the format wants it first */
    const EsTable *table = es_path_table(recording, view);
    emit_header(&writer, recording, table, view->weight);
    emit_samples(&writer, table, view->details);
    emit_locations(&writer);
    emit_strings(&writer);
    fclose(writer.out);
}

static gboolean shows(const EsSchema *schema)
{
    return es_has_stacks(schema) || schema->profile_weight;
}

const EsFormat es_pprof_format = {
    "pprof", {".pb", ".pprof"}, write_pprof, ES_FORMAT_BINARY | ES_FORMAT_GZIPPED, shows};

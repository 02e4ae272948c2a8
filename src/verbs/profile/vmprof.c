/* vmprof's profile, version 6. It holds the samples that were taken on the CPU. A sample has no
 * weight, so its record is repeated. Each frame has one word besides its function. That is its
 * line, or in a profile of PyPy alone a tag that says how it runs. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "export/notes.h"
#include "export/paths.h"
#include "recording/numbering.h"
#include "verbs/profile/profile.h"

#define MAX_BYTES 0x1p32

enum {
    MARK_SAMPLE = 1,
    MARK_CODE_NAME = 2,
    MARK_TRAILER = 3,
    MARK_HEADER = 5,
    MARK_START = 6,
    MARK_METADATA = 7,
    MARK_NATIVE_NAME = 8,
    VERSION = 6,
    MODE_LINES = 2,
    MODE_NATIVE = 4,
    MODE_TAGS = 8,
    TAG_INTERPRETED = 1,
    TAG_COMPILED = 3,
    TAG_NATIVE = 7,
    MAX_DEPTH = 32768, /* the reader's limit; the frames nearest the root are left out */
};

static void add_word(GString *bytes, guint64 word)
{
    g_string_append_len(bytes, (const char *)&(guint64){GUINT64_TO_LE(word)}, sizeof word);
}

static void add_string(GString *bytes, const char *text)
{
    add_word(bytes, strlen(text));
    g_string_append(bytes, text);
}

static void add_time(GString *bytes, char mark, guint64 unix_ns)
{
    add_word(g_string_append_c(bytes, mark), unix_ns / ES_SECOND);
    add_word(bytes, unix_ns % ES_SECOND / 1000);
    add_word(bytes, 0);
}

static void add_metadata(GString *bytes, const char *key, const char *value)
{
    add_string(g_string_append_c(bytes, MARK_METADATA), key);
    add_string(bytes, value);
}

static gboolean is_of_pypy(const EsRecording *recording)
{
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        if (!g_str_has_prefix(((const EsProcessInfo *)g_tree_node_value(at))->runtime, "PyPy"))
            return FALSE;
    return g_tree_nnodes(recording->processes) > 0;
}

static void add_header(GString *bytes, const EsRecording *recording, const EsTable *table,
                       gboolean has_tags)
{
    guint64 samples = es_table_total(table, ES_PROFILE_SAMPLES);
    guint64 period_us = samples ? es_table_total(table, ES_PROFILE_CPU) / samples / 1000 : 0;
    const guint64 opening[] = {0, 3, 0, MAX(period_us, 1), 0};
    for (gsize i = 0; i < G_N_ELEMENTS(opening); i++)
        add_word(bytes, opening[i]);
    const char *interpreter = has_tags ? "pypy" : "cpython";
    const char header[] = {MARK_HEADER, 0, VERSION,
                           (has_tags ? MODE_TAGS : MODE_LINES) | MODE_NATIVE,
                           (char)strlen(interpreter)};
    g_string_append(g_string_append_len(bytes, header, sizeof header), interpreter);
    add_time(bytes, MARK_START, recording->start_unix_ns);
    add_metadata(bytes, "os", "linux");
    add_metadata(bytes, "bits", "64");
    g_autofree char *command = es_note_command(recording);
    add_metadata(bytes, "argv", command);
    g_auto(GStrv) losses = es_note_losses(recording);
    g_autofree char *lost = g_strjoinv("\n", losses);
    if (*lost)
        add_metadata(bytes, "lost", lost);
}

/* The reader takes odd ids for native code. */
static guint64 id_of(const EsFrame *function, guint number)
{
    return (guint64)number * 2 +
           (function->kind != ES_FRAME_PYTHON && function->kind != ES_FRAME_MARKER);
}

/* Colons separate the fields of a name. */
static GString *name_field(const char *text)
{
    g_autofree char *printable = es_text_printable(*text ? text : "-");
    GString *field = g_string_new(printable);
    g_string_replace(field, ":", "\\x3a", 0);
    return field;
}

static void add_name(GString *bytes, const EsFrame *function, guint64 id)
{
    g_autoptr(GString) name = name_field(function->name);
    g_autoptr(GString) file = name_field(*function->file ? function->file : function->image);
    g_autofree char *text = g_strdup_printf("%s:%s:%u:%s", id % 2 ? "n" : "py", name->str,
                                            function->first_line, file->str);
    add_word(g_string_append_c(bytes, id % 2 ? MARK_NATIVE_NAME : MARK_CODE_NAME), id);
    add_string(bytes, text);
}

static void add_frame(GString *bytes, const EsFrame *frame, gboolean has_tags,
                      EsNumbering *functions)
{
    /* Without tags, compiled code is set apart as a native function of the same name. */
    gboolean is_compiled = frame->kind == ES_FRAME_JIT && *frame->file;
    const EsFrame *function = is_compiled && !has_tags ? frame : es_frame_function(frame);
    guint64 id = id_of(function, es_number(functions, function));
    guint tag = is_compiled ? TAG_COMPILED : id % 2 ? TAG_NATIVE : TAG_INTERPRETED;
    add_word(bytes, has_tags ? tag : frame->line);
    add_word(bytes, id);
}

static void add_sample(GString *bytes, const EsStack *path, guint64 tid, gboolean has_tags,
                       EsNumbering *functions)
{
    guint depth = MIN(path->depth, MAX_DEPTH);
    add_word(g_string_append_c(bytes, MARK_SAMPLE), 1);
    add_word(bytes, 2 * depth);
    for (guint i = 1; i <= depth; i++)
        add_frame(bytes, path->frames[path->depth - i], has_tags, functions);
    add_word(bytes, tid);
}

static gboolean check(const EsRecording *recording, GError **error)
{
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_samples_schema));
    double bytes = 0;
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        bytes +=
            (double)row[ES_PROFILE_SAMPLES].number * (row[ES_PROFILE_FRAMES].stack->depth + 3) * 16;
    }
    return bytes <= MAX_BYTES ||
           es_fail(error, "choose pprof or speedscope, which store a count with each stack",
                   "vmprof repeats each sample, and these would take more than %s",
                   es_show_bytes((guint64)MAX_BYTES).text);
}

static void write_vmprof(const EsRecording *recording, const EsView *view, FILE *out)
{
    const EsTable *table = es_recording_table(recording, &es_samples_schema);
    g_autoptr(GString) bytes = g_string_new(NULL);
    gboolean has_tags = is_of_pypy(recording);
    add_header(bytes, recording, table, has_tags);
    fwrite(bytes->str, 1, bytes->len, out);

    g_auto(EsNumbering) functions = es_numbering_new();
    g_autoptr(EsPaths) paths = es_paths_new(&es_samples_schema, ES_PATH_LINES);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, ES_PROFILE_SAMPLES);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        add_sample(g_string_truncate(bytes, 0), es_path_of(paths, row), row[ES_PROFILE_TID].number,
                   has_tags, &functions);
        for (guint64 n = 0; n < row[ES_PROFILE_SAMPLES].number && !ferror(out); n++)
            fwrite(bytes->str, 1, bytes->len, out);
    }
    g_string_truncate(bytes, 0);
    for (guint i = 0; i < functions.items->len; i++)
        add_name(bytes, functions.items->pdata[i], id_of(functions.items->pdata[i], i + 1));
    add_time(bytes, MARK_TRAILER, recording->start_unix_ns + recording->duration_ns);
    fwrite(bytes->str, 1, bytes->len, out);
}

static gboolean shows(const EsSchema *schema)
{
    return schema == &es_samples_schema;
}

const EsFormat es_vmprof_format = {"vmprof",         {".vmprof"}, write_vmprof,
                                   ES_FORMAT_BINARY, shows,       check};

#include "export/paths.h"

#include <string.h>

#include "base/pool.h"
#include "base/text.h"
#include "recording/columns.h"
#include "recording/narrow.h"

// clang-format off
const EsSchema es_paths_schema = {
    "paths", "Where it changed",
    "Red grew, and blue shrank. Widths are those of one recording: choose Before to see what went.",
    .rank = ES_PATH_AFTER,
    .columns = {
        PROCESS,
        [ES_PATH_FRAMES] = FRAMES,
        [ES_PATH_BEFORE] = SUM("before", "Before", "In the first recording."),
        [ES_PATH_AFTER] = SUM("after", "After", "In the second recording."),
    },
};
// clang-format on

struct EsPaths {
    const EsSchema *schema;
    EsPathDetail details;
    guint stack, thread, tid, opcode; /* columns, or 0 */
    GPtrArray *frames;
    EsStack path;
};

const EsTable *es_path_table(const EsRecording *recording, const EsView *view)
{
    const char *name = view->table, *weight = view->weight;
    const EsTable *first = NULL;
    for (guint i = 0; i < recording->tables->len; i++) {
        const EsTable *table = recording->tables->pdata[i];
        const EsSchema *schema = es_table_schema(table);
        if ((name && strcmp(name, schema->name) != 0) || es_is_left_out(recording, schema) ||
            (weight && !es_weight_find(schema, weight, NULL)))
            continue;
        if (es_has_stacks(schema) && es_table_size(table))
            return table;
        first = first ? first : table;
    }
    return first ? first : recording->tables->pdata[0];
}

EsPaths *es_paths_new(const EsSchema *schema, EsPathDetail details)
{
    EsPaths *paths = g_new(EsPaths, 1);
    *paths = (EsPaths){
        .schema = schema,
        .details = details,
        .stack = es_column_of_kind(schema, ES_COLUMN_STACK),
        .thread = es_column_named(schema, "thread"),
        .tid = es_column_named(schema, "tid"),
        .opcode = es_column_named(schema, "opcode"),
        .frames = g_ptr_array_new(),
    };
    return paths;
}

void es_paths_free(EsPaths *paths)
{
    g_ptr_array_unref(paths->frames);
    g_free(paths);
}

static void add(EsPaths *paths, const EsFrame *frame)
{
    g_ptr_array_add(paths->frames, (gpointer)frame);
}

static void add_stack(EsPaths *paths, const EsCell *row)
{
    const EsStack *stack = row[paths->stack].stack;
    gboolean by_line = (paths->details & ES_PATH_LINES) != 0;
    guint before = paths->frames->len;
    for (guint i = 0; i < stack->depth; i++)
        if (stack->frames[i]->kind != ES_FRAME_BUILTIN || !(paths->details & ES_PATH_NO_BUILTINS))
            add(paths, by_line ? stack->frames[i] : es_frame_function(stack->frames[i]));
    if (paths->frames->len == before)
        add(paths, es_marker_frame("[no stack]"));
    for (guint i = 0; paths->schema->columns[i].name; i++) {
        if (paths->schema->columns[i].kind != ES_COLUMN_TEXT || i == paths->thread ||
            paths->schema->columns[i].traits & ES_COLUMN_QUALIFIES)
            continue;
        if (*row[i].text && (i != paths->opcode || (paths->details & ES_PATH_OPCODES)))
            add(paths, es_marker_frame(row[i].text));
    }
}

static void add_keys(EsPaths *paths, const EsCell *row)
{
    EsFrame frame = *es_marker_frame("");
    const char *module = "";
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint i = 1; paths->schema->columns[i].kind < ES_COLUMN_SUM; i++) {
        const EsColumn *column = &paths->schema->columns[i];
        const char *gap = name->len ? " " : "";
        if (column->traits & ES_COLUMN_QUALIFIES || strcmp(column->name, "caller_file") == 0 ||
            strcmp(column->name, "caller_line") == 0)
            continue;
        if (strcmp(column->name, "caller_name") == 0)
            g_string_append_printf(name, "%s >", row[i].text);
        else if (strcmp(column->name, "file") == 0)
            frame.file = row[i].text;
        else if (strcmp(column->name, "line") == 0)
            frame.line = frame.first_line = (guint32)row[i].number;
        else if (strcmp(column->name, "module") == 0)
            module = row[i].text;
        else if (column->kind == ES_COLUMN_NUMBER)
            g_string_append_printf(name, "%s%s=%" G_GUINT64_FORMAT, gap, column->name,
                                   row[i].number);
        else if (strcmp(column->name, "family") != 0)
            g_string_append_printf(name, "%s%s", gap, row[i].text);
    }
    if (*module && strcmp(module, "builtins") != 0)
        g_string_prepend(g_string_prepend_c(name, '.'), module);
    if (!name->len && !*frame.file && !frame.line)
        g_string_assign(name, "[all]");
    else if (!name->len)
        g_string_printf(name, "line %u", frame.line);
    frame.name = es_intern(name->str);
    frame.kind = *frame.file ? ES_FRAME_PYTHON : ES_FRAME_MARKER;
    add(paths, es_frame_intern(&frame));
}

const char *es_path_thread(const EsPaths *paths, const EsCell *row)
{
    const char *name = paths->thread ? row[paths->thread].text : es_intern("");
    if (!paths->tid || !row[paths->tid].number)
        return name;
    g_autofree char *text = g_strdup_printf("%s (%" G_GUINT64_FORMAT ")", *name ? name : "thread",
                                            row[paths->tid].number);
    return es_intern(text);
}

const EsStack *es_path_of(EsPaths *paths, const EsCell *row)
{
    g_ptr_array_set_size(paths->frames, 0);
    guint64 process = row[ES_PROCESS_COLUMN].number;
    if (process && (paths->details & ES_PATH_PROCESSES)) {
        g_autofree char *name = g_strdup_printf("process (%u)", es_pid_of(process));
        add(paths, es_marker_frame(name));
    }
    const char *thread = paths->details & ES_PATH_THREADS ? es_path_thread(paths, row) : "";
    if (*thread)
        add(paths, es_marker_frame(thread));
    (paths->stack ? add_stack : add_keys)(paths, row);
    paths->path = (EsStack){(const EsFrame *const *)paths->frames->pdata, paths->frames->len};
    return &paths->path;
}

EsTable *es_paths_weighed(const EsTable *table, EsPathDetail details, EsWeight weight)
{
    g_autoptr(EsPaths) paths = es_paths_new(es_table_schema(table), details);
    EsTable *weighed = es_table_new(&es_paths_schema);
    const GPtrArray *rows = es_table_rows(table);
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        guint64 amount = es_weigh(row, weight);
        guint64 samples = weight.about->samples ? row[weight.about->samples].number : 0;
        if (amount || samples)
            es_table_add(weighed,
                         (EsCell[]){{0}, {.stack = es_path_of(paths, row)}, {samples}, {amount}});
    }
    return weighed;
}

char *es_frame_text(const EsFrame *frame)
{
    g_autoptr(GString) text = g_string_new(*frame->name ? frame->name : "[unnamed]");
    if (*frame->file && (frame->line || frame->first_line) && frame->kind != ES_FRAME_JIT)
        g_string_append_printf(text, " (%s:%u)", frame->file, frame->line);
    else if (*frame->file || *frame->image)
        g_string_append_printf(text, " (%s)", *frame->file ? frame->file : frame->image);
    return es_text_printable(text->str);
}

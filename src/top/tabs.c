#include "top/tabs.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/graph/graph.h"
#include "recording/weight.h"
#include "verbs/allocs/allocs.h"
#include "verbs/calls/calls.h"
#include "verbs/gc/gc.h"
#include "verbs/gil/gil.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/profile/profile.h"

static const EsSchema hot_schema = {
    .name = "hot",
    .columns = {{"process", ES_COLUMN_PROCESS},
                {"frames", ES_COLUMN_STACK}, /* just the function's */
                {"self_ns", ES_COLUMN_SUM},
                {"cumulative_ns", ES_COLUMN_SUM}},
};

/* Each function's CPU time, from the sampled stacks. */
static EsTable *derive_hot(const EsRecording *recording)
{
    EsTable *table = es_table_new(&hot_schema);
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_samples_schema));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL); /* recursion counts once */
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        const EsStack *stack = row[ES_PROFILE_FRAMES].stack;
        guint64 time = row[ES_PROFILE_CPU].number;
        g_hash_table_remove_all(seen);
        for (guint i = 0; i < stack->depth; i++) {
            const EsFrame *frame = es_frame_function(stack->frames[i]);
            es_table_add(table, (EsCell[]){{0},
                                           {.stack = &(EsStack){&frame, 1}},
                                           {i + 1 == stack->depth ? time : 0},
                                           {g_hash_table_add(seen, (gpointer)frame) ? time : 0}});
        }
    }
    return table;
}

static const EsSchema interpreters_schema = {
    .name = "interpreters",
    .columns = {{"process", ES_COLUMN_PROCESS},
                {"service", ES_COLUMN_TEXT},
                {"runtime", ES_COLUMN_TEXT},
                {"command", ES_COLUMN_TEXT},
                {"cpu_ns", ES_COLUMN_SUM}},
};

/* A row with no process stands for the whole service. */
static void add_interpreter(EsTable *table, const EsProcessInfo *process, guint64 time)
{
    if (!process)
        return;
    EsCell service = {.text = process->service.name}, none = {.text = es_intern("")};
    es_table_add(table, (EsCell[]){{0}, service, none, none, {time}});
    es_table_add(table, (EsCell[]){{process->id},
                                   service,
                                   {.text = process->runtime},
                                   {.text = es_intern(process->command)},
                                   {time}});
}

/* The CPU time of each service and process. One that was never sampled gets a row too. */
static EsTable *derive_interpreters(const EsRecording *recording)
{
    EsTable *table = es_table_new(&interpreters_schema);
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        add_interpreter(table, g_tree_node_value(at), 0);
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_samples_schema));
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        add_interpreter(table, g_tree_lookup(recording->processes, &row[ES_PROCESS_COLUMN].number),
                        row[ES_PROFILE_CPU].number);
    }
    return table;
}

#define CELL(name) (row[es_column_named(schema, name)])

char *es_function_label(const EsFrame *function)
{
    const char *slash = strrchr(function->file, '/');
    if (!*function->file)
        return g_strdup(function->name);
    return g_strdup_printf("%s (%s:%u)", function->name, slash ? slash + 1 : function->file,
                           function->first_line);
}

static char *label_frame(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    return es_function_label(line->function = CELL("frames").stack->frames[0]);
}

static char *label_function(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    return es_function_label(line->function = es_function_in(&CELL("name")));
}

static char *label_name(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    return g_strdup(CELL("name").text);
}

static char *label_type(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    const char *module = CELL("module").text;
    if (!*module || strcmp(module, "builtins") == 0)
        return g_strdup(CELL("name").text);
    return g_strdup_printf("%s (%s)", CELL("name").text, module);
}

static char *label_generation(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    return g_strdup_printf("generation %" G_GUINT64_FORMAT, CELL("generation").number);
}

static char *label_thread(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    return g_strdup_printf("%s (%" G_GUINT64_FORMAT ")", CELL("name").text, CELL("tid").number);
}

static char *label_interpreter(const EsSchema *schema, const EsCell *row, EsLine *line)
{
    line->focus = (EsFocus){CELL("service").text, row[ES_PROCESS_COLUMN].number};
    if (!line->focus.process)
        return g_strdup(line->focus.service);
    return g_strdup_printf("%-7u %s  %s", es_pid_of(line->focus.process), CELL("runtime").text,
                           CELL("command").text);
}

#define NOW ES_FIGURE_NOW
#define SO_FAR ES_FIGURE_SO_FAR

/* clang-format off */
const EsTab es_tabs[] = {
    {"Hot", &es_profile_verb, .derive = derive_hot, .subject = "FUNCTION", label_frame,
     {{"SELF%", NOW, "self_ns"}, {"CUMUL%", NOW, "cumulative_ns"}, {"SELF", SO_FAR, "self_ns"},
      {"CUMUL", SO_FAR, "cumulative_ns"}}},
    {"Calls", &es_calls_verb, "each function's exact calls and latencies", "functions",
     .subject = "FUNCTION", label_function,
     {{"CALLS/s", NOW, "calls"}, {"CALLS", SO_FAR, "calls"}, {"SELF", SO_FAR, "self_ns"},
      {"P50", ES_FIGURE_P50, "total_ns"}, {"P99", ES_FIGURE_P99, "total_ns"}}},
    {"Opcodes", &es_opcodes_verb, "an exact count of each bytecode", "opcodes",
     .subject = "OPCODE", label_name,
     {{"COUNT/s", NOW, "count"}, {"COUNT", SO_FAR, "count"}}},
    {"Allocs", &es_allocs_verb, "every object that is created, by type", "types",
     .subject = "TYPE", label_type,
     {{"OBJECTS/s", NOW, "count"}, {"BYTES/s", NOW, "bytes"}, {"OBJECTS", SO_FAR, "count"},
      {"BYTES", SO_FAR, "bytes"}}},
    {"GC", &es_gc_verb, "the garbage collector's pauses", "generations",
     .subject = "GENERATION", label_generation,
     {{"PAUSED%", NOW, "total_ns"}, {"RUNS", SO_FAR, "collections"},
      {"COLLECTED", SO_FAR, "collected"}, {"P50", ES_FIGURE_P50, "total_ns"},
      {"MAX", SO_FAR, "max_ns"}}},
    {"GIL", &es_gil_verb, "how long each thread waits for the GIL and holds it", "threads",
     .subject = "THREAD", label_thread,
     {{"WAITING%", NOW, "wait_ns"}, {"HOLDING%", NOW, "hold_ns"}, {"WAITS", SO_FAR, "waits"},
      {"WAITED", SO_FAR, "wait_ns"}, {"P99", ES_FIGURE_P99, "wait_ns"}}},
    {"Processes", &es_profile_verb, .derive = derive_interpreters,
     .subject = "SERVICE, PID AND INTERPRETER", label_interpreter,
     {{"CPU%", NOW, "cpu_ns"}, {"CPU", SO_FAR, "cpu_ns"}}, .per_process = TRUE},
};
/* clang-format on */

const guint es_tab_count = G_N_ELEMENTS(es_tabs);

static EsShown show(const EsFigure *figure, guint64 value)
{
    EsUnit unit = es_unit_of(figure->column);
    if (unit == ES_UNIT_NANOSECONDS && figure->kind == NOW)
        return es_show_share(value, ES_SECOND);
    return es_show_amount(value, unit);
}

static void line_free(gpointer data)
{
    EsLine *line = data;
    g_free(line->label);
    g_clear_pointer(&line->histogram, g_array_unref);
    g_free(line);
}

static EsLine *new_line(const EsTab *tab, const EsRecording *total, const EsSchema *schema,
                        const EsCell *row, const EsCell *latest, guint64 interval_ns)
{
    EsLine *line = g_new0(EsLine, 1);
    g_autofree char *label = tab->label(schema, row, line);
    line->label = es_text_printable(label);
    guint histogram = es_column_of_kind(schema, ES_COLUMN_HISTOGRAM);
    if (histogram)
        es_histogram_merge(&line->histogram, row[histogram].histogram);
    for (guint i = 0; tab->figures[i].heading; i++) {
        const EsFigure *figure = &tab->figures[i];
        guint column = es_column_named(schema, figure->column);
        if (figure->kind == SO_FAR)
            line->values[i] = row[column].number;
        else if (figure->kind != NOW)
            line->values[i] =
                es_row_percentile(row, histogram, figure->kind == ES_FIGURE_P50 ? 50 : 99);
        else if (latest)
            line->values[i] = (guint64)((double)latest[column].number * (double)ES_SECOND /
                                        (double)MAX(interval_ns, 1));
        line->texts[i] = es_is_unknown(total, &schema->columns[column], row, row[column])
                             ? (EsShown){"-"}
                             : show(figure, line->values[i]);
    }
    return line;
}

static EsTable *table_of(const EsTab *tab, const EsRecording *recording)
{
    return tab->derive ? tab->derive(recording)
                       : es_table_of_all_processes(es_recording_table_named(recording, tab->table));
}

/* The line of a service comes before those of its processes. A lone process needs none. */
static void group_by_service(GPtrArray *lines)
{
    if (lines->len == 2)
        g_ptr_array_remove_index(lines, 0);
    g_autoptr(GHashTable) services = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        EsLine *line = lines->pdata[i];
        if (line->focus.process)
            line->group = g_hash_table_lookup(services, line->focus.service);
        else
            g_hash_table_insert(services, (gpointer)line->focus.service, line);
    }
}

GPtrArray *es_tab_lines(const EsTab *tab, const EsRecording *total, const EsRecording *latest)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    g_autoptr(EsTable) all = table_of(tab, total);
    g_autoptr(EsTable) now = table_of(tab, latest);
    const GPtrArray *rows = es_table_rows(all);
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(lines, new_line(tab, total, es_table_schema(all), rows->pdata[i],
                                        es_table_find(now, rows->pdata[i]), latest->duration_ns));
    if (tab->per_process)
        group_by_service(lines);
    return lines;
}

#include "top/function.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/graph/graph.h"
#include "export/text/grid.h"
#include "target/process/source_file.h"
#include "top/tabs.h"
#include "verbs/profile/profile.h"

EsFunctionView *es_function_view_new(const EsFrame *frame)
{
    return g_memdup2(&(EsFunctionView){frame}, sizeof(EsFunctionView));
}

void es_function_view_free(EsFunctionView *view)
{
    g_clear_pointer(&view->sampler, es_feed_free);
    g_clear_pointer(&view->source, g_ptr_array_unref);
    g_free(view);
}

/* Before CPython 3.11 only one of the probes and the sampler may know the class of a method. */
static gboolean is_in(const EsFrame *frame, const EsFrame *function)
{
    return frame->kind != ES_FRAME_BUILTIN && frame->file == function->file &&
           frame->first_line == function->first_line &&
           (g_str_has_suffix(frame->name, function->name) ||
            g_str_has_suffix(function->name, frame->name));
}

/* An EsCost for each of its lines, the heaviest first. Each has the frame of that line. */
static GPtrArray *weigh_lines(const EsRecording *samples, const EsFrame *function)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL); /* recursion counts once */
    const GPtrArray *rows = es_table_rows(es_recording_table(samples, &es_samples_schema));
    for (guint r = 0; r < rows->len; r++) {
        const EsCell *row = rows->pdata[r];
        const EsStack *stack = row[ES_PROFILE_FRAMES].stack;
        g_hash_table_remove_all(seen);
        for (guint i = 0; i < stack->depth; i++) {
            const EsFrame *frame = stack->frames[i];
            if (!is_in(frame, function))
                continue;
            EsCost *cost = g_hash_table_lookup(by_number, GUINT_TO_POINTER(frame->line));
            if (!cost) {
                g_ptr_array_add(lines, cost = g_memdup2(&(EsCost){frame}, sizeof *cost));
                g_hash_table_insert(by_number, GUINT_TO_POINTER(frame->line), cost);
            }
            cost->self += i + 1 == stack->depth ? row[ES_PROFILE_CPU].number : 0;
            cost->cumulative += g_hash_table_add(seen, cost) ? row[ES_PROFILE_CPU].number : 0;
        }
    }
    g_ptr_array_sort(lines, es_compare_costs);
    return lines;
}

static void keep_line(const char *file, guint number, const char *text, gsize length,
                      gboolean is_changed, void *source)
{
    if (!is_changed)
        g_ptr_array_add(source, es_text_valid(text, length));
}

/* The same path can be another file in each container, so this asks a process that ran it. */
static void read_source(EsFunctionView *view, const EsFeed *sampled, const EsFrame *line)
{
    guint64 id = GPOINTER_TO_SIZE(g_hash_table_lookup(sampled->runners, es_frame_function(line)));
    if (view->source || line->file[0] != '/' ||
        !g_hash_table_contains(es_follower_processes(es_session_follower(sampled->session)), &id))
        return;
    g_auto(EsSourceReader) reader = es_source_reader_of(es_pid_of(id));
    view->source = g_ptr_array_new_with_free_func(g_free);
    es_source_reader_read(&reader, line->file, keep_line, view->source);
}

/* The last heading says so if there are more rows than room. */
static EsGrid *new_grid(const char *headings, guint count, guint rows)
{
    g_autofree char *cut = g_strdup_printf("%s (%u of %u)", headings, rows, count);
    return es_grid_new(count > rows ? cut : headings);
}

static void print_grid(const EsGrid *grid, guint width, FILE *out)
{
    es_grid_print(grid, width, out);
    fputc('\n', out);
}

static void print_lines(EsFunctionView *view, const EsFeed *sampled, guint rows, guint width,
                        FILE *out)
{
    g_autoptr(GPtrArray) lines =
        sampled->total ? weigh_lines(sampled->total, view->frame) : g_ptr_array_new();
    if (!lines->len) {
        fputs("No sample has found it on the CPU yet, so it has no lines to show.\n\n", out);
        return;
    }
    read_source(view, sampled, ((const EsCost *)lines->pdata[0])->function);
    g_autoptr(EsGrid) grid = new_grid(">CPU|>SELF|>LINE|SOURCE", lines->len, rows);
    for (guint i = 0; i < MIN(lines->len, rows); i++) {
        const EsCost *cost = lines->pdata[i];
        guint number = cost->function->line;
        es_grid_add(grid, es_show_duration(cost->cumulative).text);
        es_grid_add(grid, es_show_duration(cost->self).text);
        es_grid_addf(grid, "%u", number);
        es_grid_add(grid, view->source && number && number <= view->source->len
                              ? view->source->pdata[number - 1]
                              : "");
    }
    print_grid(grid, width, out);
}

static void print_edges(const char *heading, const EsGraph *graph, const GPtrArray *edges,
                        guint rows, guint width, FILE *out)
{
    gboolean is_exact = graph->measure.is_of_calls;
    g_autofree char *headings = g_strconcat(is_exact ? ">CALLS|>TIME|" : ">CPU|", heading, NULL);
    g_autoptr(EsGrid) grid = new_grid(headings, edges->len, rows);
    for (guint i = 0; i < MIN(edges->len, rows); i++) {
        const EsCost *cost = edges->pdata[i];
        g_autofree char *label = es_function_label(cost->function);
        if (is_exact)
            es_grid_add(grid, es_show_count(cost->count).text);
        es_grid_add(grid, es_show_duration(cost->cumulative).text);
        es_grid_add(grid, label);
    }
    if (edges->len)
        print_grid(grid, width, out);
}

char *es_function_view_text(EsFunctionView *view, const EsFeed *feed, guint rows, guint width)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    gboolean has_samples = feed->total->contents == &es_profile_verb.contents;
    if (*view->frame->file && (has_samples || view->sampler))
        print_lines(view, has_samples ? feed : view->sampler, rows, width, out);
    g_autoptr(EsGraph) graph = es_graph_new(feed->total, &(EsView){0});
    const EsGraphNode *node = es_graph_find(graph, view->frame);
    if (node)
        print_edges("CALLER", graph, node->callers, rows, width, out);
    if (node && has_samples) /* otherwise the histogram needs the room */
        print_edges("CALLEE", graph, node->callees, rows, width, out);
    fclose(out);
    return text;
}

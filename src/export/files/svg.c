/* A flame graph as one picture, with the root at the top as on the page. It has no script: a box
 * gives its figures when the mouse rests on it. */
#include <math.h>

#include "base/text.h"
#include "export/diff/diff.h"
#include "export/notes.h"
#include "export/paths.h"
#include "export/view.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW_HEIGHT = 18,
    MAX_LEVELS = 2048,
    MAX_BOXES = 100000,
};

#define NARROWEST 0.3 /* pixels; a narrower box is left out */
#define LETTER_WIDTH 7.3

/* One rectangle. `weight` gives its width. `other` is the weight in the first recording of a
 * comparison, and otherwise the count of samples. */
typedef struct {
    const EsFrame *frame;
    guint level, first, end; /* it stands for the rows from `first` to before `end` */
    guint64 start, weight, other;
} Box;

typedef struct {
    const EsRecording *recording;
    EsTable *paths;
    const EsColumn *weight;
    gboolean is_diff;
    GStrv cautions;
    const char *title;
} Graph;

static void graph_clear(Graph *graph)
{
    es_table_free(graph->paths);
    g_strfreev(graph->cautions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

static Graph graph_of(const EsRecording *recording, const EsView *view)
{
    const EsTable *changes = es_recording_table(recording, &es_paths_schema);
    if (changes)
        return (Graph){recording,
                       es_table_of_all_processes(changes),
                       recording->compared,
                       TRUE,
                       es_diff_cautions(recording),
                       "What changed: red grew, and blue shrank"};
    const EsTable *table = es_path_table(recording, view);
    EsWeight weight = es_weight_choose(table, view->weight);
    EsTable *paths = es_paths_weighed(table, view->details | ES_PATH_PROCESSES, weight);
    GStrv cautions = es_note_cautions(recording, table, weight);
    return (Graph){recording, paths, weight.about, FALSE, cautions, es_table_schema(table)->title};
}

static const EsFrame *frame_at(const EsCell *row, guint level)
{
    const EsStack *stack = row[ES_PATH_FRAMES].stack;
    return level < stack->depth ? stack->frames[level] : NULL;
}

/* `rows` are sorted by their stacks, so those of one child lie together. */
static void add_children(GArray *boxes, Box parent, const GPtrArray *rows, double scale)
{
    for (Box box = {.end = parent.first, .start = parent.start}; box.end < parent.end;) {
        box = (Box){frame_at(rows->pdata[box.end], parent.level), parent.level + 1, box.end,
                    box.end, box.start + (box.frame ? box.weight : 0)};
        for (; box.end < parent.end && frame_at(rows->pdata[box.end], parent.level) == box.frame;
             box.end++) {
            box.weight += ((const EsCell *)rows->pdata[box.end])[ES_PATH_AFTER].number;
            box.other += ((const EsCell *)rows->pdata[box.end])[ES_PATH_BEFORE].number;
        }
        if (box.frame && (double)box.weight * scale >= NARROWEST)
            g_array_append_val(boxes, box);
    }
}

/* Adds boxes level by level, so that the last is among the deepest and gives the height. */
static GArray *lay_out(const EsTable *paths, double scale)
{
    g_autoptr(GPtrArray) rows = es_table_sorted_by_key(paths);
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(Box));
    Box root = {es_marker_frame("all"), .end = rows->len,
                .weight = es_table_total(paths, ES_PATH_AFTER),
                .other = es_table_total(paths, ES_PATH_BEFORE)};
    g_array_append_val(boxes, root);
    for (guint i = 0; i < boxes->len && boxes->len < MAX_BOXES &&
                      g_array_index(boxes, Box, i).level < MAX_LEVELS;
         i++)
        add_children(boxes, g_array_index(boxes, Box, i), rows, scale);
    return boxes;
}

/* `text` is printable, which leaves only two characters that XML forbids. */
static void put_text(const char *text, FILE *out)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(safe, "\xef\xbf\xbf", "\\uffff", 0);
    fputs(safe->str, out);
}

static guint32 colour_of(const Graph *graph, const Box *box)
{
    static const guint32 of_kind[] = {
        [ES_FRAME_PYTHON] = 0xfb9060, [ES_FRAME_NATIVE] = 0x80b0e0,  [ES_FRAME_JIT] = 0x88b880,
        [ES_FRAME_KERNEL] = 0xb898e0, [ES_FRAME_BUILTIN] = 0x70b8c0, [ES_FRAME_MARKER] = 0xc8b8b0,
    };
    if (!graph->is_diff)
        return of_kind[box->frame->kind] + (g_str_hash(box->frame->name) % 64 << 8);
    double change =
        ((double)box->weight - (double)box->other) / (double)MAX(MAX(box->weight, box->other), 1);
    guint32 pale = 0xe8 - (guint32)(0x70 * pow(fabs(change), 0.6));
    return change > 0 ? 0xe80000 | pale << 8 | pale : pale << 16 | pale << 8 | 0xe8;
}

static char *describe(const Graph *graph, const Box *box, guint64 total)
{
    g_autofree char *name = es_frame_text(box->frame);
    gboolean is_estimate =
        graph->is_diff ? es_diff_is_estimate(graph->recording)
                       : es_is_estimate(graph->recording, graph->weight, box->weight, box->other);
    EsShown amount = es_show_figure(graph->weight, box->weight, is_estimate);
    if (graph->is_diff)
        return g_strdup_printf("%s: %s before, %s after", name,
                               es_show_figure(graph->weight, box->other, is_estimate).text,
                               amount.text);
    g_autofree char *samples =
        is_estimate && box->other ? es_text_counted(box->other, "sample{s}") : NULL;
    return g_strdup_printf("%s: %s, %s%s%s", name, amount.text,
                           es_show_share(box->weight, total).text, samples ? ", " : "",
                           samples ? samples : "");
}

static void draw_box(const Graph *graph, const Box *box, guint64 total, guint top, FILE *out)
{
    double scale = (WIDTH - 2.0 * MARGIN) / (double)MAX(total, 1);
    double x = MARGIN + (double)box->start * scale, width = (double)box->weight * scale;
    guint y = top + box->level * ROW_HEIGHT, room = (guint)(MAX(width - 6, 0) / LETTER_WIDTH);
    g_autofree char *description = describe(graph, box, total);
    fputs("<g><title>", out);
    put_text(description, out);
    fprintf(out, "</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
            x, y, width, ROW_HEIGHT, colour_of(graph, box));
    if (room >= 3) {
        g_autofree char *name = es_text_printable(box->frame->name);
        g_autofree char *label = es_text_fitted(name, room);
        fprintf(out, "<text x=\"%.2f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 5);
        put_text(label, out);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void draw_caption(const char *text, guint row, FILE *out)
{
    g_autofree char *fitted = es_text_fitted(text, (guint)((WIDTH - 2 * MARGIN) / LETTER_WIDTH));
    fprintf(out, "<text x=\"%d\" y=\"%u\"%s>", MARGIN, MARGIN + (row + 1) * ROW_HEIGHT - 5,
            row ? "" : " font-weight=\"bold\"");
    put_text(fitted, out);
    fputs("</text>\n", out);
}

static void write_svg(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_auto(Graph) graph = graph_of(recording, view);
    guint64 total = es_table_total(graph.paths, ES_PATH_AFTER);
    g_autoptr(GArray) boxes = lay_out(graph.paths, (WIDTH - 2.0 * MARGIN) / (double)MAX(total, 1));
    g_autofree char *command = es_note_command(recording);
    g_autofree char *widths =
        g_strdup_printf("%s%s: %s", graph.weight->title, graph.is_diff ? ", after" : "",
                        graph.weight->meaning ? graph.weight->meaning : "");
    const char *const captions[] = {graph.title, command, total ? widths : "Nothing was recorded."};
    guint top = 2 * MARGIN + (G_N_ELEMENTS(captions) + g_strv_length(graph.cautions)) * ROW_HEIGHT;
    guint height =
        top + (g_array_index(boxes, Box, boxes->len - 1).level + 1) * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
            "%u\" "
            "font-family=\"monospace\" font-size=\"12\" fill=\"#24170d\">\n"
            "<style>g rect { stroke: #fff; stroke-width: 0.4 }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height, WIDTH, height);
    guint row = 0;
    for (; row < G_N_ELEMENTS(captions); row++)
        draw_caption(captions[row], row, out);
    for (char **caution = graph.cautions; *caution; caution++)
        draw_caption(*caution, row++, out);
    for (guint i = 0; total && i < boxes->len; i++)
        draw_box(&graph, &g_array_index(boxes, Box, i), total, top, out);
    fputs("</svg>\n", out);
}

const EsFormat es_svg_format = {"svg", {".svg"}, write_svg, ES_FORMAT_COMPARES, es_has_stacks};

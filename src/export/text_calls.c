#include "base/text.h"
#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"
#include "export/text_histogram.h"

/* The figures of a function, in the order of their columns. */
typedef enum {
    CALLS,
    TOTAL,
    SELF,
    MINIMUM,
    P50,
    P90,
    P99,
    MAXIMUM,
    FIGURES
} Figure;

const char *const es_calls_orders[] = {"calls", "total", "self", "min", "p50",
                                       "p90",   "p99",   "max",  NULL};

static guint64 figure_of(const EsCell *row, guint figure)
{
    static const struct {
        guint column, percent;
    } sources[FIGURES] = {
        [CALLS] = {ES_FUNCTION_CALLS},       [TOTAL] = {ES_FUNCTION_TOTAL},
        [SELF] = {ES_FUNCTION_SELF},         [MINIMUM] = {ES_FUNCTION_MIN},
        [P50] = {ES_FUNCTION_HISTOGRAM, 50}, [P90] = {ES_FUNCTION_HISTOGRAM, 90},
        [P99] = {ES_FUNCTION_HISTOGRAM, 99}, [MAXIMUM] = {ES_FUNCTION_MAX},
    };
    guint column = sources[figure].column, percent = sources[figure].percent;
    return percent ? es_row_percentile(row, column, percent) : row[column].number;
}

static Figure chosen_order(const EsOptions *options)
{
    for (Figure figure = 0; figure < FIGURES; figure++)
        if (g_strcmp0(es_options_text(options, "sort"), es_calls_orders[figure]) == 0)
            return figure;
    return TOTAL;
}

static char *function_label(const EsCell *row)
{
    g_autofree char *label =
        g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")", row[ES_FUNCTION_NAME].text,
                        row[ES_FUNCTION_FILE].text, row[ES_FUNCTION_LINE].number);
    return es_text_printable(label);
}

static void add_latencies(EsGrid *grid, const EsCell *row)
{
    es_grid_add(grid, es_show_count(figure_of(row, CALLS)).text);
    for (Figure figure = TOTAL; figure < FIGURES; figure++)
        es_grid_add(grid, es_show_duration(figure_of(row, figure)).text);
}

static void add_resumes(EsGrid *grid, const EsCell *row)
{
    es_grid_add(grid, es_show_count(row[ES_FUNCTION_CALLS].number).text);
    es_grid_add(grid, es_show_count(row[ES_FUNCTION_RESUMES].number).text);
    es_grid_add(grid, es_show_duration(row[ES_FUNCTION_TOTAL].number).text);
    es_grid_add(grid, es_show_duration(row[ES_FUNCTION_RUNNING].number).text);
}

static void add_open_calls(EsGrid *grid, const EsCell *row)
{
    es_grid_add(grid, es_show_count(row[ES_FUNCTION_OPEN_AT_START].number).text);
    es_grid_add(grid, es_show_count(row[ES_FUNCTION_OPEN_AT_END].number).text);
}

/* A table of the functions that have a value in either of two columns. */
typedef struct {
    const char *title;
    const char *headings;
    guint either, or_else;
    void (*add_figures)(EsGrid *grid, const EsCell *row);
} Section;

static const Section sections[] = {
    {"", ">CALLS|>TOTAL|>SELF|>MIN|>P50|>P90|>P99|>MAX|FUNCTION", ES_FUNCTION_CALLS,
     ES_FUNCTION_CALLS, add_latencies},
    {"\nGenerators and coroutines (TOTAL includes the time spent suspended)\n",
     ">CALLS|>RESUMES|>TOTAL|>RUNNING|FUNCTION", ES_FUNCTION_RESUMES, ES_FUNCTION_RESUMES,
     add_resumes},
    {"\nOpen calls (not timed, and not counted above)\n", ">AT START|>AT END|FUNCTION",
     ES_FUNCTION_OPEN_AT_START, ES_FUNCTION_OPEN_AT_END, add_open_calls},
};

static void print_section(const Section *section, const GPtrArray *all, guint64 limit, FILE *out)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const EsCell *row = all->pdata[i];
        if (row[section->either].number || row[section->or_else].number)
            g_ptr_array_add(rows, all->pdata[i]);
    }
    if (!rows->len)
        return;
    g_autoptr(EsGrid) grid = es_grid_new(section->headings);
    guint shown = es_grid_take(grid, rows->len, limit);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *label = function_label(rows->pdata[i]);
        section->add_figures(grid, rows->pdata[i]);
        es_grid_add(grid, label);
    }
    fputs(section->title, out);
    es_grid_print(grid, out);
}

static void print_histograms(const GPtrArray *rows, guint64 limit, FILE *out)
{
    for (guint i = 0; i < rows->len && (!limit || i < limit); i++) {
        const EsCell *row = rows->pdata[i];
        if (!row[ES_FUNCTION_CALLS].number)
            continue;
        g_autofree char *label = function_label(row);
        fprintf(out, "\nLatency of %s\n", label);
        es_print_histogram(row[ES_FUNCTION_HISTOGRAM].histogram, out);
    }
}

void es_print_calls(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    const EsTable *table = es_recording_table(recording, &es_functions_schema);
    fprintf(out, "\n%s calls\n", es_show_count(es_table_total(table, ES_FUNCTION_CALLS)).text);
    if (!es_table_size(table) && json_object_get(recording->settings, "function"))
        fputs("No function that ran matches -f. A pattern covers the whole qualified name: try "
              "'*name*'.\n",
              out);
    guint64 limit = es_options_number(options, "limit");
    g_autoptr(GPtrArray) rows = es_table_sorted_by(table, figure_of, chosen_order(options));
    for (gsize i = 0; i < G_N_ELEMENTS(sections); i++)
        print_section(&sections[i], rows, limit, out);
    if (es_options_given(options, "hist"))
        print_histograms(rows, limit, out);
}

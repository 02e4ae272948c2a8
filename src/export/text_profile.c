#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/grid.h"
#include "export/text.h"

/* A function, a line, an opcode or a thread, and the time that belongs to it. */
typedef struct {
    EsFrame what;
    guint64 self_ns, cumulative_ns;
    guint64 off_cpu_ns, waits; /* of the self time */
    const EsCell *latest_row;  /* so that recursion counts once */
    const EsFrame *busiest; /* its frame in the heaviest stack, for native code's file and line */
    guint64 busiest_ns;
    GPtrArray *rows; /* of a thread */
} Share;

typedef struct {
    const EsOptions *options;
    gboolean off_cpu, images; /* whether there is any, and so a column for it */
    FILE *out;
} Report;

static guint64 weight(const EsCell *row)
{
    return row[ES_STACK_CPU].number + row[ES_STACK_OFF_CPU].number;
}

static guint share_hash(gconstpointer data)
{
    const EsFrame *what = data;
    return g_direct_hash(what->name) + 31 * (what->line + what->first_line);
}

static gboolean share_equal(gconstpointer a, gconstpointer b)
{
    return es_frame_compare(a, b) == 0;
}

static void share_free(gpointer share)
{
    g_clear_pointer(&((Share *)share)->rows, g_ptr_array_unref);
    g_free(share);
}

static GHashTable *new_shares(void)
{
    return g_hash_table_new_full(share_hash, share_equal, share_free, NULL);
}

static Share *charge(GHashTable *shares, EsFrame what, const EsCell *row, gboolean is_self)
{
    Share *share = g_hash_table_lookup(shares, &what);
    if (!share) {
        share = g_new(Share, 1);
        *share = (Share){what};
        g_hash_table_add(shares, share);
    }
    if (share->latest_row != row)
        share->cumulative_ns += weight(row);
    share->latest_row = row;
    if (is_self) {
        share->self_ns += weight(row);
        share->off_cpu_ns += row[ES_STACK_OFF_CPU].number;
        share->waits += row[ES_STACK_WAITS].number;
    }
    return share;
}

static int compare_shares(gconstpointer a, gconstpointer b)
{
    const Share *x = a, *y = b;
    if (x->self_ns != y->self_ns)
        return x->self_ns < y->self_ns ? 1 : -1;
    if (x->cumulative_ns != y->cumulative_ns)
        return x->cumulative_ns < y->cumulative_ns ? 1 : -1;
    return es_frame_compare(&x->what, &y->what);
}

static GList *largest_first(GHashTable *shares)
{
    return g_list_sort(g_hash_table_get_keys(shares), compare_shares);
}

static EsFrame named(const char *name, guint32 number)
{
    return (EsFrame){.name = name, .file = "", .image = "", .line = number};
}

static void charge_frames(GHashTable *shares, const EsCell *row, gboolean lines)
{
    const EsStack *stack = row[ES_STACK_FRAMES].stack;
    for (guint i = 0; i < stack->depth; i++) {
        EsFrame what = *stack->frames[i];
        if (!lines) {
            what.line = what.first_line;
            /* Inlining gives one native function lines in many files. */
            what.file = what.kind == ES_FRAME_PYTHON ? what.file : "";
        }
        Share *share = charge(shares, what, row, i + 1 == stack->depth);
        if (!share->busiest || weight(row) > share->busiest_ns) {
            share->busiest = stack->frames[i];
            share->busiest_ns = weight(row);
        }
    }
}

static void add_frame_cells(const Report *report, EsGrid *grid, const Share *share)
{
    const EsFrame *where = share->what.kind == ES_FRAME_PYTHON ? &share->what : share->busiest;
    es_grid_add(grid, where->name);
    if (report->images) {
        const char *slash = strrchr(where->image, '/');
        es_grid_add(grid, slash ? slash + 1 : where->image);
    }
    if (where->line)
        es_grid_addf(grid, "%s:%u", where->file, where->line);
    else
        es_grid_add(grid, where->file);
}

static void print_frames(const Report *report, const GPtrArray *rows, guint64 total)
{
    gboolean lines = es_options_given(report->options, "lines");
    g_autoptr(GHashTable) shares = new_shares();
    for (guint i = 0; i < rows->len; i++)
        charge_frames(shares, rows->pdata[i], lines);
    g_autofree char *headings =
        g_strconcat(">SELF|>CUMULATIVE|>SELF TIME|", report->off_cpu ? ">OFF CPU|>WAITS|" : "",
                    "FUNCTION|", report->images ? "IMAGE|" : "", lines ? "LINE" : "WHERE", NULL);
    g_autoptr(EsGrid) grid = es_grid_new(headings);
    guint shown =
        es_grid_take(grid, g_hash_table_size(shares), es_options_number(report->options, "limit"));
    g_autoptr(GList) sorted = largest_first(shares);
    for (GList *at = sorted; shown--; at = at->next) {
        const Share *share = at->data;
        es_grid_add(grid, es_show_share(share->self_ns, total).text);
        es_grid_add(grid, es_show_share(share->cumulative_ns, total).text);
        es_grid_add(grid, es_show_duration(share->self_ns).text);
        if (report->off_cpu) {
            es_grid_add(grid, es_show_duration(share->off_cpu_ns).text);
            es_grid_add(grid, es_show_count(share->waits).text);
        }
        add_frame_cells(report, grid, share);
    }
    es_grid_print(grid, report->out);
}

static void print_opcodes(const Report *report, const GPtrArray *rows, guint64 total)
{
    g_autoptr(GHashTable) shares = new_shares();
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const char *opcode = row[ES_STACK_OPCODE].text;
        charge(shares, named(*opcode ? opcode : "[none]", 0), row, TRUE);
    }
    g_autoptr(EsGrid) grid = es_grid_new("OPCODE|>TIME|>SHARE|");
    guint shown =
        es_grid_take(grid, g_hash_table_size(shares), es_options_number(report->options, "limit"));
    g_autoptr(GList) sorted = largest_first(shares);
    for (GList *at = sorted; shown--; at = at->next) {
        const Share *share = at->data;
        es_grid_add(grid, share->what.name);
        es_grid_add(grid, es_show_duration(share->self_ns).text);
        es_grid_add(grid, es_show_share(share->self_ns, total).text);
        es_grid_add_bar(grid, share->self_ns, ((const Share *)sorted->data)->self_ns);
    }
    fputc('\n', report->out);
    es_grid_print(grid, report->out);
}

/* Finishes a line with the totals of the rows, and prints their tables. */
static void print_rows(const Report *report, const GPtrArray *rows)
{
    guint64 sums[ES_MAX_COLUMNS] = {0};
    for (guint i = 0; i < rows->len; i++)
        for (guint column = ES_STACK_SAMPLES; column <= ES_STACK_OFF_CPU; column++)
            sums[column] += ((const EsCell *)rows->pdata[i])[column].number;
    if (sums[ES_STACK_SAMPLES] || !report->off_cpu)
        fprintf(report->out, "%s samples, for about %s on the CPU%s",
                es_show_count(sums[ES_STACK_SAMPLES]).text,
                es_show_duration(sums[ES_STACK_CPU]).text, report->off_cpu ? "; " : "\n");
    if (report->off_cpu)
        fprintf(report->out, "%s waits, for %s off the CPU\n",
                es_show_count(sums[ES_STACK_WAITS]).text,
                es_show_duration(sums[ES_STACK_OFF_CPU]).text);
    guint64 total = sums[ES_STACK_CPU] + sums[ES_STACK_OFF_CPU];
    if (total)
        print_frames(report, rows, total);
    if (total && es_options_given(report->options, "opcodes"))
        print_opcodes(report, rows, total);
}

static void print_threads(const Report *report, const GPtrArray *rows)
{
    g_autoptr(GHashTable) threads = new_shares();
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        Share *thread =
            charge(threads, named(row[ES_STACK_THREAD].text, row[ES_STACK_TID].number), row, TRUE);
        if (!thread->rows)
            thread->rows = g_ptr_array_new();
        g_ptr_array_add(thread->rows, (gpointer)row);
    }
    g_autoptr(GList) sorted = largest_first(threads);
    for (GList *at = sorted; at; at = at->next) {
        const Share *thread = at->data;
        g_autofree char *name = es_text_printable(thread->what.name);
        fprintf(report->out, "\nThread %u (%s): ", thread->what.line, name);
        print_rows(report, thread->rows);
    }
}

void es_print_profile(const EsRecording *recording, const EsOptions *options, FILE *out)
{
    const GPtrArray *rows = es_table_rows(es_recording_table(recording, &es_stacks_schema));
    Report report = {options, .off_cpu = json_object_get(recording->settings, "off-cpu") != NULL,
                     .out = out};
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const EsStack *stack = row[ES_STACK_FRAMES].stack;
        report.off_cpu |= row[ES_STACK_OFF_CPU].number > 0;
        for (guint depth = 0; depth < stack->depth; depth++)
            report.images |= *stack->frames[depth]->image != '\0';
    }
    if (rows->len && es_options_given(options, "threads")) {
        print_threads(&report, rows);
        return;
    }
    fputc('\n', out);
    print_rows(&report, rows);
    if (!rows->len && !report.off_cpu)
        fputs("Nothing ran for long enough to be sampled. --wall shows waiting too; -F samples "
              "more often.\n",
              out);
}

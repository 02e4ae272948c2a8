#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "export/text/listing.h"
#include "recording/weight.h"
#include "verbs/profile/profile.h"

/* A function, a line, an opcode or a thread, and the time that belongs to it. */
typedef struct {
    EsFrame what;
    guint64 self, cumulative;                    /* in the unit of the report's weight */
    guint64 time_ns, samples, off_cpu_ns, waits; /* of the stacks that end in it */
    const EsCell *latest_row;                    /* so that recursion counts once */
    const EsFrame *busiest; /* its frame in the heaviest stack, for native code's file and line */
    guint64 busiest_weight;
    GPtrArray *rows; /* of a thread */
} Share;

typedef struct {
    const EsText *text;
    EsWeight weight;
    gboolean on_cpu, off_cpu, images; /* whether there is any, and so a column for it */
} Report;

#define COLUMN(name) (&es_samples_schema.columns[ES_PROFILE_##name])
#define DERIVED(name) (&es_derived[ES_DERIVED_##name])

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

/* Adds the row to the share of `what`. `is_self` says that the row's stack ends there. */
static Share *charge(const Report *report, GHashTable *shares, EsFrame what, const EsCell *row,
                     gboolean is_self)
{
    Share *share = g_hash_table_lookup(shares, &what);
    if (!share) {
        share = g_new(Share, 1);
        *share = (Share){what};
        g_hash_table_add(shares, share);
    }
    if (share->latest_row != row)
        share->cumulative += es_weigh(row, report->weight);
    share->latest_row = row;
    if (is_self) {
        share->self += es_weigh(row, report->weight);
        share->time_ns += row[ES_PROFILE_CPU].number + row[ES_PROFILE_OFF_CPU].number;
        share->samples += row[ES_PROFILE_SAMPLES].number;
        share->off_cpu_ns += row[ES_PROFILE_OFF_CPU].number;
        share->waits += row[ES_PROFILE_WAITS].number;
    }
    return share;
}

static int compare_shares(gconstpointer a, gconstpointer b)
{
    const Share *x = a, *y = b;
    if (x->self != y->self)
        return x->self < y->self ? 1 : -1;
    if (x->cumulative != y->cumulative)
        return x->cumulative < y->cumulative ? 1 : -1;
    return es_frame_compare(&x->what, &y->what);
}

static GList *largest_first(GHashTable *shares)
{
    return g_list_sort(g_hash_table_get_keys(shares), compare_shares);
}

/* The key of a share that is no frame: an opcode, or a thread with its id. */
static EsFrame named(const char *name, guint32 number)
{
    return (EsFrame){.name = name, .file = "", .image = "", .line = number};
}

static void charge_frames(const Report *report, GHashTable *shares, const EsCell *row,
                          gboolean lines)
{
    const EsStack *stack = row[ES_PROFILE_FRAMES].stack;
    guint64 weight = es_weigh(row, report->weight);
    for (guint i = 0; i < stack->depth; i++) {
        const EsFrame *frame = stack->frames[i];
        Share *share = charge(report, shares, lines ? *frame : *es_frame_function(frame), row,
                              i + 1 == stack->depth);
        if (!share->busiest || weight > share->busiest_weight) {
            share->busiest = frame;
            share->busiest_weight = weight;
        }
    }
}

static void add_frame_cells(const Report *report, EsGrid *grid, const Share *share)
{
    const EsFrame *where = *share->what.image ? share->busiest : &share->what;
    const char *file = es_short_path(report->text->paths, where->file);
    es_grid_add(grid, where->name);
    if (report->images) {
        const char *slash = strrchr(where->image, '/');
        es_grid_add(grid, slash ? slash + 1 : where->image);
    }
    if (where->line)
        es_grid_addf(grid, "%s:%u", file, where->line);
    else
        es_grid_addf(grid, "%s%s", file,
                     where->kind == ES_FRAME_JIT && *file ? " " ES_JIT_CODE : "");
}

static void add_time(const Report *report, EsGrid *grid, const Share *share)
{
    es_text_add_figure(report->text, grid, DERIVED(SELF_TIME), share->time_ns, share->samples > 0);
    if (report->on_cpu)
        es_grid_add(grid, es_show_count(share->samples).text);
}

/* Closes the gaps that absent columns leave. */
static void pack(const EsColumn **columns, gsize count)
{
    for (gsize from = 0, to = 0; from < count; from++) {
        const EsColumn *column = g_steal_pointer(&columns[from]);
        if (column)
            columns[to++] = column;
    }
}

static void print_frames(const Report *report, const GPtrArray *rows, guint64 total)
{
    const EsView *view = report->text->view;
    gboolean lines = (view->details & ES_PATH_LINES) != 0;
    g_autoptr(GHashTable) shares = new_shares();
    for (guint i = 0; i < rows->len; i++)
        charge_frames(report, shares, rows->pdata[i], lines);
    const EsColumn *columns[] = {
        DERIVED(SELF),
        DERIVED(CUMULATIVE),
        DERIVED(SELF_TIME),
        report->on_cpu ? COLUMN(SAMPLES) : NULL,
        report->off_cpu ? COLUMN(OFF_CPU) : NULL,
        report->off_cpu ? COLUMN(WAITS) : NULL,
        DERIVED(FUNCTION),
        report->images ? DERIVED(IMAGE) : NULL,
        lines ? DERIVED(LINE) : DERIVED(WHERE),
        NULL,
    };
    pack(columns, G_N_ELEMENTS(columns));
    g_autoptr(EsGrid) grid = es_text_grid(columns);
    guint shown = es_grid_take(grid, g_hash_table_size(shares), view->limit);
    g_autoptr(GList) sorted = largest_first(shares);
    for (GList *at = sorted; shown--; at = at->next) {
        const Share *share = at->data;
        es_grid_add(grid, es_show_share(share->self, total).text);
        es_grid_add(grid, es_show_share(share->cumulative, total).text);
        add_time(report, grid, share);
        if (report->off_cpu) {
            es_grid_add(grid, es_show_duration(share->off_cpu_ns).text);
            es_grid_add(grid, es_show_count(share->waits).text);
        }
        add_frame_cells(report, grid, share);
    }
    es_text_print(report->text, grid, columns);
}

static void print_opcodes(const Report *report, const GPtrArray *rows, guint64 total)
{
    g_autoptr(GHashTable) shares = new_shares();
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const char *opcode = row[ES_PROFILE_OPCODE].text;
        charge(report, shares, named(*opcode ? opcode : "[none]", 0), row, TRUE);
    }
    const EsColumn *columns[] = {
        COLUMN(OPCODE), DERIVED(SELF_TIME), report->on_cpu ? COLUMN(SAMPLES) : NULL,
        DERIVED(SHARE), DERIVED(BAR),       NULL,
    };
    pack(columns, G_N_ELEMENTS(columns));
    g_autoptr(EsGrid) grid = es_text_grid(columns);
    guint shown = es_grid_take(grid, g_hash_table_size(shares), report->text->view->limit);
    g_autoptr(GList) sorted = largest_first(shares);
    for (GList *at = sorted; shown--; at = at->next) {
        const Share *share = at->data;
        es_grid_add(grid, share->what.name);
        add_time(report, grid, share);
        es_grid_add(grid, es_show_share(share->self, total).text);
        es_grid_add_bar(grid, share->self, ((const Share *)sorted->data)->self);
    }
    fputc('\n', report->text->out);
    es_text_print(report->text, grid, columns);
}

/* `count` is a column of counts. The next column has the time that they stand for. */
static void print_total(const guint64 *sums, guint count, const char *between, FILE *out)
{
    const EsColumn *columns = es_samples_schema.columns;
    g_autofree char *counted = es_text_counted(sums[count], columns[count].total);
    fprintf(out, "%s, %s %s %s", counted, between, es_show_duration(sums[count + 1]).text,
            columns[count + 1].total);
}

/* Finishes a line with the totals of the rows, and prints their tables. */
static void print_rows(const Report *report, const GPtrArray *rows)
{
    FILE *out = report->text->out;
    guint64 sums[ES_MAX_COLUMNS] = {0}, total = 0;
    for (guint i = 0; i < rows->len; i++) {
        total += es_weigh(rows->pdata[i], report->weight);
        for (guint column = ES_PROFILE_SAMPLES; column <= ES_PROFILE_OFF_CPU; column++)
            sums[column] += ((const EsCell *)rows->pdata[i])[column].number;
    }
    if (sums[ES_PROFILE_SAMPLES] || !report->off_cpu)
        print_total(sums, ES_PROFILE_SAMPLES, "for about", out);
    fputs(sums[ES_PROFILE_SAMPLES] && report->off_cpu ? "; " : "", out);
    if (report->off_cpu)
        print_total(sums, ES_PROFILE_WAITS, "for", out);
    fputc('\n', out);
    if (total)
        print_frames(report, rows, total);
    if (total && report->text->view->details & ES_PATH_OPCODES)
        print_opcodes(report, rows, total);
}

static void print_threads(const Report *report, const GPtrArray *rows)
{
    g_autoptr(GHashTable) threads = new_shares();
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        Share *thread =
            charge(report, threads, named(row[ES_PROFILE_THREAD].text, row[ES_PROFILE_TID].number),
                   row, TRUE);
        if (!thread->rows)
            thread->rows = g_ptr_array_new();
        g_ptr_array_add(thread->rows, (gpointer)row);
    }
    g_autoptr(GList) sorted = largest_first(threads);
    for (GList *at = sorted; at; at = at->next) {
        const Share *thread = at->data;
        g_autofree char *name = es_text_printable(thread->what.name);
        fprintf(report->text->out, "\nThread %u (%s): ", thread->what.line, name);
        print_rows(report, thread->rows);
    }
}

void es_print_profile(const EsText *text)
{
    const EsTable *table = es_text_table(text, &es_samples_schema);
    const GPtrArray *rows = es_table_rows(table);
    Report report = {text, es_weight_choose(table, text->view->weight),
                     .off_cpu = json_object_get(text->recording->settings, "off-cpu") != NULL};
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        const EsStack *stack = row[ES_PROFILE_FRAMES].stack;
        report.on_cpu |= row[ES_PROFILE_SAMPLES].number > 0;
        report.off_cpu |= row[ES_PROFILE_OFF_CPU].number > 0;
        for (guint depth = 0; depth < stack->depth; depth++)
            report.images |= *stack->frames[depth]->image != '\0';
    }
    if (rows->len && text->view->details & ES_PATH_THREADS) {
        print_threads(&report, rows);
        return;
    }
    fputc('\n', text->out);
    print_rows(&report, rows);
    if (!rows->len && !report.off_cpu)
        fputs("Nothing ran for long enough to be sampled. --wall shows waiting too; -F samples "
              "more often.\n",
              text->out);
}

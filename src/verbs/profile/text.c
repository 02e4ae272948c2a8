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
    const Share *x = *(const Share *const *)a, *y = *(const Share *const *)b;
    if (x->self != y->self)
        return x->self < y->self ? 1 : -1;
    if (x->cumulative != y->cumulative)
        return x->cumulative < y->cumulative ? 1 : -1;
    return es_frame_compare(&x->what, &y->what);
}

static GPtrArray *largest_first(GHashTable *shares)
{
    GPtrArray *sorted = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, shares);
    for (gpointer share; g_hash_table_iter_next(&each, &share, NULL);)
        g_ptr_array_add(sorted, share);
    g_ptr_array_sort(sorted, compare_shares);
    return sorted;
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
    /* A built-in function has no line, so its time is that of the line that called it. */
    guint depth = stack->depth;
    depth -= lines && depth && stack->frames[depth - 1]->kind == ES_FRAME_BUILTIN;
    for (guint i = 0; i < depth; i++) {
        const EsFrame *frame = stack->frames[i];
        if (lines && frame->kind == ES_FRAME_BUILTIN)
            continue;
        Share *share =
            charge(report, shares, lines ? *frame : *es_frame_function(frame), row, i + 1 == depth);
        if (!share->busiest || weight > share->busiest_weight) {
            share->busiest = frame;
            share->busiest_weight = weight;
        }
    }
}

static const EsFrame *frame_of(const Share *share)
{
    return *share->what.image ? share->busiest : &share->what;
}

static char *image_of(const Share *share)
{
    const char *slash = strrchr(share->what.image, '/');
    return g_strdup(slash ? slash + 1 : share->what.image);
}

static char *place_of(const Report *report, const Share *share)
{
    const EsFrame *where = frame_of(share);
    const char *file = es_short_path(report->text->paths, where->file);
    if (where->line)
        return g_strdup_printf("%s:%u", file, where->line);
    return g_strconcat(file, where->kind == ES_FRAME_JIT && *file ? " " ES_JIT_CODE : "", NULL);
}

typedef struct {
    const Report *report;
    const EsColumn *column;
} Order;

static EsSortValue sort_value(gconstpointer data, gconstpointer context)
{
    const Share *share = data;
    const Order *order = context;
    const EsColumn *column = order->column;
    if (column == DERIVED(FUNCTION) || column == COLUMN(OPCODE))
        return (EsSortValue){.text = g_strdup(share->what.name)};
    if (column->kind == ES_COLUMN_TEXT)
        return (EsSortValue){.text = column == DERIVED(IMAGE) ? image_of(share)
                                                              : place_of(order->report, share)};
    return (EsSortValue){column == DERIVED(CUMULATIVE)  ? share->cumulative
                         : column == DERIVED(SELF_TIME) ? share->time_ns
                         : column == COLUMN(SAMPLES)    ? share->samples
                         : column == COLUMN(OFF_CPU)    ? share->off_cpu_ns
                         : column == COLUMN(WAITS)      ? share->waits
                                                        : share->self};
}

static void sort_shares(const Report *report, GPtrArray *shares, const EsColumn *const *columns)
{
    Order order = {report, es_text_sort_column(report->text, columns)};
    if (order.column)
        es_sort(shares, sort_value, &order);
}

static void add_frame_cells(const Report *report, EsGrid *grid, const Share *share)
{
    g_autofree char *image = image_of(share), *place = place_of(report, share);
    es_grid_add(grid, share->what.name);
    if (report->images)
        es_grid_add(grid, image);
    es_grid_add(grid, place);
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
    g_autoptr(GPtrArray) sorted = largest_first(shares);
    sort_shares(report, sorted, columns);
    for (guint i = 0; i < shown; i++) {
        const Share *share = sorted->pdata[i];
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
    g_autoptr(GPtrArray) sorted = largest_first(shares);
    guint64 largest = ((const Share *)sorted->pdata[0])->self;
    sort_shares(report, sorted, columns);
    for (guint i = 0; i < shown; i++) {
        const Share *share = sorted->pdata[i];
        es_grid_add(grid, share->what.name);
        add_time(report, grid, share);
        es_grid_add(grid, es_show_share(share->self, total).text);
        es_grid_add_bar(grid, share->self, largest);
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

static void print_compiled_share(const Report *report, const GPtrArray *rows, guint64 total)
{
    guint64 compiled = 0;
    for (guint i = 0; i < rows->len; i++) {
        const EsCell *row = rows->pdata[i];
        if (strcmp(row[ES_PROFILE_OPCODE].text, ES_JIT_CODE) == 0)
            compiled += es_weigh(row, report->weight);
    }
    if (compiled)
        fprintf(report->text->out, "; %s in compiled code", es_show_share(compiled, total).text);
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
    print_compiled_share(report, rows, total);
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
    g_autoptr(GPtrArray) sorted = largest_first(threads);
    for (guint i = 0; i < sorted->len; i++) {
        const Share *thread = sorted->pdata[i];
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

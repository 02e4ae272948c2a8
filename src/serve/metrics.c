#include "serve/metrics.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/weight.h"

/* Histograms have a bound at each power of two of nanoseconds, from 1 us to 69 s. The recording's
 * finer buckets never straddle one. */
enum {
    FIRST_POWER = 10,
    BOUNDS = 27,
    HISTOGRAM_SERIES = BOUNDS + 3, /* with +Inf, the sum and the count */
    MAX_FAMILIES = 3,
    LONGEST_LABEL = 200,                             /* characters */
    RESERVED_SERIES = 192 + ES_MAX_CONTAINER_SERIES, /* for the tables of fixed size, and gauges */
};

/* A metric, which Prometheus calls a family: it has a series for each set of labels. */
typedef struct {
    const char *name, *help;
    const char *columns[2]; /* added up; for a histogram, they give its sum */
    gboolean is_histogram;
} Family;

/* How one table of a recording becomes metrics. */
typedef struct {
    const char *table;
    guint percent;            /* its share of --max-series; 0 for a table of fixed size */
    guint fixed_rows;         /* of such a table */
    const char *labels[3][2]; /* a label, and the column that gives its value */
    Family families[MAX_FAMILIES];
} Mapping;

static const Mapping mappings[] = {
    {"opcodes", 6, 0, {{"opcode", "name"}}, {{"opcodes_total", "Bytecodes run", {"count"}}}},
    {"types",
     26,
     0,
     {{"type", "name"}, {"module", "module"}},
     {{"allocated_objects_total", "Objects created", {"count"}},
      {"allocated_object_bytes_total", "Bytes of objects at their creation", {"bytes"}}}},
    {"sizes",
     0,
     1,
     {{NULL}},
     {{"allocator_requests_total", "Requests to the interpreter's allocators", {"count"}},
      {"allocator_requested_bytes_total", "Bytes asked of the allocators", {"bytes"}}}},
    {"functions",
     68,
     0,
     {{"function", "name"}, {"file", "file"}, {"line", "line"}},
     {{"function_calls_total", "Calls that have ended", {"calls", "open_at_start"}},
      {"function_duration_seconds", "Latency of the calls traced whole", {"total_ns"}, TRUE}}},
    {"generations",
     0,
     4,
     {{"generation", "generation"}},
     {{"gc_pause_seconds", "Pauses of the garbage collector", {"total_ns"}, TRUE},
      {"gc_collected_objects_total", "Objects freed by the garbage collector", {"collected"}}}},
    {"threads",
     0,
     1,
     {{NULL}},
     {{"gil_wait_seconds", "Waits for the GIL", {"wait_ns"}, TRUE},
      {"gil_held_seconds_total",
       "Time for which the GIL was held, in processes with probes",
       {"hold_ns"}}}},
};

typedef struct {
    guint64 sums[MAX_FAMILIES];
    guint unknown; /* a bit for each sum that lacks a process, of which it cannot be known */
    guint64 bins[BOUNDS + 1];
} Row;

typedef struct {
    GTree *rows; /* labels, as they are written -> Row */
    guint max_rows;
    gboolean is_estimated;
} Totals;

struct EsMetrics {
    Totals totals[G_N_ELEMENTS(mappings)];
    GString *label; /* of the service */
    guint64 folded; /* how often a row went into "[other]" */
};

static int compare_labels(gconstpointer a, gconstpointer b, gpointer unused)
{
    return strcmp(a, b);
}

static guint series_per_row(const Mapping *mapping)
{
    guint series = 0;
    for (const Family *family = mapping->families; family->name; family++)
        series += family->is_histogram ? HISTOGRAM_SERIES : 1;
    return series;
}

static void add_label(GString *labels, const char *name, const char *value, guint longest)
{
    g_autofree char *text = es_text_printable(value);
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    const char *at = text;
    for (guint length = 0; *at && length < longest; at = g_utf8_next_char(at), length++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(labels, '\\');
        g_string_append_unichar(labels, g_utf8_get_char(at));
    }
    g_string_append(labels, *at ? "...\"" : "\"");
}

void es_labels_add(GString *labels, const char *name, const char *value)
{
    add_label(labels, name, value, LONGEST_LABEL);
}

/* The name of the service is never cut, since two services would then have the same series. */
EsMetrics *es_metrics_new(const char *service, guint max_series)
{
    EsMetrics *metrics = g_new0(EsMetrics, 1);
    metrics->label = g_string_new(NULL);
    add_label(metrics->label, "service", service, G_MAXUINT);
    for (gsize i = 0; i < G_N_ELEMENTS(mappings); i++) {
        guint share = (max_series - RESERVED_SERIES) * mappings[i].percent / 100;
        metrics->totals[i].rows = g_tree_new_full(compare_labels, NULL, g_free, g_free);
        guint series = MAX(series_per_row(&mappings[i]), 1);
        metrics->totals[i].max_rows = /* less one for "[other]" */
            share ? share / series - 1 : mappings[i].fixed_rows;
    }
    return metrics;
}

void es_metrics_free(EsMetrics *metrics)
{
    for (gsize i = 0; i < G_N_ELEMENTS(mappings); i++)
        g_tree_unref(metrics->totals[i].rows);
    g_string_free(metrics->label, TRUE);
    g_free(metrics);
}

const char *es_metrics_label(const EsMetrics *metrics)
{
    return metrics->label->str;
}

/* Without `cells`, these are the labels of "[other]", which sums the rows that find no room. */
static void set_labels(GString *labels, const Mapping *mapping, const EsSchema *schema,
                       const EsCell *cells, gboolean estimated)
{
    g_string_truncate(labels, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(mapping->labels) && mapping->labels[i][0]; i++) {
        guint column = es_column_named(schema, mapping->labels[i][1]);
        if (!cells)
            es_labels_add(labels, mapping->labels[i][0], "[other]");
        else if (schema->columns[column].kind == ES_COLUMN_TEXT)
            es_labels_add(labels, mapping->labels[i][0], cells[column].text);
        else
            g_string_append_printf(labels, "%s%s=\"%" G_GUINT64_FORMAT "\"", labels->len ? "," : "",
                                   mapping->labels[i][0], cells[column].number);
    }
    if (estimated)
        es_labels_add(labels, "estimated", "true");
}

static Row *row_of(GTree *rows, const char *labels)
{
    Row *row = g_tree_lookup(rows, labels);
    if (!row)
        g_tree_insert(rows, g_strdup(labels), row = g_new0(Row, 1));
    return row;
}

static void add_cells(Row *row, const Mapping *mapping, const EsRecording *recording,
                      const EsSchema *schema, const EsCell *cells)
{
    for (guint f = 0; mapping->families[f].name; f++) {
        for (guint c = 0; c < 2 && mapping->families[f].columns[c]; c++) {
            guint i = es_column_named(schema, mapping->families[f].columns[c]);
            row->sums[f] += cells[i].number;
            row->unknown |= es_is_unknown(recording, &schema->columns[i], cells, cells[i]) << f;
        }
    }
    guint column = es_column_of_kind(schema, ES_COLUMN_HISTOGRAM);
    const EsHistogram *histogram = column ? cells[column].histogram : NULL;
    for (guint i = 0; histogram && i < histogram->len; i++) {
        const EsBin *bin = &g_array_index(histogram, EsBin, i);
        guint power = g_bit_storage(es_bucket_min(bin->bucket));
        row->bins[CLAMP(power, FIRST_POWER, FIRST_POWER + BOUNDS) - FIRST_POWER] += bin->count;
    }
}

/* The largest rows go first, so that it is the small ones that find no room. */
static void add_table(EsMetrics *metrics, Totals *totals, const Mapping *mapping,
                      const EsRecording *recording, const EsTable *table)
{
    const EsSchema *schema = es_table_schema(table);
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GPtrArray) rows = es_table_sorted(table, schema->rank);
    for (guint i = 0; i < rows->len; i++) {
        set_labels(labels, mapping, schema, rows->pdata[i], totals->is_estimated);
        if ((guint)g_tree_nnodes(totals->rows) >= totals->max_rows &&
            !g_tree_lookup(totals->rows, labels->str)) {
            set_labels(labels, mapping, schema, NULL, totals->is_estimated);
            metrics->folded++;
        }
        add_cells(row_of(totals->rows, labels->str), mapping, recording, schema, rows->pdata[i]);
    }
}

void es_metrics_add(EsMetrics *metrics, const EsRecording *part, const EsTable *table,
                    gboolean estimated)
{
    for (gsize i = 0; i < G_N_ELEMENTS(mappings); i++) {
        if (strcmp(es_table_schema(table)->name, mappings[i].table) == 0) {
            metrics->totals[i].is_estimated = estimated;
            add_table(metrics, &metrics->totals[i], &mappings[i], part, table);
        }
    }
}

void es_metrics_write_heading(const char *name, const char *type, const char *help, GString *out)
{
    g_string_append_printf(out, "# HELP evalsnoop_%s %s.\n# TYPE evalsnoop_%s %s\n", name, help,
                           name, type);
}

static void write_number(guint64 number, gboolean is_ns, GString *out)
{
    es_put_clamped(out, is_ns ? number / ES_SECOND : number);
    if (is_ns)
        g_string_append_printf(out, ".%09u", (guint)(number % ES_SECOND));
}

static void write_sample(const char *name, const char *suffix, const char *labels, guint64 value,
                         gboolean is_ns, GString *out)
{
    g_string_append_printf(out, "evalsnoop_%s%s{%s} ", name, suffix, labels);
    write_number(value, is_ns, out);
    g_string_append_c(out, '\n');
}

static void write_histogram(const char *name, const char *labels, const Row *row, guint64 sum,
                            GString *out)
{
    g_autofree char *start = g_strdup_printf("evalsnoop_%s_bucket{%s,le=\"", name, labels);
    guint64 count = 0;
    for (guint i = 0; i <= BOUNDS; i++) {
        g_string_append(out, start);
        if (i < BOUNDS)
            write_number((guint64)1 << (FIRST_POWER + i), TRUE, out);
        g_string_append(out, i < BOUNDS ? "\"} " : "+Inf\"} ");
        write_number(count += row->bins[i], FALSE, out);
        g_string_append_c(out, '\n');
    }
    write_sample(name, "_sum", labels, sum, TRUE, out);
    write_sample(name, "_count", labels, count, FALSE, out);
}

static void write_rows(const EsMetrics *metrics, guint mapping, guint number, GString *out)
{
    const Family *family = &mappings[mapping].families[number];
    gboolean is_ns = es_unit_of(family->columns[0]) == ES_UNIT_NANOSECONDS;
    for (GTreeNode *at = g_tree_node_first(metrics->totals[mapping].rows); at;
         at = g_tree_node_next(at)) {
        const Row *row = g_tree_node_value(at);
        const char *own = g_tree_node_key(at);
        g_autofree char *labels = g_strconcat(own, *own ? "," : "", metrics->label->str, NULL);
        if (family->is_histogram)
            write_histogram(family->name, labels, row, row->sums[number], out);
        else if (row->sums[number] || !(row->unknown >> number & 1))
            write_sample(family->name, "", labels, row->sums[number], is_ns, out);
    }
}

/* The format wants the series of a family together, under one heading. */
static void write_family(const GPtrArray *all, guint mapping, guint number, GString *out)
{
    const Family *family = &mappings[mapping].families[number];
    gboolean has_heading = FALSE;
    for (guint i = 0; i < all->len; i++) {
        const EsMetrics *metrics = all->pdata[i];
        const Totals *totals = &metrics->totals[mapping];
        if (!has_heading && g_tree_nnodes(totals->rows)) {
            g_autofree char *help = g_strconcat(
                family->help, totals->is_estimated ? "; an estimate, under --duty" : "", NULL);
            es_metrics_write_heading(family->name, family->is_histogram ? "histogram" : "counter",
                                     help, out);
            has_heading = TRUE;
        }
        write_rows(metrics, mapping, number, out);
    }
}

void es_metrics_write(const GPtrArray *all, GString *out)
{
    for (guint i = 0; i < G_N_ELEMENTS(mappings); i++)
        for (guint f = 0; mappings[i].families[f].name; f++)
            write_family(all, i, f, out);
    es_metrics_write_heading("folded_rows_total", "counter",
                             "Times that a row was added to [other], for want of --max-series",
                             out);
    for (guint i = 0; i < all->len; i++) {
        const EsMetrics *metrics = all->pdata[i];
        write_sample("folded_rows_total", "", metrics->label->str, metrics->folded, FALSE, out);
    }
}

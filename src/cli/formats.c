#include "cli/formats.h"

#include <string.h>

#include "base/error.h"
#include "export/destination.h"
#include "export/diff/latency.h"
#include "recording/weight.h"
#include "verbs/calls/calls.h"
#include "verbs/lines/lines.h"
#include "verbs/opcodes/opcodes.h"
#include "verbs/profile/profile.h"
#include "verbs/trace/trace.h"

const EsFormat *const es_formats[] = {
    &es_text_format,    &es_json_format,
    &es_html_format,    &es_svg_format,
    &es_csv_format,     &es_pprof_format,
    &es_folded_format,  &es_speedscope_format,
    &es_pstats_format,  &es_callgrind_format,
    &es_pystats_format, &es_vmprof_format,
    &es_lcov_format,    NULL,
};

const EsOption es_output_options[] = {
    {"output", 'o', ES_TEXT(EsOutputChoice, view.output), "FILE",
     "write to FILE, gzipped if its name ends in .gz"},
    {"format", 0, ES_TEXT(EsOutputChoice, format), "NAME",
     "text, json, html, svg, csv, pprof, folded, speedscope, pstats, callgrind, pystats, vmprof or "
     "lcov (default: by FILE's suffix, else text)"},
    {"limit", 'n', ES_NUMBER(EsOutputChoice, view.limit), "ROWS",
     "rows in each text table; 0 for all", "20", 0, G_MAXINT},
    {"explain", 0, ES_FLAG(EsOutputChoice, view.explain), NULL,
     "in text, say what each figure means"},
    {"full-paths", 0, ES_FLAG(EsOutputChoice, view.full_paths), NULL,
     "in text, do not shorten paths or fit the terminal"},
    {NULL},
};

const EsOption es_selection_options[] = {
    {"table", 0, ES_TEXT(EsOutputChoice, view.table), "NAME",
     "the one table to show, or to export"},
    {"weight", 0, ES_TEXT(EsOutputChoice, view.weight), "COLUMN",
     "the column that gives stacks their width"},
    {NULL},
};

gboolean es_format_suits(const EsFormat *format, const EsContents *contents)
{
    if (contents == &es_diff_contents)
        return (format->traits & ES_FORMAT_COMPARES) != 0;
    if (contents == &es_record_contents)
        return (format->traits & ES_FORMAT_HOLDS_PARTS) != 0;
    for (const EsSchema *const *schema = contents->schemas; *schema; schema++)
        if (format->shows && format->shows(*schema))
            return TRUE;
    return !format->shows;
}

static void add_choice(GString *hint, const char *choice)
{
    g_string_append_printf(hint, "%s %s", g_str_has_suffix(hint->str, ":") ? "" : ",", choice);
}

/* Ends a list of formats with the other ways that there are to get one. */
static const char *with_others(GString *hint, const EsContents *contents, const char *of_timelines)
{
    if (contents == &es_trace_verb.contents)
        g_string_append_printf(hint, "; while tracing, also %s", of_timelines);
    if (contents == &es_record_contents)
        g_string_append(
            hint, "; `evalsnoop report --part VERB` converts a part of the JSON to any other");
    return hint->str;
}

static GString *list_formats(const char *lead, const EsContents *contents, guint traits)
{
    GString *hint = g_string_new(lead);
    for (const EsFormat *const *format = es_formats; *format; format++)
        if (es_format_suits(*format, contents) && ((*format)->traits & traits) == traits)
            add_choice(hint, (*format)->name);
    return hint;
}

/* The longest suffix wins, so that ".speedscope.json" is not taken for ".json". */
const EsFormat *es_format_asked_for(const EsOutputChoice *choice)
{
    const char *path = choice->format ? NULL : choice->view.output;
    const EsFormat *found = choice->format ? NULL : &es_text_format;
    gsize longest = 0;
    for (const EsFormat *const *format = es_formats; *format; format++) {
        if (g_strcmp0((*format)->name, choice->format) == 0)
            return *format;
        for (const char *const *suffix = (*format)->suffixes; path && *suffix; suffix++) {
            if (es_destination_has_suffix(path, *suffix) && strlen(*suffix) > longest) {
                found = *format;
                longest = strlen(*suffix);
            }
        }
    }
    return found;
}

/* A comparison adds up the rows of a table, and so does each format of stacks. */
static gboolean adds_rows(const EsView *view)
{
    return view->compares || (view->format && view->format->shows);
}

gboolean es_check_selection(const EsView *view, const EsContents *contents, GError **error)
{
    const char *verb = es_contents_label(contents), *table = view->table, *weight = view->weight;
    g_autoptr(GString) tables = g_string_new("choose one of:");
    g_autoptr(GString) weights = g_string_new("choose one of:");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean has_table = !table, has_weight = !weight;
    for (const EsSchema *const *schema = contents->schemas; *schema; schema++) {
        add_choice(tables, (*schema)->name);
        if (table && strcmp(table, (*schema)->name) != 0)
            continue;
        if (table && (*schema)->is_series && adds_rows(view))
            return es_misuse(error, "leave out --table; or see it with `report`, as text or csv",
                             "the table %s holds levels over time, which cannot be added up",
                             table);
        has_table = TRUE;
        EsWeights offered = es_weights_of(*schema);
        for (guint i = 0; i < offered.count; i++)
            if (g_hash_table_add(seen, (char *)offered.list[i].about->name))
                add_choice(weights, offered.list[i].about->name);
        has_weight |= es_weight_find(*schema, weight, NULL);
        if (!view->compares || !es_has_latencies(*schema))
            continue;
        for (const EsLatency *latency = es_latencies; latency->about.name; latency++)
            add_choice(weights, latency->about.name);
        has_weight |= es_latency_named(weight) != NULL;
    }
    if (!has_table)
        return es_misuse(error, tables->str, "%s has no table '%s'", verb, table);
    if (!has_weight)
        return es_misuse(error, weights->str, "%s has no weight '%s'", verb, weight);
    return TRUE;
}

/* Text under one of these names would only fail later, in whatever opens it. */
static gboolean check_suffix(const char *path, const EsContents *contents, GError **error)
{
    // clang-format off
    static const char *const foreign[] = {
        ".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svgz", ".pdf", ".ps", ".eps", ".dot",
        ".gv", ".xml", ".yaml", ".yml", ".toml", ".tsv", ".xls", ".xlsx", ".ods", ".docx",
        ".parquet", ".db", ".sqlite", ".pkl", ".pickle", ".zip", ".tar", ".tgz", ".xz", ".bz2",
        ".zst", ".lz4", ".7z", ".jfr", ".cpuprofile", ".pftrace", ".perfetto-trace", ".ndjson",
        ".pfw",
    };
    // clang-format on
    static const char *const of_live_traces[] = {".trace.json", ".chrome.json"};
    const char *found = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(foreign); i++)
        found = es_destination_has_suffix(path, foreign[i]) ? foreign[i] : found;
    gboolean may_trace = contents == &es_trace_verb.contents || contents == &es_record_contents;
    for (gsize i = 0; may_trace && i < G_N_ELEMENTS(of_live_traces); i++)
        found = es_destination_has_suffix(path, of_live_traces[i]) ? of_live_traces[i] : found;
    g_autoptr(GString) hint = g_string_new("give --format, or end the name in one of:");
    for (const EsFormat *const *format = es_formats; *format; format++)
        if (es_format_suits(*format, contents))
            add_choice(hint, (*format)->suffixes[0]);
    return !found || es_misuse(error, with_others(hint, contents, ".jsonl, .trace.json, .pfw"),
                               "a report of %s cannot be written as %s", contents->verb, found);
}

gboolean es_format_choose(EsOutputChoice *choice, const EsContents *contents, GError **error)
{
    EsView *view = &choice->view;
    if (!choice->format && view->output && !check_suffix(view->output, contents, error))
        return FALSE;
    const EsFormat *format = view->format = es_format_asked_for(choice);
    if (!format || !es_format_suits(format, contents)) {
        g_autoptr(GString) hint = list_formats("choose one of:", contents, 0);
        return es_misuse(error, with_others(hint, contents, "jsonl, chrome, pfw"),
                         "%s has no format '%s'", contents->verb,
                         format ? format->name : choice->format);
    }
    if (view->is_repeated && !(format->traits & ES_FORMAT_APPENDS)) {
        g_autoptr(GString) hint =
            list_formats("leave -i out, or choose one of:", contents, ES_FORMAT_APPENDS);
        return es_misuse(error, hint->str, "%s cannot hold a report for each interval",
                         format->name);
    }
    return TRUE;
}

#include "export/format.h"

#include <string.h>

#include "base/error.h"
#include "export/destination.h"
#include "export/text/text.h"
#include "export/writers.h"
#include "recording/save.h"
#include "recording/weight.h"

const EsOption es_output_options[] = {
    {"output", 'o', ES_OPTION_TEXT, "FILE", "write to FILE, gzipped if its name ends in .gz"},
    {"format", 0, ES_OPTION_TEXT, "NAME",
     "text, json, html, svg, csv, pprof, folded, speedscope, pstats, callgrind, pystats, vmprof or "
     "lcov "
     "(default: by FILE's suffix, else text)"},
    {"limit", 'n', ES_OPTION_NUMBER, "ROWS", "rows in each text table; 0 for all", "20", 0,
     G_MAXINT},
    {"table", 0, ES_OPTION_TEXT, "NAME", "the one table to show, or to export"},
    {"weight", 0, ES_OPTION_TEXT, "COLUMN", "the column that gives stacks their width"},
    {"explain", 0, ES_OPTION_FLAG, NULL, "in text, say what each figure means"},
    {"full-paths", 0, ES_OPTION_FLAG, NULL, "in text, do not shorten paths or fit the terminal"},
    {NULL},
};

static void write_json(const EsRecording *recording, const EsView *view, FILE *out)
{
    es_recording_save(recording, out);
}

static gboolean has_stacks(const EsSchema *schema)
{
    return es_column_of_kind(schema, ES_COLUMN_STACK) != 0;
}

static gboolean has_calls(const EsSchema *schema)
{
    return schema == &es_edges_schema;
}

static gboolean has_opcodes(const EsSchema *schema)
{
    return schema == &es_opcodes_schema;
}

static gboolean has_lines(const EsSchema *schema)
{
    return schema == &es_lines_schema;
}

static gboolean has_samples(const EsSchema *schema)
{
    return schema == &es_stacks_schema;
}

static gboolean has_profile(const EsSchema *schema)
{
    return has_stacks(schema) || has_calls(schema) || has_opcodes(schema) ||
           schema == &es_types_schema;
}

static const EsFormat formats[] = {
    {"text", {".txt"}, es_write_text, ES_FORMAT_APPENDS | ES_FORMAT_COMPARES},
    {"json", {".json", ".jsonl"}, write_json, ES_FORMAT_APPENDS | ES_FORMAT_COMPARES},
    {"html", {".html", ".htm"}, es_write_html, ES_FORMAT_COMPARES},
    {"svg", {".svg"}, es_write_svg, ES_FORMAT_COMPARES, has_stacks},
    {"csv", {".csv"}, es_write_csv, ES_FORMAT_APPENDS | ES_FORMAT_COMPARES},
    {"pprof", {".pb", ".pprof"}, es_write_pprof, ES_FORMAT_BINARY | ES_FORMAT_GZIPPED, has_profile},
    {"folded", {".folded", ".collapsed"}, es_write_folded, ES_FORMAT_COMPARES, has_stacks},
    {"speedscope", {".speedscope.json", ".speedscope"}, es_write_speedscope, 0, has_stacks},
    {"pstats", {".pstats", ".prof"}, es_write_pstats, ES_FORMAT_BINARY, has_calls},
    {"callgrind", {".callgrind"}, es_write_callgrind, 0, has_calls},
    {"pystats", {".pystats"}, es_write_pystats, ES_FORMAT_APPENDS, has_opcodes},
    {"vmprof", {".vmprof"}, es_write_vmprof, ES_FORMAT_BINARY, has_samples, es_check_vmprof},
    {"lcov",
     {".lcov", ".info"},
     es_write_lcov,
     ES_FORMAT_APPENDS | ES_FORMAT_SUMS,
     has_lines,
     es_check_lcov},
};

static gboolean suits(const EsFormat *format, const char *verb)
{
    if (strcmp(verb, "diff") == 0)
        return (format->traits & ES_FORMAT_COMPARES) != 0;
    for (const EsSchema *const *schema = es_schemas_of(verb); schema && *schema; schema++)
        if (format->shows && format->shows(*schema))
            return TRUE;
    return !format->shows;
}

static void add_choice(GString *hint, const char *choice)
{
    g_string_append_printf(hint, "%s %s", g_str_has_suffix(hint->str, ":") ? "" : ",", choice);
}

static char *list_formats(const char *lead, const char *verb, guint traits)
{
    GString *hint = g_string_new(lead);
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (suits(&formats[i], verb) && (formats[i].traits & traits) == traits)
            add_choice(hint, formats[i].name);
    if (!traits && strcmp(verb, "trace") == 0)
        g_string_append(hint, "; while tracing, also jsonl, chrome, pfw");
    return g_string_free(hint, FALSE);
}

static const EsFormat *format_named(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

/* The longest suffix wins, so that ".speedscope.json" is not taken for ".json". */
static const EsFormat *format_of_path(const char *path)
{
    const EsFormat *found = &formats[0];
    gsize longest = 0;
    for (gsize i = 0; path && i < G_N_ELEMENTS(formats); i++) {
        for (const char *const *suffix = formats[i].suffixes; *suffix; suffix++) {
            if (es_destination_has_suffix(path, *suffix) && strlen(*suffix) > longest) {
                found = &formats[i];
                longest = strlen(*suffix);
            }
        }
    }
    return found;
}

gboolean es_format_check_selection(const EsOptions *options, const char *verb, GError **error)
{
    const char *table = es_options_text(options, "table");
    const char *weight = es_options_text(options, "weight");
    g_autoptr(GString) tables = g_string_new("choose one of:");
    g_autoptr(GString) weights = g_string_new("choose one of:");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean has_table = !table;
    for (const EsSchema *const *schema = es_schemas_of(verb); schema && *schema; schema++) {
        add_choice(tables, (*schema)->name);
        if (table && strcmp(table, (*schema)->name) != 0)
            continue;
        has_table = TRUE;
        EsWeights offered = es_weights_of(*schema);
        for (guint i = 0; i < offered.count; i++)
            if (g_hash_table_add(seen, (char *)offered.list[i].about->name))
                add_choice(weights, offered.list[i].about->name);
    }
    if (!has_table)
        return es_misuse(error, tables->str, "%s has no table '%s'", verb, table);
    if (weight && !g_hash_table_contains(seen, weight))
        return es_misuse(error, weights->str, "%s has no weight '%s'", verb, weight);
    return TRUE;
}

static gboolean check_format(const EsFormat *format, const EsOptions *options, const char *verb,
                             GError **error)
{
    if (!format || !suits(format, verb)) {
        g_autofree char *hint = list_formats("choose one of:", verb, 0);
        return es_misuse(error, hint, "%s has no format '%s'", verb,
                         format ? format->name : es_options_text(options, "format"));
    }
    if (es_options_given(options, "interval") && !(format->traits & ES_FORMAT_APPENDS)) {
        g_autofree char *hint =
            list_formats("leave -i out, or choose one of:", verb, ES_FORMAT_APPENDS);
        return es_misuse(error, hint, "%s cannot hold a report for each interval", format->name);
    }
    return strcmp(verb, "diff") == 0 || es_format_check_selection(options, verb, error);
}

/* Text under one of these names would only fail later, in whatever opens it. */
static gboolean check_suffix(const char *path, const char *verb, GError **error)
{
    static const char *const foreign[] = {
        ".png",     ".jpg",
        ".jpeg",    ".gif",
        ".webp",    ".bmp",
        ".svgz",    ".pdf",
        ".ps",      ".eps",
        ".dot",     ".gv",
        ".xml",     ".yaml",
        ".yml",     ".toml",
        ".tsv",     ".xls",
        ".xlsx",    ".ods",
        ".docx",    ".parquet",
        ".db",      ".sqlite",
        ".pkl",     ".pickle",
        ".zip",     ".tar",
        ".tgz",     ".xz",
        ".bz2",     ".zst",
        ".lz4",     ".7z",
        ".jfr",     ".cpuprofile",
        ".pftrace", ".perfetto-trace",
        ".ndjson",  ".pfw",
    };
    static const char *const of_live_traces[] = {".trace.json", ".chrome.json"};
    const char *found = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(foreign); i++)
        found = es_destination_has_suffix(path, foreign[i]) ? foreign[i] : found;
    for (gsize i = 0; strcmp(verb, "trace") == 0 && i < G_N_ELEMENTS(of_live_traces); i++)
        found = es_destination_has_suffix(path, of_live_traces[i]) ? of_live_traces[i] : found;
    g_autoptr(GString) hint = g_string_new("give --format, or end the name in one of:");
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (suits(&formats[i], verb))
            add_choice(hint, formats[i].suffixes[0]);
    if (strcmp(verb, "trace") == 0)
        g_string_append(hint, "; while tracing, also .jsonl, .trace.json, .pfw");
    return !found ||
           es_misuse(error, hint->str, "a report of %s cannot be written as %s", verb, found);
}

const EsFormat *es_format_choose(const EsOptions *options, const char *verb, GError **error)
{
    const char *name = es_options_text(options, "format"),
               *path = es_options_text(options, "output");
    if (!name && path && !check_suffix(path, verb, error))
        return NULL;
    const EsFormat *format = name ? format_named(name) : format_of_path(path);
    return check_format(format, options, verb, error) ? format : NULL;
}

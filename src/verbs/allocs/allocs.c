#include <string.h>

#include "base/error.h"
#include "cli/verb.h"
#include "export/text/text.h"
#include "sources/probes/probes.h"

static const EsOption view_options[] = {
    {"sort", 0, ES_OPTION_TEXT, "KEY", "order the rows by", "count", .choices = es_allocs_orders},
    {NULL},
};

static const EsOption own_options[] = {
    {"stacks", 0, ES_OPTION_FLAG, NULL, "also sample where memory is allocated"},
    {"live", 0, ES_OPTION_FLAG, NULL,
     "also show what was allocated and not freed; implies --stacks"},
    {"sample-every", 0, ES_OPTION_SIZE, "SIZE", "the mean bytes between samples; implies --stacks",
     "512K", 16},
    {NULL},
};

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    const EsFormat *format = es_format_choose(options, verb->name, error);
    if (!format)
        return -1;
    gboolean live = es_options_given(options, "live");
    gboolean sampled =
        live || es_options_given(options, "stacks") || es_options_given(options, "sample-every");
    if (!sampled && format->shows && !format->shows(&es_types_schema))
        es_set_error(error, ES_ERROR_USAGE,
                     "add --stacks, or choose one of: text, json, html, csv, pprof",
                     "the format '%s' needs stacks", format->name);
    else if (live && es_options_given(options, "interval") && strcmp(format->name, "text") != 0)
        es_set_error(
            error, ES_ERROR_USAGE, "leave -i out, or use the text format",
            "each report of --live is a snapshot, so those of intervals cannot be added up");
    else
        return es_verb_trace(verb, options, error);
    return -1;
}

const EsVerb es_verb_allocs = {
    .name = "allocs",
    .place = 20,
    .summary = "what is allocated, by type and by size; where; and what is still held",
    .examples = "  sudo evalsnoop allocs -- python3 app.py\n"
                "  sudo evalsnoop allocs -p 1234 -i 5s --sort bytes\n"
                "  sudo evalsnoop allocs -p 1234 -d 5m --live -o leaks.html\n",
    .run = run,
    .options = {own_options, es_probe_options},
    .view_options = view_options,
    .can_estimate = TRUE,
    .collector = &es_allocs_collector,
    .print = es_print_allocs,
};

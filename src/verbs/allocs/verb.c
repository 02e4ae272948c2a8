#include "base/error.h"
#include "verbs/allocs/allocs.h"

static const EsOption options[] = {
    {"stacks", 0, ES_FLAG(EsAllocsConfig, stacks), NULL, "also sample where memory is allocated"},
    {"live", 0, ES_FLAG(EsAllocsConfig, live), NULL,
     "also show what was allocated and not freed; implies --stacks"},
    {"sample-every", 0, ES_SIZE(EsAllocsConfig, sample_every), "SIZE",
     "the mean bytes between samples; implies --stacks", "512K", 16,
     .given = offsetof(EsAllocsConfig, has_sample_every)},
    {NULL},
};

static gboolean check(const EsConfig *common, const EsView *view, GError **error)
{
    const EsAllocsConfig *config = (const EsAllocsConfig *)common;
    const EsFormat *format = view->format;
    if (!es_allocs_are_sampled(config) && format->shows && !format->shows(&es_types_schema))
        return es_misuse(error, "add --stacks, or choose one of: text, json, html, csv, pprof",
                         "the format '%s' needs stacks", format->name);
    if (config->live && view->is_repeated && format != &es_text_format)
        return es_misuse(
            error, "leave -i out, or use the text format",
            "each report of --live is a snapshot, so those of intervals cannot be added up");
    return !config->live || !common->duty.on_ns ||
           es_misuse(error, "leave one of them out",
                     "--live must see every object freed, so it cannot go with --duty");
}

const EsVerb es_allocs_verb = {
    .contents = {"allocs",
                 "What was allocated",
                 {&es_types_schema, &es_sizes_schema, &es_live_schema, &es_sites_schema},
                 &(const EsPresenter){es_print_allocs},
                 .note = es_allocs_note},
    .summary = "what is allocated, by type and by size; where; and what is still held",
    .examples = "  sudo evalsnoop allocs -- python3 app.py\n"
                "  sudo evalsnoop allocs -p 1234 -i 5s --sort bytes\n"
                "  sudo evalsnoop allocs -p 1234 -d 5m --live -o leaks.html\n",
    .needs = es_allocs_needs,
    .config_size = sizeof(EsAllocsConfig),
    .options = {es_no_options, options, es_table_options, es_duty_options},
    .check = check,
};

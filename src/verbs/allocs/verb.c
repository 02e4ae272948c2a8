#include "base/error.h"
#include "verbs/allocs/allocs.h"

static const EsOption options[] = {
    {"stacks", 0, ES_FLAG(EsAllocsConfig, stacks), NULL, "also sample where memory is allocated"},
    {"live", 0, ES_FLAG(EsAllocsConfig, live), NULL,
     "also show what was allocated and not freed; implies --stacks"},
    {"peak", 0, ES_FLAG(EsAllocsConfig, peak), NULL,
     "also show what was held when most was held; implies --stacks"},
    {"sample-every", 0, ES_SIZE(EsAllocsConfig, sample_every), "SIZE",
     "the mean bytes between samples, 32K with --peak; implies --stacks", "512K", 16,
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
    if (!config->live && !config->peak)
        return TRUE;
    const char *option = config->live ? "--live" : "--peak";
    if (view->is_repeated && format != &es_text_format)
        return es_misuse(
            error, "leave -i out, or use the text format",
            "each report of %s is a snapshot, so those of intervals cannot be added up", option);
    return !common->duty.on_ns ||
           es_misuse(error, "leave one of them out",
                     "%s must see every object freed, so it cannot go with --duty", option);
}

const EsVerb es_allocs_verb = {
    .contents = {"allocs",
                 "What was allocated",
                 {&es_types_schema, &es_sizes_schema, &es_live_schema, &es_sites_schema,
                  &es_peaks_schema, &es_levels_schema},
                 &(const EsPresenter){es_print_allocs,
                                      .columns =
                                          (const EsColumn *const[]){&es_command_column, NULL}},
                 .note = es_allocs_note},
    .summary =
        "what is allocated, by type and by size; where; and what is held, now or at the peak",
    .examples = "  sudo evalsnoop allocs -- python3 app.py\n"
                "  sudo evalsnoop allocs -p 1234 -i 5s --sort bytes\n"
                "  sudo evalsnoop allocs -p 1234 -d 5m --live -o leaks.html\n"
                "  sudo evalsnoop allocs --peak -o peak.html -- python3 job.py\n",
    .needs = es_allocs_needs,
    .config_size = sizeof(EsAllocsConfig),
    .options = {es_no_options, es_under_options, options, es_table_options, es_duty_options},
    .check = check,
};

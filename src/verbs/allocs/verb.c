#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "verbs/allocs/allocs.h"

static const EsOption view_options[] = {
    {"sort", 0, ES_TEXT(EsAllocsConfig, sort), "KEY", "order the rows by", "count",
     .choices = (const char *const[]){"count", "bytes", NULL}, .is_unsaved = TRUE},
    {NULL},
};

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

#define FIRST_MINOR_WITH_TYPES 13
#define WHY_NO_TYPES "a stock CPython before 3.13 has no hook that sees every object."

/* The version is unknown if the process ended before it could be looked at. */
static gboolean lacks_types(const EsRecording *recording, const EsProcessInfo *process)
{
    static const char prefix[] = "CPython 3.";
    if (!process->has_agent)
        return FALSE;
    if (!g_str_has_prefix(process->runtime, prefix))
        return !es_table_size(es_recording_table(recording, &es_types_schema));
    return strtoul(process->runtime + strlen(prefix), NULL, 10) < FIRST_MINOR_WITH_TYPES;
}

static const char *note_missing_types(const EsRecording *recording)
{
    int lacking = 0;
    for (GTreeNode *at = g_tree_node_first(recording->processes); at; at = g_tree_node_next(at))
        lacking += lacks_types(recording, g_tree_node_value(at));
    if (!lacking)
        return NULL;
    return lacking == g_tree_nnodes(recording->processes)
               ? "Objects are not counted by type: " WHY_NO_TYPES
               : "Types cover only some of the processes: " WHY_NO_TYPES;
}

const EsVerb es_allocs_verb = {
    .contents = {"allocs",
                 "What was allocated",
                 {&es_types_schema, &es_sizes_schema, &es_live_schema, &es_sites_schema},
                 &(const EsPresenter){es_print_allocs},
                 .note = note_missing_types},
    .summary = "what is allocated, by type and by size; where; and what is still held",
    .examples = "  sudo evalsnoop allocs -- python3 app.py\n"
                "  sudo evalsnoop allocs -p 1234 -i 5s --sort bytes\n"
                "  sudo evalsnoop allocs -p 1234 -d 5m --live -o leaks.html\n",
    .needs = es_allocs_needs,
    .config_size = sizeof(EsAllocsConfig),
    .options = {view_options, options, es_table_options, es_duty_options},
    .check = check,
};

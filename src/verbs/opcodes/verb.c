#include "base/error.h"
#include "sources/probes/source_text.h"
#include "verbs/opcodes/groups.h"

static const EsOption view_options[] = {
    {"pairs", 0, ES_FLAG(EsOpcodesConfig, pairs), NULL, "also show which opcodes follow which",
     .is_unsaved = TRUE},
    {"base", 0, ES_FLAG(EsOpcodesConfig, base), NULL,
     "fold specialised opcodes into their families"},
    {"sites", 0, ES_FLAG(EsOpcodesConfig, sites), NULL,
     "rank the instructions that miss or do not specialise; with -f, disassemble"},
    {"lines", 0, ES_FLAG(EsOpcodesConfig, lines), NULL, "group by line, not by function"},
    {NULL},
};

static void prepare(EsRecording *recording, const void *config)
{
    if (((const EsOpcodesConfig *)config)->base)
        es_recording_fold_families(recording);
}

static gboolean check(const EsConfig *config, const EsView *view, GError **error)
{
    return !config->functions || !((const EsOpcodesConfig *)config)->pairs ||
           es_misuse(error, "leave one of them out",
                     "--pairs counts across functions, so it cannot go with -f");
}

static const EsNeed *choose_needs(const EsConfig *common)
{
    const EsOpcodesConfig *config = (const EsOpcodesConfig *)common;
    return config->sites || config->lines || common->functions ? es_instructions_needs
                                                               : es_opcodes_needs;
}

const EsVerb es_opcodes_verb = {
    .contents = {"opcodes",
                 "Which bytecodes ran",
                 {&es_opcodes_schema, &es_pairs_schema, &es_instructions_schema,
                  &es_source_lines_schema},
                 &(const EsPresenter){es_print_opcodes, .prepare = prepare,
                                      .extend_guide = es_sites_describe,
                                      .columns = es_sites_columns}},
    .summary = "which bytecodes run, where, and how well they specialise",
    .examples = "  sudo evalsnoop opcodes -- python3 app.py\n"
                "  sudo evalsnoop opcodes -p 1234 -d 10s --pairs --base\n"
                "  sudo evalsnoop opcodes -p 1234 -d 10s --sites -f 'app.py:*'\n",
    .needs = es_opcodes_needs,
    .config_size = sizeof(EsOpcodesConfig),
    .options = {view_options, es_function_options, es_table_options, es_duty_options},
    .check = check,
    .choose_needs = choose_needs,
};

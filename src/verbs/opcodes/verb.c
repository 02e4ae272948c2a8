#include "verbs/opcodes/opcodes.h"

static const EsOption view_options[] = {
    {"pairs", 0, ES_FLAG(EsOpcodesConfig, pairs), NULL, "also show which opcodes follow which",
     .is_unsaved = TRUE},
    {"base", 0, ES_FLAG(EsOpcodesConfig, base), NULL,
     "fold specialised opcodes into their families"},
    {NULL},
};

static void prepare(EsRecording *recording, const void *config)
{
    if (((const EsOpcodesConfig *)config)->base)
        es_recording_fold_families(recording);
}

const EsVerb es_opcodes_verb = {
    .contents = {"opcodes",
                 "Which bytecodes ran",
                 {&es_opcodes_schema, &es_pairs_schema},
                 &(const EsPresenter){es_print_opcodes, .prepare = prepare}},
    .summary = "which bytecodes run, and in which pairs",
    .examples = "  sudo evalsnoop opcodes -- python3 app.py\n"
                "  sudo evalsnoop opcodes -p 1234 -d 10s --pairs --base\n",
    .needs = es_opcodes_needs,
    .config_size = sizeof(EsOpcodesConfig),
    .options = {view_options, es_table_options, es_duty_options},
};

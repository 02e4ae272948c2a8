#include "verbs/verb.h"

#include <string.h>

#include "base/error.h"
#include "evalsnoop/abi.h"

#include "sources/duty.h"

const EsOption es_no_options[] = {{NULL}};

const EsOption es_function_options[] = {
    {"function", 'f', ES_LIST(EsConfig, functions), "GLOB",
     "only functions that match NAME or FILE:NAME; repeatable"},
    {NULL},
};

const EsOption es_under_options[] = {
    {"function", 'f', ES_LIST(EsConfig, functions), "GLOB",
     "only what happens under a NAME or FILE:NAME that matches; repeatable"},
    {NULL},
};

const EsOption es_table_options[] = {
    {"max-entries", 0, ES_NUMBER(EsConfig, max_entries), "N", "the most rows that a table grows to",
     "262144", 1, 1 << 24},
    {"per-process", 0, ES_FLAG(EsConfig, per_process), NULL, "keep each process's rows apart"},
    {NULL},
};

static gboolean parse_duty(const char *text, void *config, GError **error)
{
    return es_duty_parse(text, &((EsConfig *)config)->duty, error);
}

const EsOption es_duty_options[] = {
    {"duty", 0, ES_TEXT(EsConfig, duty.text), "ON/PERIOD",
     "trace only ON of each PERIOD, as in 1s/10s, and estimate the rest", .parse = parse_duty},
    {NULL},
};

gboolean es_check_variable_name(const char *name, void *config, GError **error)
{
    return (*name && strlen(name) < EVALSNOOP_VARIABLE_BYTES) ||
           es_misuse(error, "give the name that the program passes to ContextVar()",
                     "the name after --label must have 1 to %d bytes",
                     EVALSNOOP_VARIABLE_BYTES - 1);
}

EsPlan *es_verb_plan(const EsVerb *verb)
{
    EsPlan *plan = g_malloc0(sizeof *plan + verb->config_size);
    *plan = (EsPlan){&verb->contents, verb->needs, .options = verb->options,
                     .config = (EsConfig *)(plan + 1)};
    for (const EsOption *const *group = verb->options; *group; group++)
        es_options_set_defaults(*group, plan->config);
    return plan;
}

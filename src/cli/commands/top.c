#include "top/top.h"

#include "base/units.h"
#include "cli/shared_options.h"

typedef struct {
    EsRun run; /* first, for es_run_clear() */
    EsTopConfig config;
} Values;

static const EsOption options[] = {
    {"interval", 'i', ES_DURATION(EsTopConfig, refresh_ns), "TIME", "refresh each TIME", "1s",
     100 * ES_MILLISECOND},
    {"frequency", 'F', ES_NUMBER(EsTopConfig, tuning.frequency), "HZ",
     "samples a second on each CPU", "99", 1, 20000},
    {"function", 'f', ES_LIST(EsTopConfig, tuning.functions), "GLOB",
     "only functions that match NAME or FILE:NAME; repeatable"},
    {"max-entries", 0, ES_NUMBER(EsTopConfig, tuning.max_entries), "N",
     "the most rows that a table grows to", "262144", 1, 1 << 24,
     .given = offsetof(EsTopConfig, tuning.has_max_entries)},
    {NULL},
};

static void bind(const EsCommand *command, EsParser *parser, void *values)
{
    es_parser_bind(parser, options, &((Values *)values)->config);
    es_parser_bind(parser, es_run_options, &((Values *)values)->run);
}

static gboolean check(EsParser *parser, void *data, GError **error)
{
    Values *values = data;
    return es_check_target(parser, &values->run, TRUE, error);
}

static int run(EsParser *parser, void *data, GError **error)
{
    Values *values = data;
    return es_top_run(&values->run, &values->config, error);
}

const EsCommand es_top_command = {
    .name = "top",
    .summary = "a live view of every interpreter, or of the chosen ones",
    .operands = "[" ES_TARGETS "]",
    .examples = "  sudo evalsnoop top\n"
                "  sudo evalsnoop top -p 1234 -f 'shop/*.py:*'\n",
    .size = sizeof(Values),
    .bind = bind,
    .check = check,
    .run = run,
    .clear = es_run_clear,
};

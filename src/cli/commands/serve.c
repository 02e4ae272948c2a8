#include "base/error.h"
#include "base/units.h"
#include "cli/shared_options.h"
#include "serve/metrics.h"
#include "serve/server.h"
#include "sources/duty.h"

typedef struct {
    EsRun run; /* first, for es_run_clear() */
    EsServeConfig config;
} Values;

static gboolean parse_duty(const char *text, void *config, GError **error)
{
    return es_duty_parse(text, &((EsServeConfig *)config)->duty, error);
}

static const EsOption options[] = {
    {"listen", 0, ES_TEXT(EsServeConfig, listen), "ADDRESS", "the IP address and port to listen on",
     "127.0.0.1:9464"},
    {"token-file", 0, ES_TEXT(EsServeConfig, token_file), "FILE",
     "ask clients for the bearer token in FILE"},
    {"no-token", 0, ES_FLAG(EsServeConfig, no_token), NULL,
     "listen beyond loopback although there is no token"},
    {"allow-host", 0, ES_LIST(EsServeConfig, hosts), "NAME",
     "without a token, also answer clients that call this server NAME; repeatable"},
    {"function", 'f', ES_LIST(EsServeConfig, tuning.functions), "GLOB",
     "keep a latency histogram of functions that match NAME or FILE:NAME; repeatable"},
    {"duty", 0, ES_TEXT(EsServeConfig, duty.text), "ON/PERIOD",
     "arm all probes only ON of each PERIOD, and estimate the rest; off counts all exactly; "
     "the default holds for opcodes and allocations alone",
     "500ms/30s", .given = offsetof(EsServeConfig, has_duty), .parse = parse_duty},
    {"heap", 0, ES_FLAG(EsServeConfig, heap), NULL,
     "follow every allocation, for a heap profile since the start"},
    {"frequency", 'F', ES_NUMBER(EsServeConfig, tuning.frequency), "HZ",
     "samples a second on each CPU", "49", 1, 20000},
    {"max-series", 0, ES_NUMBER(EsServeConfig, max_series), "N",
     "series of each service in /metrics; the rest are folded into one", "10000", ES_FEWEST_SERIES,
     1000000},
    {"forget-after", 0, ES_DURATION(EsServeConfig, forget_after_ns), "TIME",
     "drop the series of a service that has had no process for this long", "1h", ES_SECOND},
    {"max-entries", 0, ES_NUMBER(EsServeConfig, tuning.max_entries), "N",
     "stacks in a service's profile; if given, also the most rows that the probes' tables grow to",
     "16384", 1, 1 << 24, .given = offsetof(EsServeConfig, tuning.has_max_entries)},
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
    values->run.will_attach = TRUE;
    if (values->config.token_file && values->config.no_token)
        return es_misuse(error, "leave one of them out",
                         "--no-token does not go with --token-file");
    return es_check_target(parser, &values->run, TRUE, error);
}

static int run(EsParser *parser, void *data, GError **error)
{
    Values *values = data;
    return es_serve_run(&values->run, &values->config, error);
}

const EsCommand es_serve_command = {
    .name = "serve",
    .summary = "an always-on service: Prometheus metrics, pprof profiles and a report",
    .operands = "[" ES_TARGETS "]",
    .examples = "  sudo evalsnoop serve\n"
                "  sudo evalsnoop serve --cgroup system.slice/shop.service -f 'views.py:*'\n"
                "  sudo evalsnoop serve --listen :9464 --token-file /etc/evalsnoop.token\n",
    .size = sizeof(Values),
    .bind = bind,
    .check = check,
    .run = run,
    .clear = es_run_clear,
};

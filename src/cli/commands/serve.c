#include "cli/resident.h"
#include "serve/metrics.h"
#include "serve/service.h"

static const EsOption serve_options[] = {
    {"listen", 0, ES_OPTION_TEXT, "ADDRESS", "the IP address and port to listen on",
     "127.0.0.1:9464"},
    {"token-file", 0, ES_OPTION_TEXT, "FILE", "ask clients for the bearer token in FILE"},
    {"no-token", 0, ES_OPTION_FLAG, NULL, "listen beyond loopback although there is no token"},
    {"allow-host", 0, ES_OPTION_LIST, "NAME",
     "without a token, also answer clients that call this server NAME; repeatable"},
    {"function", 'f', ES_OPTION_LIST, "GLOB",
     "keep a latency histogram of functions that match NAME or FILE:NAME; repeatable"},
    {"duty", 0, ES_OPTION_TEXT, "ON/PERIOD",
     "arm all probes only ON of each PERIOD, and estimate the rest; off counts all exactly; "
     "the default holds for opcodes and allocations alone",
     "500ms/30s"},
    {"heap", 0, ES_OPTION_FLAG, NULL,
     "follow every allocation, for a heap profile since the start"},
    {"frequency", 'F', ES_OPTION_NUMBER, "HZ", "samples a second on each CPU", "49", 1, 20000},
    {"max-series", 0, ES_OPTION_NUMBER, "N", "series in /metrics; the rest are folded into one",
     "10000", ES_FEWEST_SERIES, 1000000},
    {"max-entries", 0, ES_OPTION_NUMBER, "N",
     "stacks in a profile; if given, also the most rows that the probes' tables grow to", "16384",
     1, 1 << 24},
    {NULL},
};

static gboolean prepare(EsSession *session, void *service, GError **error)
{
    return es_service_start(service, session, error);
}

static void finish(void *service)
{
    es_service_stop(service);
}

static int run(const EsVerb *verb, const EsOptions *options, GError **error)
{
    static const EsRunHooks hooks = {.prepare = prepare, .finish = finish};
    if (!es_check_target(verb->name, options, error))
        return -1;
    g_autoptr(EsService) service = es_service_new(options, error);
    return service ? es_resident_run(verb, options, TRUE, &hooks, service, error) : -1;
}

const EsVerb es_verb_serve = {
    .name = "serve",
    .place = 75,
    .summary = "an always-on service: Prometheus metrics, pprof profiles and a report",
    .operands = "[-p PID | --cgroup PATH | --all | -- COMMAND [ARG...]]",
    .examples = "  sudo evalsnoop serve\n"
                "  sudo evalsnoop serve --cgroup system.slice/shop.service -f 'views.py:*'\n"
                "  sudo evalsnoop serve --listen :9464 --token-file /etc/evalsnoop.token\n",
    .run = run,
    .options = {serve_options},
    .is_resident = TRUE,
};

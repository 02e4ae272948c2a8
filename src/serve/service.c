#include "serve/service.h"

#include <microhttpd.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/resident.h"
#include "serve/history.h"
#include "serve/hosts.h"
#include "serve/listener.h"
#include "serve/metrics.h"
#include "serve/profiles.h"
#include "serve/render.h"

#define PPROF_PATH "/debug/pprof/"

enum {
    HARVEST_MS = 2000,
    /* Pages and profiles are dear to make. They may come in a burst, and then so many a second. */
    DEAR_BURST = 10,
    DEAR_RATE = 2,
};

struct EsService {
    const EsOptions *options;
    EsListener listener;
    char *token;
    EsFeeds *feeds;
    EsMetrics *metrics;
    EsHistory *history;
    EsSession *session;
    EsProfiles *profiles;
    EsHttp *http;
    guint timer;
    guint64 rested_ns; /* when a whole burst is allowed again */
    gsize sweep_at_bytes;
};

static void on_harvest(const EsHarvest *harvest, void *context)
{
    EsService *service = context;
    es_metrics_add(service->metrics, harvest->recording, harvest->source, harvest->is_estimated);
    es_history_add(service->history, harvest->recording);
    es_profiles_add(service->profiles, harvest);
}

static void write_own_figures(const EsService *service, GString *out)
{
    guint probed, stock;
    es_resident_count(service->session, &probed, &stock);
    es_metrics_write_heading("interpreters", "gauge", "Interpreters that are followed now", out);
    g_string_append_printf(out,
                           "evalsnoop_interpreters{probed=\"false\"} %u\n"
                           "evalsnoop_interpreters{probed=\"true\"} %u\n",
                           stock, probed);

    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    es_metrics_write_heading("cpu_seconds_total", "counter", "CPU time of evalsnoop itself", out);
    g_string_append_printf(out, "evalsnoop_cpu_seconds_total %ld.%09ld\n", cpu.tv_sec, cpu.tv_nsec);

    g_autofree char *pages = NULL; /* all, then resident */
    if (g_file_get_contents("/proc/self/statm", &pages, NULL, NULL)) {
        es_metrics_write_heading("resident_bytes", "gauge", "Memory of evalsnoop itself", out);
        g_string_append_printf(out, "evalsnoop_resident_bytes %" G_GUINT64_FORMAT "\n",
                               g_ascii_strtoull(pages + strcspn(pages, " "), NULL, 10) *
                                   getpagesize());
    }

    es_metrics_write_heading("name_bytes", "gauge", "Of that, the names and frames it keeps", out);
    g_string_append_printf(out, "evalsnoop_name_bytes %zu\n", es_pool_bytes());

    es_metrics_write_heading("build_info", "gauge", "The release of evalsnoop", out);
    g_string_append(out, "evalsnoop_build_info{version=\"" ES_VERSION "\"} 1\n");
}

static void answer_metrics(EsService *service, EsRequest *request)
{
    es_feeds_harvest(service->feeds);
    GString *out = g_string_new(NULL);
    es_metrics_write(service->metrics, out);
    es_feeds_write_duty(service->feeds, out);
    write_own_figures(service, out);
    gsize size = out->len;
    es_request_answer(request, "text/plain; version=0.0.4; charset=utf-8",
                      g_string_free(out, FALSE), size);
}

static void answer_page(EsService *service, EsRequest *request)
{
    es_feeds_harvest(service->feeds);
    g_autoptr(EsRecording) recording = es_history_recording(service->history);
    es_answer_html(request, recording);
}

static gboolean can_afford(EsService *service)
{
    guint64 now = es_now_ns(), step = ES_SECOND / DEAR_RATE;
    if (service->rested_ns > now + (DEAR_BURST - 1) * step)
        return FALSE;
    service->rested_ns = MAX(service->rested_ns, now) + step;
    return TRUE;
}

static void route(EsRequest *request, const char *path, void *context)
{
    EsService *service = context;
    gboolean is_page = strcmp(path, "/") == 0;
    if (!service->token &&
        !es_host_is_ours(es_request_header(request, "Host"), service->listener.is_loopback,
                         es_options_list(service->options, "allow-host")))
        es_request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this server does not go by that name; start it with --allow-host NAME, "
                          "or with a token");
    else if (strcmp(path, "/healthz") == 0)
        es_request_answer(request, "text/plain", g_strdup("ok\n"), strlen("ok\n"));
    else if (service->token &&
             !es_token_is_borne(service->token, es_request_header(request, "Authorization")))
        es_request_refuse(request, MHD_HTTP_UNAUTHORIZED,
                          "send the header 'Authorization: Bearer TOKEN'");
    else if (strcmp(path, "/metrics") == 0)
        answer_metrics(service, request);
    else if (!is_page && !g_str_has_prefix(path, PPROF_PATH))
        es_request_refuse(request, MHD_HTTP_NOT_FOUND,
                          "the paths are: /, /metrics, /healthz, " PPROF_PATH
                          "{profile,allocs,heap}");
    else if (!can_afford(service))
        es_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "too many pages and profiles; ask for at most two a second");
    else if (is_page)
        answer_page(service, request);
    else
        es_profiles_answer(service->profiles, request, path + strlen(PPROF_PATH));
}

EsService *es_service_new(const EsOptions *options, GError **error)
{
    g_autoptr(EsService) service = g_new(EsService, 1);
    *service = (EsService){
        .options = options,
        .listener.fd = -1,
        .metrics = es_metrics_new(es_options_number(options, "max-series")),
        .history = es_history_new(es_options_number(options, "max-entries")),
    };
    const char *token_file = es_options_text(options, "token-file");
    gboolean is_open = es_options_given(options, "no-token");
    if ((token_file && is_open &&
         !es_misuse(error, "leave one of them out", "--no-token does not go with --token-file")) ||
        !(service->feeds = es_feeds_new(options, on_harvest, service, error)) ||
        (token_file && !(service->token = es_token_read(token_file, error))) ||
        !es_listen(es_options_text(options, "listen"), token_file || is_open, &service->listener,
                   error))
        return NULL;
    return g_steal_pointer(&service);
}

static gboolean on_timer(gpointer context)
{
    EsService *service = context;
    es_feeds_harvest(service->feeds);
    if (es_pool_bytes() >= service->sweep_at_bytes) {
        es_sweep();
        service->sweep_at_bytes = MIN(2 * es_pool_bytes(), ES_POOL_BYTES);
    }
    return G_SOURCE_CONTINUE;
}

gboolean es_service_start(EsService *service, EsSession *session, GError **error)
{
    service->session = session;
    es_follower_hide_arguments(es_session_follower(session));
    service->profiles = es_profiles_new(service->options, session, service->feeds);
    if (!es_feeds_start(service->feeds, session, error) ||
        !(service->http = es_http_new(g_steal_fd(&service->listener.fd), route, service, error)))
        return FALSE;
    service->timer = g_timeout_add(HARVEST_MS, on_timer, service);
    es_say("listening on http://%s/", service->listener.address);
    return TRUE;
}

void es_service_stop(EsService *service)
{
    g_clear_handle_id(&service->timer, g_source_remove);
    if (service->profiles) /* it harvests as it ends, so it is cleared only afterwards */
        es_profiles_free(service->profiles);
    service->profiles = NULL;
    g_clear_pointer(&service->http, es_http_free);
    g_clear_pointer(&service->feeds, es_feeds_free);
}

void es_service_free(EsService *service)
{
    es_service_stop(service);
    if (service->listener.fd >= 0)
        close(service->listener.fd);
    es_metrics_free(service->metrics);
    es_history_free(service->history);
    g_free(service->token);
    g_free(service);
}

#include "serve/service.h"

#include <microhttpd.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "serve/history.h"
#include "serve/listener.h"
#include "serve/metrics.h"
#include "serve/profiles.h"

#define PPROF_PATH "/debug/pprof/"

enum {
    HARVEST_MS = 2000,
    /* Pages and profiles are costly to make, so after a burst their rate is limited. */
    REPORT_BURST = 10,
    REPORTS_PER_SECOND = 2,
};

typedef struct {
    const EsServeConfig *config;
    EsListener listener;
    char *token;
    EsCaptures *captures;
    EsMetrics *metrics;
    EsHistory history;
    EsSession *session;
    EsProfiles *profiles;
    EsHttp *http;
    guint timer;
    guint64 burst_at_ns;  /* when a whole burst is allowed again */
    gsize sweep_at_bytes; /* the size of the pool of names at which it is next swept */
} Service;

static void on_harvest(const EsRecording *whole, const char *name, gboolean is_estimated,
                       void *context)
{
    Service *service = context;
    es_metrics_add(service->metrics, whole, name, is_estimated);
    es_history_add(&service->history, whole);
    es_profiles_add(service->profiles, whole);
}

static void write_own_figures(const Service *service, GString *out)
{
    guint probed, stock;
    es_session_count(service->session, &probed, &stock);
    es_metrics_write_heading("interpreters", "gauge", "Interpreters that are followed now", out);
    g_string_append_printf(out,
                           "evalsnoop_interpreters{probed=\"false\"} %u\n"
                           "evalsnoop_interpreters{probed=\"true\"} %u\n",
                           stock, probed);

    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    es_metrics_write_heading("cpu_seconds_total", "counter", "CPU time of evalsnoop itself", out);
    g_string_append_printf(out, "evalsnoop_cpu_seconds_total %ld.%09ld\n", cpu.tv_sec, cpu.tv_nsec);

    g_autofree char *pages = NULL; /* the total size, and then the resident size */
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

static void answer_metrics(Service *service, EsRequest *request)
{
    es_captures_harvest(service->captures);
    GString *out = g_string_new(NULL);
    es_metrics_write(service->metrics, out);
    es_captures_write_duty(service->captures, out);
    write_own_figures(service, out);
    gsize size = out->len;
    es_request_answer(request, "text/plain; version=0.0.4; charset=utf-8",
                      g_string_free(out, FALSE), size);
}

static void answer_page(Service *service, EsRequest *request)
{
    es_captures_harvest(service->captures);
    g_autoptr(EsRecording) recording = es_history_recording(&service->history);
    es_request_report(request, "text/html; charset=utf-8", recording, &(EsView){&es_html_format});
}

static gboolean is_within_rate(Service *service)
{
    guint64 now = es_now_ns(), step = ES_SECOND / REPORTS_PER_SECOND;
    if (service->burst_at_ns > now + (REPORT_BURST - 1) * step)
        return FALSE;
    service->burst_at_ns = MAX(service->burst_at_ns, now) + step;
    return TRUE;
}

static void route(EsRequest *request, const char *path, void *context)
{
    Service *service = context;
    gboolean is_page = strcmp(path, "/") == 0;
    if (!service->token && !es_host_is_ours(&service->listener, es_request_header(request, "Host"),
                                            service->config->hosts))
        es_request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this server does not go by that name; start it with --allow-host NAME, "
                          "or with a token");
    else if (strcmp(path, "/healthz") == 0)
        es_request_answer(request, "text/plain", g_strdup("ok\n"), strlen("ok\n"));
    else if (service->token &&
             !es_token_matches(service->token, es_request_header(request, "Authorization")))
        es_request_refuse(request, MHD_HTTP_UNAUTHORIZED,
                          "send the header 'Authorization: Bearer TOKEN'");
    else if (strcmp(path, "/metrics") == 0)
        answer_metrics(service, request);
    else if (!is_page && !g_str_has_prefix(path, PPROF_PATH))
        es_request_refuse(request, MHD_HTTP_NOT_FOUND,
                          "the paths are: /, /metrics, /healthz, " PPROF_PATH
                          "{profile,allocs,heap}");
    else if (!is_within_rate(service))
        es_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "too many pages and profiles; ask for at most two a second");
    else if (is_page)
        answer_page(service, request);
    else
        es_profiles_answer(service->profiles, request, path + strlen(PPROF_PATH));
}

static gboolean on_timer(gpointer context)
{
    Service *service = context;
    es_captures_harvest(service->captures);
    if (es_pool_bytes() >= service->sweep_at_bytes) {
        es_sweep();
        service->sweep_at_bytes = MIN(2 * es_pool_bytes(), ES_POOL_BYTES);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean prepare(EsSession *session, void *context, GError **error)
{
    Service *service = context;
    service->session = session;
    es_follower_hide_arguments(es_session_follower(session));
    if (!(service->captures =
              es_captures_start(service->config, session, on_harvest, service, error)))
        return FALSE;
    service->profiles = es_profiles_new(service->config, session, service->captures);
    if (!(service->http = es_http_new(g_steal_fd(&service->listener.fd), route, service, error)))
        return FALSE;
    service->timer = g_timeout_add(HARVEST_MS, on_timer, service);
    es_say("listening on http://%s/", service->listener.address);
    return TRUE;
}

static void finish(void *context)
{
    Service *service = context;
    g_clear_handle_id(&service->timer, g_source_remove);
    if (service->profiles) /* this harvests, and on_harvest() still needs the pointer */
        es_profiles_free(service->profiles);
    service->profiles = NULL;
    g_clear_pointer(&service->http, es_http_free);
    g_clear_pointer(&service->captures, es_captures_stop);
}

int es_serve_run(const EsRun *run, const EsServeConfig *config, GError **error)
{
    static const EsRunHooks hooks = {.prepare = prepare, .finish = finish};
    g_autofree char *token = config->token_file ? es_token_read(config->token_file, error) : NULL;
    Service service = {
        .config = config, .token = token, .history.max_rows = config->tuning.max_entries};
    /* The port is taken first, so that a mistake shows before anything is traced. */
    if ((config->token_file && !token) ||
        !es_listen(config->listen, token || config->no_token, &service.listener, error))
        return -1;
    service.metrics = es_metrics_new(config->max_series);
    int status = es_run(run, &hooks, &service, error);
    if (service.listener.fd >= 0)
        close(service.listener.fd);
    es_metrics_free(service.metrics);
    es_history_clear(&service.history);
    return status;
}

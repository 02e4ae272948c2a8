#include "serve/server.h"

#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "export/page/html.h"
#include "serve/gauges.h"
#include "serve/listener.h"
#include "serve/profiles.h"
#include "serve/targets.h"
#include "verbs/allocs/allocs.h"

#define PPROF_PATH "/debug/pprof/"
#define LONGEST_REST_NS (15 * ES_SECOND)

enum {
    TICK_MS = 2000,
    REST_PER_WORK = 2000, /* so that harvests that nobody asks for take 0.05% of the time */
    /* Pages and profiles are costly to make, so after a burst their rate is limited. */
    REPORT_BURST = 10,
    REPORTS_PER_SECOND = 2,
};

typedef struct {
    const EsServeConfig *config;
    EsListener listener;
    char *token;
    EsSession *session;
    EsServices *services;
    EsCaptures *captures;
    EsHistory history;
    EsProfiles *profiles;
    EsHttp *http;
    guint timer;
    guint64 harvest_at_ns; /* when the next is due, if no request brings it on */
    guint64 burst_at_ns;   /* when the whole host may have a whole burst again */
    gsize sweep_at_bytes;  /* the size of the pool of names at which it is next swept */
} Server;

static void share_out(Server *server, const EsRecording *part, const EsTable *table,
                      gboolean is_estimated)
{
    g_autoptr(GHashTable) split = es_services_split(server->services, table);
    GHashTableIter each;
    g_hash_table_iter_init(&each, split);
    for (gpointer key, own; g_hash_table_iter_next(&each, &key, &own);) {
        EsServed *served = key;
        es_metrics_add(served->metrics, part, own, is_estimated);
        es_history_add_rows(&served->history, part->contents, own,
                            server->config->tuning.max_entries);
    }
}

static void on_harvest(const EsRecording *whole, gboolean is_estimated, void *context)
{
    Server *server = context;
    es_history_add_header(&server->history, whole);
    for (guint p = 0; p < whole->parts->len; p++) {
        const EsRecording *part = whole->parts->pdata[p];
        for (GTreeNode *at = g_tree_node_first(part->processes); at; at = g_tree_node_next(at)) {
            const EsProcessInfo *process = g_tree_node_value(at);
            es_history_add_process(
                &es_services_member(server->services, process->id)->service->history,
                part->contents, process);
        }
        for (guint t = 0; t < part->tables->len; t++)
            if (es_table_schema(part->tables->pdata[t]) != &es_live_schema) /* nothing shows it */
                share_out(server, part, part->tables->pdata[t], is_estimated);
        es_profiles_add(server->profiles, part);
    }
}

static void harvest(Server *server)
{
    guint64 began = es_now_ns();
    es_captures_harvest(server->captures);
    es_services_expire(server->services);
    server->harvest_at_ns = began + MIN((es_now_ns() - began) * REST_PER_WORK, LONGEST_REST_NS);
}

static void answer_metrics(Server *server, EsRequest *request)
{
    harvest(server);
    EsQuery query;
    if (!es_query_read_service(&query, request, server->services))
        return;
    g_autoptr(GPtrArray) services = es_query_services(&query, server->services);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (guint i = 0; i < services->len; i++)
        g_ptr_array_add(metrics, ((EsServed *)services->pdata[i])->metrics);
    GString *out = g_string_new(NULL);
    es_metrics_write(metrics, out);
    es_gauges_write_services(services, out);
    if (!query.service) {
        es_captures_write(server->captures, out);
        es_gauges_write_own(out);
    }
    gsize size = out->len;
    es_request_answer(request, "text/plain; version=0.0.4; charset=utf-8",
                      g_string_free(out, FALSE), size);
}

/* The totals of a service, for the page's table of them. */
static json_t *describe(const Server *server, const EsServed *served)
{
    g_autoptr(EsRecording) own = es_recording_new(&es_record_contents);
    es_history_read(&server->history, own);
    es_history_read(&served->history, own);
    return g_tree_nnodes(own->processes) ? es_html_describe_service(served->name, own) : NULL;
}

static void answer_page(Server *server, EsRequest *request)
{
    harvest(server);
    EsQuery query;
    if (!es_query_read_service(&query, request, server->services))
        return;
    g_autoptr(EsRecording) recording = es_recording_new(&es_record_contents);
    es_history_read(&server->history, recording);
    g_autoptr(GPtrArray) services = es_query_services(&query, server->services);
    json_auto_t *totals = json_array();
    for (guint i = 0; i < services->len; i++) {
        const EsServed *served = services->pdata[i];
        es_history_read(&served->history, recording);
        json_t *described = describe(server, served);
        if (described)
            json_array_append_new(totals, described);
    }
    es_request_report(request, "text/html; charset=utf-8", recording,
                      &(EsView){&es_html_format, .services = totals});
}

static void answer_profile(Server *server, EsRequest *request, const char *name)
{
    EsQuery query;
    if (es_query_read(&query, request, server->services))
        es_profiles_answer(server->profiles, request, name, &query);
}

/* Each service has a ration of its own, so that a scraper can take a profile of every one. */
static gboolean is_within_rate(Server *server, const EsRequest *request)
{
    const char *name = es_request_argument(request, "service");
    EsServed *served = name ? es_services_named(server->services, name) : NULL;
    guint64 *burst_at_ns = served ? &served->burst_at_ns : &server->burst_at_ns;
    guint64 now = es_now_ns(), step = ES_SECOND / REPORTS_PER_SECOND;
    if (*burst_at_ns > now + (REPORT_BURST - 1) * step)
        return FALSE;
    *burst_at_ns = MAX(*burst_at_ns, now) + step;
    return TRUE;
}

/* For a client that has been let in. */
static void answer(Server *server, EsRequest *request, const char *path)
{
    gboolean is_page = strcmp(path, "/") == 0;
    es_session_update(server->session); /* the request may name a process that has just begun */
    if (strcmp(path, "/metrics") == 0)
        answer_metrics(server, request);
    else if (strcmp(path, "/targets") == 0)
        es_targets_answer(server->services, request, server->listener.address);
    else if (!is_page && !g_str_has_prefix(path, PPROF_PATH))
        es_request_refuse(request, MHD_HTTP_NOT_FOUND,
                          "the paths are: /, /metrics, /targets, /healthz, " PPROF_PATH
                          "{profile,allocs,heap}");
    else if (!is_within_rate(server, request))
        es_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
                          "too many pages and profiles; ask for at most two a second");
    else if (is_page)
        answer_page(server, request);
    else
        answer_profile(server, request, path + strlen(PPROF_PATH));
}

static void route(EsRequest *request, const char *path, void *context)
{
    Server *server = context;
    if (!server->token && !es_host_is_ours(&server->listener, es_request_header(request, "Host"),
                                           server->config->hosts))
        es_request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this server does not go by that name; start it with --allow-host NAME, "
                          "or with a token");
    else if (strcmp(path, "/healthz") == 0)
        es_request_answer(request, "text/plain", g_strdup("ok\n"), strlen("ok\n"));
    else if (server->token &&
             !es_token_matches(server->token, es_request_header(request, "Authorization")))
        es_request_refuse(request, MHD_HTTP_UNAUTHORIZED,
                          "send the header 'Authorization: Bearer TOKEN'");
    else
        answer(server, request, path);
}

static gboolean on_timer(gpointer context)
{
    Server *server = context;
    if (es_now_ns() >= server->harvest_at_ns)
        harvest(server);
    if (es_pool_bytes() >= server->sweep_at_bytes) {
        es_sweep();
        server->sweep_at_bytes = MIN(2 * es_pool_bytes(), ES_POOL_BYTES);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean prepare(EsSession *session, void *context, GError **error)
{
    Server *server = context;
    server->session = session;
    es_follower_hide_arguments(es_session_follower(session));
    server->services = es_services_new(server->config, session);
    if (!(server->captures = es_captures_start(server->config, session, on_harvest, server, error)))
        return FALSE;
    server->profiles = es_profiles_new(server->config, session, server->captures, server->services);
    if (!(server->http = es_http_new(g_steal_fd(&server->listener.fd), route, server, error)))
        return FALSE;
    server->timer = g_timeout_add(TICK_MS, on_timer, server);
    es_say("listening on http://%s/", server->listener.address);
    return TRUE;
}

static void finish(void *context)
{
    Server *server = context;
    g_clear_handle_id(&server->timer, g_source_remove);
    if (server->profiles) /* this harvests, and on_harvest() still needs the pointer */
        es_profiles_free(server->profiles);
    server->profiles = NULL;
    g_clear_pointer(&server->http, es_http_free);
    g_clear_pointer(&server->captures, es_captures_stop);
    g_clear_pointer(&server->services, es_services_free);
}

int es_serve_run(const EsRun *run, const EsServeConfig *config, GError **error)
{
    static const EsRunHooks hooks = {.prepare = prepare, .finish = finish};
    g_autofree char *token = config->token_file ? es_token_read(config->token_file, error) : NULL;
    Server server = {.config = config, .token = token};
    /* The port is taken first, so that a mistake shows before anything is traced. */
    if ((config->token_file && !token) ||
        !es_listen(config->listen, token || config->no_token, &server.listener, error))
        return -1;
    int status = es_run(run, &hooks, &server, error);
    if (server.listener.fd >= 0)
        close(server.listener.fd);
    es_history_clear(&server.history);
    return status;
}

/* Sockets never block, so a slow client costs only a connection and the memory of its answer. Both
 * are capped. At the cap the oldest connection is cut, since refusing new ones would let idle
 * clients lock a scraper out. Each connection carries one request, and has a fixed time to send it
 * and to read the answer. An idle timeout would not do: a byte now and then puts it off. */
#include "serve/http.h"

#include <glib-unix.h>
#include <microhttpd.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

#define ASKING_NS (5 * ES_SECOND)
#define READING_NS (30 * ES_SECOND)

enum {
    MAX_CONNECTIONS = 64, /* not counting those that wait for us */
    MAX_REQUEST_BYTES = 16 << 10,
    MAX_ANSWER_BYTES = 16 << 20, /* of all connections together; one answer alone may be larger */
    SWEEP_MS = 500,
};

struct EsRequest {
    EsHttp *http;
    struct MHD_Connection *connection;
    guint64 deadline_ns;
    gboolean is_waiting; /* for its answer; libmicrohttpd has suspended the connection */
    gboolean has_waited; /* many such are answered at once, so MAX_CONNECTIONS is not for them */
    guint status;
    struct MHD_Response *response;
    gsize size;
};

struct EsHttp {
    struct MHD_Daemon *daemon;
    EsRouter route;
    void *context;
    GQueue requests; /* oldest first; not those that were cut, or that wait for us */
    guint watch, timer;
};

/* libmicrohttpd then sees the end of the stream, and closes the connection. */
static void cut(EsRequest *request)
{
    g_queue_remove(&request->http->requests, request);
    shutdown(
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

/* Cuts connections that are overdue or over a cap, oldest first. `spared` has just connected or
 * been answered; only then is the cap on bytes applied. */
static void keep_within_limits(EsHttp *http, const EsRequest *spared)
{
    gsize bytes = 0, count = 0;
    for (const GList *at = http->requests.head; at; at = at->next) {
        bytes += ((const EsRequest *)at->data)->size;
        count += !((const EsRequest *)at->data)->has_waited;
    }
    guint64 now = es_now_ns();
    for (GList *at = http->requests.head, *next; at; at = next) {
        EsRequest *request = at->data;
        next = at->next;
        if (request != spared &&
            (now > request->deadline_ns || (!request->has_waited && count > MAX_CONNECTIONS) ||
             (request->size && bytes > MAX_ANSWER_BYTES && spared))) {
            bytes -= request->size;
            count -= !request->has_waited;
            cut(request);
        }
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    EsHttp *http = context;
    EsRequest *request = *slot;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        request = *slot = g_new(EsRequest, 1);
        *request = (EsRequest){http, connection, es_now_ns() + ASKING_NS};
        g_queue_push_tail(&http->requests, request);
        if (http->requests.length > MAX_CONNECTIONS)
            keep_within_limits(http, request);
    } else if (request) {
        g_queue_remove(&http->requests, request);
        g_clear_pointer(&request->response, MHD_destroy_response);
        g_free(request);
    }
}

static gboolean on_timer(gpointer context);

/* libmicrohttpd does not wake us for a connection that is resumed. */
static void resume(EsRequest *request)
{
    MHD_resume_connection(request->connection);
    g_clear_handle_id(&request->http->timer, g_source_remove);
    request->http->timer = g_timeout_add(0, on_timer, request->http);
}

static void answer(EsRequest *request, guint status, const char *type, char *body, gsize size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Connection", "close");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status != MHD_HTTP_OK) /* makes pprof show the reason */
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    request->status = status;
    request->response = response;
    request->size = size;
    request->deadline_ns = es_now_ns() + READING_NS;
    /* However long it has waited for us, it is now the last to be cut. */
    if (request->is_waiting || g_queue_remove(&request->http->requests, request))
        g_queue_push_tail(&request->http->requests, request);
    if (request->is_waiting)
        resume(request);
    request->is_waiting = FALSE;
    keep_within_limits(request->http, request);
}

void es_request_answer(EsRequest *request, const char *type, char *body, gsize size)
{
    answer(request, MHD_HTTP_OK, type, body, size);
}

void es_request_report(EsRequest *request, const char *type, const EsRecording *recording,
                       const EsView *view)
{
    char *body = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&body, &size);
    view->format->write(recording, view, memory);
    fclose(memory);
    answer(request, MHD_HTTP_OK, type, body, size);
}

void es_request_refuse(EsRequest *request, guint status, const char *why)
{
    char *line = g_strconcat(why, "\n", NULL);
    answer(request, status, "text/plain; charset=utf-8", line, strlen(line));
}

const char *es_request_header(const EsRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *es_request_argument(const EsRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result add_argument(void *pairs, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    if (*name || value) { /* "?&" has neither */
        g_ptr_array_add(pairs, (gpointer)name);
        g_ptr_array_add(pairs, (gpointer)value);
    }
    return MHD_YES;
}

GPtrArray *es_request_arguments(const EsRequest *request)
{
    GPtrArray *pairs = g_ptr_array_new();
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_argument, pairs);
    return pairs;
}

static void dispatch(EsRequest *request, const char *method, const char *path)
{
    const char *length = es_request_header(request, "Content-Length");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        es_request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED,
                          "this server is read-only: use GET");
    else if ((length && strcmp(length, "0") != 0) ||
             es_request_header(request, "Transfer-Encoding"))
        es_request_refuse(request, MHD_HTTP_CONTENT_TOO_LARGE, "a request may have no body");
    else
        request->http->route(request, path, request->http->context);
}

static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **unused)
{
    EsRequest *request =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!request->status)
        dispatch(request, method, path);
    if (request->status)
        return MHD_queue_response(connection, request->status, request->response);
    request->is_waiting = request->has_waited = TRUE;
    g_queue_remove(&request->http->requests, request);
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void work(EsHttp *http)
{
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms = SWEEP_MS;
    g_clear_handle_id(&http->timer, g_source_remove);
    if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES || http->requests.length)
        http->timer = g_timeout_add(MIN(wait_ms, SWEEP_MS), on_timer, http);
    /* This comes after the work, so that no client is cut because we were slow to serve it. */
    keep_within_limits(http, NULL);
}

static gboolean on_timer(gpointer context)
{
    EsHttp *http = context;
    http->timer = 0;
    work(http);
    return G_SOURCE_REMOVE;
}

static gboolean on_ready(int fd, GIOCondition condition, gpointer http)
{
    work(http);
    return G_SOURCE_CONTINUE;
}

EsHttp *es_http_new(int listener, EsRouter route, void *context, GError **error)
{
    g_autofree EsHttp *http = g_new0(EsHttp, 1);
    http->route = route;
    http->context = context;
    /* A connection that was cut counts against libmicrohttpd's limit until it is closed. */
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS + ES_MAX_WAITING_REQUESTS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (guint)(READING_NS / ES_SECOND), MHD_OPTION_END);
    if (!http->daemon) {
        es_set_error(error, ES_ERROR_FAILED, "check the limits on open files and memory",
                     "cannot start the HTTP server");
        return NULL;
    }
    int events = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    http->watch = g_unix_fd_add(events, G_IO_IN, on_ready, http);
    return g_steal_pointer(&http);
}

void es_http_free(EsHttp *http)
{
    MHD_run(http->daemon); /* sends the last answers */
    g_clear_handle_id(&http->timer, g_source_remove);
    g_source_remove(http->watch);
    MHD_stop_daemon(http->daemon);
    g_free(http);
}

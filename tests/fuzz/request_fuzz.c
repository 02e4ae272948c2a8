/* A request to `serve`, from its bytes to its answer: the Host, the token and the query. It goes
 * through the real HTTP server, over a Unix socket of this process. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "fuzz.h"
#include "serve/listener.h"
#include "serve/query.h"
#include "serve/targets.h"

enum {
    MAX_SECONDS = 300,
    MAX_TURNS = 64, /* of the main loop; a request that is incomplete gets no answer */
};

static struct sockaddr_un address = {AF_UNIX};
static socklen_t address_size = sizeof address;
static EsServices *services;

/* In place of a session, two services have a process each. */
void es_session_watch(EsSession *session, const EsFollowerHandlers *handlers, void *context)
{
    static const EsProcess processes[] = {{1, 7, .service.name = "web"},
                                          {2, 8, .service.name = "a b\xc3\xa9"}};
    for (gsize i = 0; i < G_N_ELEMENTS(processes); i++)
        handlers->found(&processes[i], context);
}

static void route(EsRequest *request, const char *path, void *context)
{
    for (gboolean is_loopback = FALSE; is_loopback <= TRUE; is_loopback++)
        es_host_is_ours(&(EsListener){.is_loopback = is_loopback},
                        es_request_header(request, "Host"), (const char *[]){"proxy", NULL});
    const char *authorization = es_request_header(request, "Authorization");
    if (es_token_matches("secret", authorization))
        g_assert_nonnull(strstr(authorization, "secret"));
    EsQuery query;
    if (strcmp(path, "/targets") == 0) {
        es_targets_answer(services, request, "127.0.0.1:1");
    } else if (path[0] && path[1] ? es_query_read(&query, request, services)
                                  : es_query_read_service(&query, request, services)) {
        g_assert_cmpuint(query.seconds, <=, MAX_SECONDS);
        g_assert_true(!query.member || query.member->service == query.service);
        g_ptr_array_unref(es_query_services(&query, services));
        es_request_answer(request, "text/plain", g_strdup("fine"), strlen("fine"));
    }
}

/* Returns the answer, which may be empty. */
static GString *send_request(const Input *input)
{
    g_auto(EsFd) client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    g_assert_true(connect(client, (struct sockaddr *)&address, address_size) == 0);
    g_assert_true(write(client, input->at, input->size) == (gssize)input->size);
    GString *answer = g_string_new(NULL);
    char piece[4096];
    gssize size = -1;
    for (guint turn = 0; turn < MAX_TURNS && size != 0; turn++) {
        g_main_context_iteration(NULL, FALSE);
        if ((size = read(client, piece, sizeof piece)) > 0)
            g_string_append_len(answer, piece, size);
    }
    return answer;
}

static void start_server(void)
{
    static const EsServeConfig config = {.max_series = ES_FEWEST_SERIES};
    static EsHttp *http;
    services = es_services_new(&config, NULL);
    /* Given no name, the kernel chooses one that is in no folder. */
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    g_assert_true(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
                  getsockname(listener, (struct sockaddr *)&address, &address_size) == 0 &&
                  listen(listener, SOMAXCONN) == 0);
    g_assert_nonnull(http = es_http_new(listener, route, NULL, NULL));
}

void make_seeds(void)
{
    static const char *const seeds[] = {
        "GET /p?seconds=10&service=web&pid=7 HTTP/1.1\r\nHost: localhost:9464\r\n\r\n",
        "GET /?service=a+b%c3%a9&x HTTP/1.1\r\nHost: [::1]\r\nAuthorization: Bearer secret\r\n\r\n",
        "HEAD /targets HTTP/1.0\r\nHost: proxy.\r\nContent-Length: 0\r\n\r\n",
    };
    start_server();
    for (gsize i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(GString) answer =
            send_request(&(Input){(const guint8 *)seeds[i], strlen(seeds[i])});
        g_assert_true(g_str_has_prefix(answer->str, "HTTP/1.1 200"));
        add_seed(seeds[i], strlen(seeds[i]));
    }
}

/* An answer may quote the request, and must still be fit for a terminal. */
void fuzz(Input *input)
{
    g_autoptr(GString) answer = send_request(input);
    g_assert_true(g_utf8_validate(answer->str, answer->len, NULL));
    g_assert_null(memchr(answer->str, '\033', answer->len));
}

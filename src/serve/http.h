/* A read-only HTTP server on GLib's main loop, which no client can hold up. */
#pragma once

#include "export/view.h"

enum {
    ES_MAX_WAITING_REQUESTS = 512, /* the router may leave this many unanswered at one time */
};

typedef struct EsHttp EsHttp;
typedef struct EsRequest EsRequest;

/* Called for each GET or HEAD. The request must be answered once, now or later, and before
 * es_http_free(). Its header fields and arguments can be read until this returns. */
typedef void (*EsRouter)(EsRequest *request, const char *path, void *context);

/* Takes over the listening socket. */
EsHttp *es_http_new(int listener, EsRouter route, void *context, GError **error);
void es_http_free(EsHttp *http);

const char *es_request_header(const EsRequest *request, const char *name);
const char *es_request_argument(const EsRequest *request, const char *name);

/* Each argument's name, followed by its value, which is NULL if it has none. */
GPtrArray *es_request_arguments(const EsRequest *request);

/* Takes over `body`, which is from malloc(). */
void es_request_answer(EsRequest *request, const char *type, char *body, gsize size);

/* Answers with the recording, in the view's format. */
void es_request_report(EsRequest *request, const char *type, const EsRecording *recording,
                       const EsView *view);

/* Answers with a line of text. */
void es_request_refuse(EsRequest *request, guint status, const char *why);

/* The parameters of a request: which processes it is about, and for how long. */
#pragma once

#include "serve/http.h"
#include "serve/services.h"

typedef struct {
    EsServed *service; /* NULL for the whole host */
    EsMember *member;  /* NULL for all the processes of that */
    guint seconds;     /* 0 if not given */
} EsQuery;

/* For a profile. An unknown parameter or a wrong value gets the request refused, and then this
 * returns FALSE. */
gboolean es_query_read(EsQuery *query, EsRequest *request, const EsServices *services);

/* The same for a path that takes only `service`. Proxies and links add parameters of their own, so
 * only those of a profile are refused. */
gboolean es_query_read_service(EsQuery *query, EsRequest *request, const EsServices *services);

/* The EsServed that it is about. */
GPtrArray *es_query_services(const EsQuery *query, const EsServices *services);

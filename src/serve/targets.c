#include "serve/targets.h"

#include <string.h>

/* A scraper turns `__param_service` into a parameter of each URL, and Pyroscope knows a service by
 * `service_name`. No pod is named, since a target whose labels change starts a new series. */
static json_t *target_of(const EsServed *served, const char *address)
{
    return json_pack("{s[s] s{ss ss ss}}", "targets", address, "labels", "service", served->name,
                     "service_name", served->name, "__param_service", served->name);
}

/* The address that we listen on may be a wildcard or behind a proxy, so the client's own name for
 * us is the better one. A service stays listed for a while after its last process, so that a
 * restart does not make a scraper start afresh. */
void es_targets_answer(const EsServices *services, EsRequest *request, const char *address)
{
    const char *host = es_request_header(request, "Host");
    if (host && *host && g_str_is_ascii(host))
        address = host;
    json_auto_t *targets = json_array();
    g_autoptr(GPtrArray) all = es_services_list(services);
    for (guint i = 0; i < all->len; i++)
        if (((const EsServed *)all->pdata[i])->members)
            json_array_append_new(targets, target_of(all->pdata[i], address));
    char *body = json_dumps(targets, JSON_INDENT(2));
    es_request_answer(request, "application/json", body, strlen(body));
}

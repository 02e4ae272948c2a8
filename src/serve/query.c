#include "serve/query.h"

#include <microhttpd.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_SECONDS = 300,
};

/* The reason may quote the client's own words, and curl prints it to a terminal. */
G_GNUC_PRINTF(3, 4)
static gboolean refuse(EsRequest *request, guint status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = es_text_valid(why, strlen(why));
    g_autofree char *printable = es_text_printable(valid);
    es_request_refuse(request, status, printable);
    return FALSE;
}

static const char *const parameters[] = {"seconds", "service", "pid", NULL};

static gboolean check_names(EsRequest *request, gboolean is_of_profile)
{
    g_autoptr(GPtrArray) pairs = es_request_arguments(request);
    for (guint i = 0; i < pairs->len; i += 2) {
        const char *name = pairs->pdata[i], *value = pairs->pdata[i + 1];
        gboolean is_known = g_strv_contains(parameters, name);
        if (is_of_profile && !is_known)
            return refuse(request, MHD_HTTP_BAD_REQUEST,
                          "there is no parameter '%s'; a profile takes seconds, service and pid",
                          name);
        if (!is_of_profile && is_known && strcmp(name, "service") != 0)
            return refuse(request, MHD_HTTP_BAD_REQUEST,
                          "only a profile takes %s; this path takes service", name);
        if (is_known && (!value || g_strcmp0(value, es_request_argument(request, name)) != 0))
            return refuse(request, MHD_HTTP_BAD_REQUEST, "give %s exactly one value", name);
    }
    return TRUE;
}

static gboolean read_service(EsQuery *query, EsRequest *request, const EsServices *services)
{
    const char *name = es_request_argument(request, "service");
    *query = (EsQuery){name ? es_services_named(services, name) : NULL};
    return !name || query->service ||
           refuse(request, MHD_HTTP_NOT_FOUND, "there is no service '%s'; /targets lists them",
                  name);
}

static gboolean read_pid(EsQuery *query, EsRequest *request, const char *text,
                         const EsServices *services)
{
    guint64 pid;
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &pid, NULL))
        return refuse(request, MHD_HTTP_BAD_REQUEST, "pid must be a whole number above 0");
    if (!(query->member = es_services_running(services, pid)))
        return refuse(request, MHD_HTTP_NOT_FOUND,
                      "this server follows no interpreter with PID %s; see `evalsnoop list`", text);
    if (query->service && query->service != query->member->service)
        return refuse(request, MHD_HTTP_NOT_FOUND,
                      "PID %s is of the service '%s'; leave out service or pid", text,
                      query->member->service->name);
    query->service = query->member->service;
    return TRUE;
}

gboolean es_query_read(EsQuery *query, EsRequest *request, const EsServices *services)
{
    if (!check_names(request, TRUE) || !read_service(query, request, services))
        return FALSE;
    const char *pid = es_request_argument(request, "pid");
    const char *asked = es_request_argument(request, "seconds");
    guint64 seconds = 0;
    if (asked && !g_ascii_string_to_unsigned(asked, 10, 1, MAX_SECONDS, &seconds, NULL))
        return refuse(request, MHD_HTTP_BAD_REQUEST, "seconds must be a whole number from 1 to %d",
                      MAX_SECONDS);
    query->seconds = seconds;
    return !pid || read_pid(query, request, pid, services);
}

gboolean es_query_read_service(EsQuery *query, EsRequest *request, const EsServices *services)
{
    return check_names(request, FALSE) && read_service(query, request, services);
}

GPtrArray *es_query_services(const EsQuery *query, const EsServices *services)
{
    if (!query->service)
        return es_services_list(services);
    GPtrArray *one = g_ptr_array_new();
    g_ptr_array_add(one, query->service);
    return one;
}

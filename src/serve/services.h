/* The services that `serve` knows, with all that it keeps for each. Every limit on series, rows and
 * requests is one service's own, so that none can crowd out another.
 *
 * A service is known by its name alone, and so outlives its processes and pods. It is forgotten
 * when it has had no process for --forget-after. */
#pragma once

#include "serve/allocations.h"
#include "serve/config.h"
#include "serve/history.h"
#include "serve/metrics.h"

typedef struct {
    const char *name;   /* interned */
    GPtrArray *running; /* EsMember */
    guint members;      /* those, and the ones that have ended lately */
    guint64 ended_ns;   /* when a process of it last ended */
    EsMetrics *metrics;
    EsHistory history;
    EsAllocations allocations;
    guint64 burst_at_ns; /* when it may have a whole burst of pages and profiles again */
} EsServed;

/* A process of a service. It is remembered past its end, since its last rows come later. */
typedef struct {
    guint64 id;
    EsServed *service;
    const EsProcess *process; /* NULL once it has ended */
    guint64 ended_ns;
    EsAllocations allocations;
} EsMember;

typedef struct EsServices EsServices;

/* Call this before the session follows any process, and free it before the session. */
EsServices *es_services_new(const EsServeConfig *config, EsSession *session);
void es_services_free(EsServices *services);

/* The EsServed, by name. */
GPtrArray *es_services_list(const EsServices *services);

/* NULL if there is no such service, or no running interpreter with that PID. */
EsServed *es_services_named(const EsServices *services, const char *name);
EsMember *es_services_running(const EsServices *services, guint pid);

/* The member with a process's id. One that was never seen joins the service "unknown". */
EsMember *es_services_member(EsServices *services, guint64 id);

/* Returns EsServed -> a table of its rows. The rows of its processes are added together, unless
 * they are those of a thread. */
GHashTable *es_services_split(EsServices *services, const EsTable *table);

/* Forgets what is old. Call it after each harvest of all captures. */
void es_services_expire(EsServices *services);

/* What the services that are forgotten had allocated. */
const EsAllocations *es_services_forgotten(const EsServices *services);

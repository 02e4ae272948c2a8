#include "serve/services.h"

#include <string.h>

#include "base/units.h"
#include "target/process/service.h"

#define REMEMBER_MEMBER_NS (60 * ES_SECOND)

enum {
    MAX_SERVICES = 500,
};

struct EsServices {
    const EsServeConfig *config;
    EsSession *session;
    GTree *by_name;      /* of EsServed */
    GHashTable *members; /* of EsMember, by id */
    EsAllocations forgotten;
    guint64 expired_ns; /* the time of the latest es_services_expire() */
};

static void served_free(gpointer data)
{
    EsServed *served = data;
    es_text_release(served->name);
    g_ptr_array_unref(served->running);
    es_metrics_free(served->metrics);
    es_history_clear(&served->history);
    es_allocations_clear(&served->allocations);
    g_free(served);
}

static void member_free(gpointer data)
{
    EsMember *member = data;
    member->service->members--;
    es_allocations_clear(&member->allocations);
    g_free(member);
}

GPtrArray *es_services_list(const EsServices *services)
{
    GPtrArray *list = g_ptr_array_new();
    for (GTreeNode *at = g_tree_node_first(services->by_name); at; at = g_tree_node_next(at))
        g_ptr_array_add(list, g_tree_node_value(at));
    return list;
}

EsServed *es_services_named(const EsServices *services, const char *name)
{
    return g_tree_lookup(services->by_name, name);
}

static gboolean runs_as(gpointer id, gpointer member, gpointer pid)
{
    const EsProcess *process = ((const EsMember *)member)->process;
    return process && process->pid == GPOINTER_TO_UINT(pid);
}

EsMember *es_services_running(const EsServices *services, guint pid)
{
    return g_hash_table_find(services->members, runs_as, GUINT_TO_POINTER(pid));
}

/* Its allocations stay in the profile of the whole host, whose totals must not fall. */
static void forget(EsServices *services, EsServed *served)
{
    es_allocations_merge(&services->forgotten, &served->allocations,
                         services->config->tuning.max_entries);
    g_tree_remove(services->by_name, served->name);
}

/* Scripts that run once can bring names without end, so those that are gone give way. */
static gboolean make_room(EsServices *services)
{
    if (g_tree_nnodes(services->by_name) < MAX_SERVICES)
        return TRUE;
    EsServed *oldest = NULL;
    for (GTreeNode *at = g_tree_node_first(services->by_name); at; at = g_tree_node_next(at)) {
        EsServed *served = g_tree_node_value(at);
        if (!served->members && (!oldest || served->ended_ns < oldest->ended_ns))
            oldest = served;
    }
    if (oldest)
        forget(services, oldest);
    return oldest != NULL;
}

static EsServed *service_for(EsServices *services, const char *name)
{
    if (!es_services_named(services, name) && !make_room(services))
        name = "[other]";
    EsServed *served = es_services_named(services, name);
    if (!served) {
        served = g_new(EsServed, 1);
        *served = (EsServed){es_text_hold(es_intern(name)), g_ptr_array_new(),
                             .metrics = es_metrics_new(name, services->config->max_series)};
        g_tree_insert(services->by_name, (gpointer)served->name, served);
    }
    return served;
}

/* A new member counts as ended until on_found() says otherwise. */
static EsMember *join(EsServices *services, guint64 id, const char *name)
{
    EsMember *member = g_new(EsMember, 1);
    *member = (EsMember){id, service_for(services, name), .ended_ns = es_now_ns()};
    member->service->members++;
    member->service->ended_ns = member->ended_ns;
    g_hash_table_add(services->members, member);
    return member;
}

static void on_found(const EsProcess *process, void *services)
{
    EsMember *member = join(services, process->id, process->service.name);
    member->process = process;
    g_ptr_array_add(member->service->running, member);
}

static void on_ended(const EsProcess *process, void *context)
{
    EsServices *services = context;
    EsMember *member = g_hash_table_lookup(services->members, &process->id);
    if (!member)
        member = join(services, process->id, process->service.name);
    member->process = NULL;
    member->service->ended_ns = member->ended_ns = es_now_ns();
    g_ptr_array_remove_fast(member->service->running, member);
    es_allocations_clear(&member->allocations);
}

EsMember *es_services_member(EsServices *services, guint64 id)
{
    EsMember *member = g_hash_table_lookup(services->members, &id);
    return member ? member : join(services, id, ES_UNKNOWN_SERVICE);
}

GHashTable *es_services_split(EsServices *services, const EsTable *table)
{
    GHashTable *split = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)es_table_free);
    const EsSchema *schema = es_table_schema(table);
    gboolean is_by_thread = es_column_named(schema, "tid") != 0;
    gsize columns = 0;
    while (schema->columns[columns].name)
        columns++;
    const GPtrArray *rows = es_table_rows(table);
    for (guint i = 0; i < rows->len; i++) {
        EsCell row[ES_MAX_COLUMNS] = {{0}};
        memcpy(row, rows->pdata[i], columns * sizeof *row);
        EsServed *served = es_services_member(services, row[ES_PROCESS_COLUMN].number)->service;
        EsTable *own = g_hash_table_lookup(split, served);
        if (!own)
            g_hash_table_insert(split, served, own = es_table_new(schema));
        if (!is_by_thread)
            row[ES_PROCESS_COLUMN].number = 0;
        es_table_add(own, row);
    }
    return split;
}

/* Ages are taken at the previous call, so a whole harvest has come since anything that goes. */
static gboolean is_long_over(gpointer id, gpointer value, gpointer context)
{
    const EsServices *services = context;
    const EsMember *member = value;
    return !member->process && es_elapsed(member->ended_ns, services->expired_ns) >
                                   MIN(REMEMBER_MEMBER_NS, services->config->forget_after_ns);
}

void es_services_expire(EsServices *services)
{
    g_hash_table_foreach_remove(services->members, is_long_over, services);
    g_autoptr(GPtrArray) all = es_services_list(services);
    for (guint i = 0; i < all->len; i++) {
        EsServed *served = all->pdata[i];
        es_history_expire(&served->history);
        if (!served->members &&
            es_elapsed(served->ended_ns, services->expired_ns) > services->config->forget_after_ns)
            forget(services, served);
    }
    services->expired_ns = es_now_ns();
}

const EsAllocations *es_services_forgotten(const EsServices *services)
{
    return &services->forgotten;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused)
{
    return strcmp(a, b);
}

EsServices *es_services_new(const EsServeConfig *config, EsSession *session)
{
    static const EsFollowerHandlers handlers = {on_found, on_ended};
    EsServices *services = g_new(EsServices, 1);
    *services =
        (EsServices){config, session, g_tree_new_full(compare_names, NULL, NULL, served_free),
                     g_hash_table_new_full(g_int64_hash, g_int64_equal, member_free, NULL)};
    es_session_watch(session, &handlers, services);
    return services;
}

void es_services_free(EsServices *services)
{
    es_session_watch(services->session, NULL, NULL);
    g_hash_table_unref(services->members);
    g_tree_unref(services->by_name);
    es_allocations_clear(&services->forgotten);
    g_free(services);
}

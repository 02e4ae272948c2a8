#include "sources/snapshot/scope.h"

#include "session/hints.h"
#include "session/services.h"
#include "target/process/cgroup.h"
#include "target/process/proc.h"

static void add_descendants(GArray *family)
{
    g_autoptr(GHashTable) children =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) pids = es_proc_list();
    for (guint i = 0; i < pids->len; i++) {
        EsProcStat stat;
        if (!es_proc_stat(g_array_index(pids, guint, i), &stat))
            continue;
        GArray *siblings = g_hash_table_lookup(children, GUINT_TO_POINTER(stat.parent));
        if (!siblings)
            g_hash_table_insert(children, GUINT_TO_POINTER(stat.parent),
                                siblings = g_array_new(FALSE, FALSE, sizeof(guint)));
        g_array_append_val(siblings, g_array_index(pids, guint, i));
    }
    for (guint i = 0; i < family->len; i++) {
        gpointer parent = GUINT_TO_POINTER(g_array_index(family, guint, i));
        const GArray *found = g_hash_table_lookup(children, parent);
        if (found)
            g_array_append_vals(family, found->data, found->len);
        g_hash_table_remove(children, parent);
    }
}

static int compare_pids(gconstpointer a, gconstpointer b)
{
    return *(const int *)a - *(const int *)b;
}

GArray *es_scope_pids(const EsScope *scope, GError **error)
{
    if (!es_proc_check_mounted(error))
        return NULL;
    if (scope->all)
        return es_proc_list();
    if (scope->service)
        return es_service_pids(scope->service, error);
    GArray *pids;
    if (scope->cgroup) {
        g_autofree char *folder = es_cgroup_find(scope->cgroup, error);
        if (!folder)
            return NULL;
        pids = es_cgroup_members(folder);
    } else {
        guint pid = scope->pid;
        if (!es_check_pid(pid, error) || !es_proc_check_access(pid, error))
            return NULL;
        pids = g_array_append_val(g_array_new(FALSE, FALSE, sizeof pid), pid);
        if (!scope->no_children)
            add_descendants(pids);
    }
    g_array_sort(pids, compare_pids);
    return pids;
}

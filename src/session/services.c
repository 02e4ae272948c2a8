#include "session/services.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "target/interpreter.h"
#include "target/process/proc.h"
#include "target/process/service.h"

enum {
    MAX_NAMED = 50,
};

static void refuse(const char *name, GHashTable *others, GError **error)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(others), (GCompareFunc)strcmp);
    g_autoptr(GString) hint =
        g_string_new(names ? "choose from:" : "no interpreter is running; start the service first");
    guint count = 0;
    for (const GList *at = names; at && count++ < MAX_NAMED; at = at->next)
        g_string_append_printf(hint, "%s %s", at == names ? "" : ",", (const char *)at->data);
    if (count > MAX_NAMED)
        g_string_append(hint, " and the others that `evalsnoop list` shows");
    if (geteuid() != 0)
        g_string_append(hint, "; use sudo to see those of other users");
    g_autofree char *shown = es_text_printable(name);
    es_set_error(error, ES_ERROR_FAILED, hint->str, "no service named '%.300s' is running", shown);
}

GArray *es_service_pids(const char *name, GError **error)
{
    g_auto(EsService) wanted = es_service_named(name);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = es_proc_list();
    for (guint i = 0; i < pids->len; i++) {
        guint pid = g_array_index(pids, guint, i);
        EsInterpreter interpreter;
        if (!es_interpreter_find(pid, &interpreter, NULL) || !interpreter.image)
            continue;
        g_auto(EsService) service = es_service_of(pid);
        if (service.name == wanted.name)
            g_array_append_val(members, pid);
        else
            g_hash_table_add(others, (gpointer)service.name);
    }
    if (members->len)
        return g_steal_pointer(&members);
    refuse(name, others, error);
    return NULL;
}

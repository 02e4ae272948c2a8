#include "session/hints.h"

#include "target/host.h"
#include "target/process/proc.h"

gboolean es_check_pid(guint pid, GError **error)
{
    if (es_proc_check_pid(pid, error))
        return TRUE;
    guint leader = es_proc_leader(pid);
    g_autofree char *hint = g_strdup_printf("use -p %u, which covers all its threads", leader);
    return es_add_hint(error, leader == pid ? ES_FIND_PID_HINT : hint);
}

gboolean es_check_probing(GError **error)
{
    return es_host_check_probing(error) ||
           es_add_hint(error, ES_SUDO_HINT ", or give it that; `profile` needs no probes");
}

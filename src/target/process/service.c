#include "target/process/service.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "target/process/container.h"
#include "target/process/proc.h"
#include "target/process/program.h"
#include "target/process/unit.h"

#define VARIABLE "OTEL_SERVICE_NAME="
/* How multiprocessing and its relatives start a worker that is no fork. */
#define WORKER_PATTERN \
    " -(c (import sys; )?from|m) (multiprocess(ing)?|billiard|(joblib\\.externals\\.)?loky)\\."

enum {
    MAX_NAME_BYTES = 256,
    DIGEST_CHARS = 8,
    MAX_GENERATIONS = 32,
};

/* A text that is too long ends in a digest of the whole, so that two such texts stay apart. */
static const char *hold(const char *bytes)
{
    g_autofree char *text = es_text_printable(bytes ? bytes : "");
    if (strlen(text) > MAX_NAME_BYTES) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        char *cut = g_utf8_prev_char(text + MAX_NAME_BYTES - DIGEST_CHARS);
        g_snprintf(cut, DIGEST_CHARS + 2, "~%s", digest);
    }
    return es_text_hold(es_intern(text));
}

static char *name_in_environment(guint pid)
{
    g_autoptr(GString) all = es_proc_read(pid, "environ");
    for (const char *at = all->str; at < all->str + all->len; at += strlen(at) + 1)
        if (g_str_has_prefix(at, VARIABLE))
            return at[strlen(VARIABLE)] ? g_strdup(at + strlen(VARIABLE)) : NULL;
    return NULL;
}

/* A fork has the stack of the process that it came from. One that was orphaned has a parent with
 * another. */
static gboolean is_worker(guint pid, const EsProcStat *stat)
{
    if (stat->is_fork) {
        guint64 stack = es_proc_first_stack_pointer(pid);
        return stack && stack == es_proc_first_stack_pointer(stat->parent);
    }
    g_autofree char *command = es_proc_command(pid);
    if (!g_regex_match_simple(WORKER_PATTERN, command, G_REGEX_RAW, 0))
        return FALSE;
    g_autofree char *own = es_proc_executable(pid), *parents = es_proc_executable(stat->parent);
    return own && g_strcmp0(own, parents) == 0;
}

/* The process that started this one as its worker, or as a worker's worker; else itself. */
static guint find_leader(guint pid)
{
    EsProcStat stat;
    for (guint i = 0; i < MAX_GENERATIONS && es_proc_stat(pid, &stat) && is_worker(pid, &stat); i++)
        pid = stat.parent;
    return pid;
}

EsService es_service_of(guint pid)
{
    guint leader = find_leader(pid);
    g_autoptr(GString) cgroups = es_proc_read(pid, "cgroup");
    g_autoptr(GString) own_cgroups = es_proc_read(getpid(), "cgroup");
    g_auto(EsContainer) container = es_container_of(pid, cgroups->str);
    g_autofree char *name = name_in_environment(leader);
    if (!name && container.is_kubernetes)
        name = g_strdup(container.name);
    if (!name)
        name = es_systemd_unit_of(cgroups->str, own_cgroups->str);
    if (!name)
        name = es_program_name_of(leader);
    return (EsService){hold(name ? name : ES_UNKNOWN_SERVICE), hold(container.pod),
                       hold(container.namespace), hold(container.name)};
}

EsService es_service_named(const char *name)
{
    return (EsService){hold(name), hold(NULL), hold(NULL), hold(NULL)};
}

#include "target/process/service.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "target/cpython/heap/startup.h"
#include "target/process/container.h"
#include "target/process/proc.h"
#include "target/process/program.h"
#include "target/process/unit.h"

#define VARIABLE "OTEL_SERVICE_NAME"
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

static char *find_variable(guint pid)
{
    g_autoptr(GString) all = es_proc_read(pid, "environ");
    /* A title takes the place of the environment, and is padded with zeros. */
    if (all->len > 1 && !all->str[all->len - 1] && !all->str[all->len - 2])
        return es_startup_variable(pid, VARIABLE);
    for (const char *at = all->str; at < all->str + all->len; at += strlen(at) + 1)
        if (g_str_has_prefix(at, VARIABLE "="))
            return g_strdup(at + strlen(VARIABLE "="));
    return NULL;
}

/* The command line from before any title, if that can be had. */
static GStrv original_words(guint pid)
{
    g_auto(GStrv) shown = es_proc_words(pid);
    GStrv saved = es_program_is_untitled((const char *const *)shown) ? NULL : es_startup_words(pid);
    return saved ? saved : g_steal_pointer(&shown);
}

static gboolean runs_as_worker(guint pid)
{
    /* The code for a fork server can be too long to be among the words. */
    g_autofree char *beginning = es_proc_command(pid);
    g_auto(GStrv) words = original_words(pid);
    g_autofree char *original = g_strjoinv(" ", words);
    return g_regex_match_simple(WORKER_PATTERN, beginning, G_REGEX_RAW, 0) ||
           g_regex_match_simple(WORKER_PATTERN, original, G_REGEX_RAW, 0);
}

/* A fork has the stack of the process that it came from. One that was orphaned has a parent with
 * another. */
static gboolean is_worker(guint pid, const EsProcStat *stat)
{
    g_autofree char *own = es_proc_executable(pid), *parents = es_proc_executable(stat->parent);
    if (!own || g_strcmp0(own, parents) != 0)
        return FALSE;
    return stat->is_fork
               ? es_proc_first_stack_pointer(pid) == es_proc_first_stack_pointer(stat->parent)
               : runs_as_worker(pid);
}

/* NULL if the process is gone. */
static char *program_name(guint pid)
{
    g_auto(GStrv) words = original_words(pid);
    const char *const *line = (const char *const *)words;
    g_autofree char *executed = es_program_is_untitled(line) ? NULL : es_proc_executed_path(pid);
    /* This is read last: if it is still there, the process was alive for the others too. */
    g_autofree char *executable = es_proc_executable(pid);
    return executable ? es_program_name(executable, executed, line) : NULL;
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
    g_autofree char *name = find_variable(leader);
    if (name && !*name)
        g_clear_pointer(&name, g_free);
    if (!name && container.is_kubernetes)
        name = g_strdup(container.name);
    if (!name)
        name = es_systemd_unit_of(cgroups->str, own_cgroups->str);
    if (!name)
        name = program_name(leader);
    return (EsService){hold(name ? name : ES_UNKNOWN_SERVICE), hold(container.pod),
                       hold(container.namespace), hold(container.name)};
}

EsService es_service_named(const char *name)
{
    return (EsService){hold(name), hold(NULL), hold(NULL), hold(NULL)};
}

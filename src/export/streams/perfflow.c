#include "export/streams/perfflow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/user.h"

enum {
    ID_DIGITS = 8,
};

static const char *const known_name_fields[] = {"name", "instance-path", "hostname", "pid", NULL};

/* Parses "KEY=VALUE:KEY=VALUE". If a key is repeated, its last value holds. */
static GHashTable *parse(const char *text)
{
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) items = g_strsplit(text ? text : "", ":", 0);
    for (char **item = items; *item; item++) {
        const char *equals = strchr(*item, '=');
        if (equals && !strchr(equals + 1, '='))
            g_hash_table_insert(values, g_strndup(*item, equals - *item), g_strdup(equals + 1));
        else if (**item)
            es_say("warning: PERFFLOW_OPTIONS: ignoring '%s', which is not KEY=VALUE", *item);
    }
    return values;
}

static const char *value_of(GHashTable *values, const char *key, const char *fallback)
{
    const char *value = g_hash_table_lookup(values, key);
    return value ? value : fallback;
}

/* A word may be written as it is, in lower case, or in capitals. */
static gboolean spells(const char *value, const char *word)
{
    g_autofree char *lower = g_ascii_strdown(word, -1), *upper = g_ascii_strup(word, -1);
    return g_strv_contains((const char *const[]){word, lower, upper, NULL}, value);
}

static gboolean read_choice(GHashTable *values, const char *key, const char *usual,
                            const char *other, gboolean *is_other, GError **error)
{
    const char *value = value_of(values, key, usual);
    *is_other = spells(value, other);
    if (*is_other || spells(value, usual))
        return TRUE;
    g_autofree char *hint = g_strdup_printf("write %s=%s or %s=%s", key, usual, key, other);
    return es_misuse(error, hint, "PERFFLOW_OPTIONS: %s cannot be '%s'", key, value);
}

/* What identifies the job under Slurm, LSF or a Flux instance. */
static char *job_text(void)
{
    const char *slurm = g_getenv("SLURM_JOB_ID");
    const char *job = slurm ? slurm : g_getenv("LSB_JOBID");
    const char *step = g_getenv(slurm ? "SLURM_STEP_ID" : "LS_JOBPID");
    if (job && step)
        return g_strconcat(job, ".", step, NULL);
    const char *uri = g_getenv("FLUX_URI");
    if (!uri)
        return g_strdup("1");
    const char *host = strstr(uri, "://");
    const char *path = host ? strchr(host + strlen("://"), '/') : uri;
    return g_path_get_dirname(path ? path : "");
}

static char *instance_path(void)
{
    g_autofree char *id = g_strdup(g_getenv("FLUX_JOB_ID"));
    if (!id) {
        g_autofree char *job = job_text();
        id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, job, -1);
        id[ID_DIGITS] = '\0';
    }
    const char *outer = g_getenv("PERFFLOW_INSTANCE_PATH");
    return outer ? g_strconcat(outer, ".", id, NULL) : g_strdup(id);
}

EsPerfflow *es_perfflow_new(GError **error)
{
    g_autoptr(GHashTable) values = parse(g_getenv("PERFFLOW_OPTIONS"));
    g_autoptr(EsPerfflow) perfflow = g_new0(EsPerfflow, 1);
    gboolean disabled;
    if (!read_choice(values, "log-enable", "True", "False", &disabled, error) ||
        !read_choice(values, "cpu-mem-usage", "False", "True", &perfflow->with_usage, error) ||
        !read_choice(values, "log-event", "Verbose", "Compact", &perfflow->compact, error) ||
        !read_choice(values, "log-format", "Array", "Object", &perfflow->as_object, error))
        return NULL;
    perfflow->enabled = !disabled;
    perfflow->name = g_strdup(value_of(values, "name", "generic"));
    const char *folder = value_of(values, "log-dir", "");
    perfflow->folder = g_strdup(*folder ? folder : ".");
    perfflow->name_fields =
        g_strsplit(value_of(values, "log-filename-include", "hostname,pid"), ",", 0);
    perfflow->instance_path = instance_path();
    for (char **field = perfflow->name_fields; *field; field++)
        if (!g_strv_contains(known_name_fields, *field))
            es_say("warning: PERFFLOW_OPTIONS: ignoring '%s' in log-filename-include, which takes "
                   "name, instance-path, hostname and pid",
                   *field);
    return g_steal_pointer(&perfflow);
}

void es_perfflow_free(EsPerfflow *perfflow)
{
    g_free(perfflow->name);
    g_free(perfflow->folder);
    g_strfreev(perfflow->name_fields);
    g_free(perfflow->instance_path);
    g_free(perfflow);
}

static char *path_of(const EsPerfflow *perfflow, guint pid)
{
    g_autoptr(GString) name =
        g_string_new(perfflow->as_object ? "perfflow.object" : "perfflow.array");
    for (char **field = perfflow->name_fields; *field; field++) {
        if (strcmp(*field, "name") == 0)
            g_string_append_printf(name, ".%s", perfflow->name);
        else if (strcmp(*field, "instance-path") == 0)
            g_string_append_printf(name, ".{%s}", perfflow->instance_path);
        else if (strcmp(*field, "hostname") == 0)
            g_string_append_printf(name, ".%s", g_get_host_name());
        else if (strcmp(*field, "pid") == 0)
            g_string_append_printf(name, ".%u", pid);
    }
    g_strdelimit(name->str, "/", '_');
    return g_build_filename(perfflow->folder, g_string_append(name, ".pfw")->str, NULL);
}

/* Under sudo, files are made and opened with the invoking user's rights, which is all that
 * PerfFlowAspect itself would have had inside the command. */
static void act_as_user(gboolean on)
{
    uid_t uid;
    gid_t gid;
    int code = errno;
    if (es_invoking_user(&uid, &gid)) {
        setfsgid(on ? gid : getegid());
        setfsuid(on ? uid : geteuid());
    }
    errno = code;
}

static gboolean refuse(const char *path, const char *why, GError **error)
{
    return es_fail(error, "choose another folder with PERFFLOW_OPTIONS=log-dir=FOLDER",
                   "cannot write %s: %s", path, why);
}

gboolean es_perfflow_prepare(const EsPerfflow *perfflow, GError **error)
{
    act_as_user(TRUE);
    gboolean usable = g_mkdir_with_parents(perfflow->folder, 0777) == 0 &&
                      faccessat(AT_FDCWD, perfflow->folder, W_OK | X_OK, AT_EACCESS) == 0;
    act_as_user(FALSE);
    return usable || refuse(perfflow->folder, g_strerror(errno), error);
}

EsStream *es_perfflow_open(const EsPerfflow *perfflow, guint pid, gboolean *is_empty,
                           GError **error)
{
    g_autofree char *path = path_of(perfflow, pid);
    /* The name can be foreseen, so a target may have put a link or a pipe there. */
    act_as_user(TRUE);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    act_as_user(FALSE);
    if (fd < 0) {
        refuse(path, errno == ELOOP ? "it is a link" : g_strerror(errno), error);
        return NULL;
    }
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1) {
        close(fd);
        refuse(path, "it is a link, or not a plain file", error);
        return NULL;
    }
    *is_empty = status.st_size == 0;
    return es_stream_adopt(fd, path);
}

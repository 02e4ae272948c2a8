#include "target/process/unit.h"

#include <string.h>

/* These run other people's programs, or get a new name at each start. */
static const char *const hosts[] = {
    "user@*",  "getty@*",   "*-getty@*",   "ssh",        "ssh@*",       "sshd",
    "sshd@*",  "dropbear*", "tailscaled",  "cron",       "crond",       "cronie",
    "anacron", "atd",       "rc-local",    "docker",     "podman",      "containerd",
    "crio",    "kubelet",   "k3s",         "k3s-agent",  "lxc@*",       "systemd-nspawn@*",
    "dbus",    "dbus-:*",   "dbus-broker", "supervisor", "supervisord", "snap.docker.dockerd",
};

/* What `systemd-run` calls a unit that is given no name. */
#define TRANSIENT_PATTERN "^run-(u[0-9]+|r[0-9a-f]{16,}|p[0-9]+-i[0-9]+|[0-9]+)$"
/* A user's own manager also runs the desktop, whose terminals and launchers start anything. */
#define DESKTOP_PATTERN "^(app-.*@|org\\.gnome\\.|plasma-|gnome-|tmux$)"

/* The path in the hierarchy that systemd manages: its own of version 1, or else version 2. */
static char *managed_path(const char *cgroups)
{
    g_autofree char *unified = NULL;
    g_auto(GStrv) lines = g_strsplit(cgroups, "\n", 0);
    for (char **line = lines; *line; line++) {
        const char *old = strstr(*line, ":name=systemd:/");
        if (old && old[strlen(":name=systemd:/")])
            return g_strdup(strchr(old, '/'));
        if (g_str_has_prefix(*line, "0::") && !unified)
            unified = g_strdup(*line + strlen("0::"));
    }
    return unified ? g_steal_pointer(&unified) : g_strdup("");
}

/* The path up to the innermost unit, less its ".service". NULL if there is none, or if that is a
 * scope: those are login sessions, terminals and containers, and their names never come again. */
static char *unit_path(const char *cgroups)
{
    g_autofree char *path = managed_path(cgroups);
    for (char *slash; (slash = strrchr(path, '/')) && !g_str_has_suffix(slash, ".scope");) {
        if (g_str_has_suffix(slash, ".service"))
            return g_strndup(path, strlen(path) - strlen(".service"));
        *slash = '\0';
    }
    return NULL;
}

static gboolean is_host(const char *path, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(hosts); i++)
        if (g_pattern_match_simple(hosts[i], name))
            return TRUE;
    return g_regex_match_simple(TRANSIENT_PATTERN, name, G_REGEX_RAW, 0) ||
           (strstr(path, "/user@") && g_regex_match_simple(DESKTOP_PATTERN, name, G_REGEX_RAW, 0));
}

char *es_systemd_unit_of(const char *cgroups, const char *own_cgroups)
{
    g_autofree char *path = unit_path(cgroups), *own = path ? unit_path(own_cgroups) : NULL;
    if (!path || g_strcmp0(path, own) == 0)
        return NULL;
    const char *name = strrchr(path, '/') + 1;
    name += *name == '_'; /* systemd's escape for a name that could be one of the kernel's files */
    if (!*name || is_host(path, name))
        return NULL;
    /* A numbered instance of a template is one of several replicas, or serves one connection. */
    const char *at = strchr(name, '@');
    return at && g_ascii_isdigit(at[1]) ? g_strndup(name, at - name) : g_strdup(name);
}

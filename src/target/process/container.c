/* Every runtime puts the container's id in the path of its cgroup, and Kubernetes the pod's UID:
 *
 *   /kubepods/burstable/podUID/ID                                           the cgroupfs driver
 *   /kubepods.slice/.../kubepods-burstable-podUID.slice/crio-ID.scope       the systemd driver
 *
 * From another cgroup namespace the path begins with "/.." and lacks what the two have in common,
 * so only its end is relied on. Three kinds of file turn those ids into names. Any of them may be
 * out of reach, and the kubelet links a container's log only after it has started, so each fills in
 * what the others left open. */
#include "target/process/container.h"

#include <fcntl.h>
#include <jansson.h>
#include <string.h>

#include "base/fd.h"
#include "target/process/proc.h"

#define ID_PATTERN "[-/:]([0-9a-f]{64})(?:\\.scope)?(?:/|$)"
#define UID_PATTERN "[-/]pod([0-9a-f][-_0-9a-f]{31,35})(?:\\.slice|/)"
/* The kubelet mounts a file from a folder that is named after the container. */
#define MOUNT_PATTERN \
    "^\\S+ \\S+ \\S+ \\S*/([0-9a-f][-0-9a-f]{31,35})/containers/([-a-z0-9]+)/\\w+ "

/* In a container that shares the host's PIDs, the host's files are those of PID 1. */
static const char *const roots[] = {"", "/proc/1/root"};

static const struct {
    const char *folder, *file;
} state_files[] = {
    {"/run/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json"},
    {"/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json"},
    {"/run/containers/storage/overlay-containers", "userdata/config.json"}, /* CRI-O */
    {"/var/lib/docker/containers", "config.v2.json"},
};

static void fill(char **field, const char *value)
{
    if (!*field && value && *value)
        *field = g_strdup(value);
}

static gboolean is_complete(const EsContainer *container)
{
    return container->name && (!container->is_kubernetes || container->pod);
}

/* The first group of the last match, which is the innermost if containers are nested. */
static char *find_last(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *found = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(found);
        found = g_match_info_fetch(match, 1);
    }
    return found;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void read_state(EsContainer *container, const char *path)
{
    g_auto(EsFd) handle = open(path, O_PATH | O_CLOEXEC);
    g_auto(EsFd) fd = es_open_stored(handle);
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    if (!file)
        return;
    json_auto_t *state = json_loadb(g_mapped_file_get_contents(file),
                                    g_mapped_file_get_length(file), JSON_ALLOW_NUL, NULL);
    const json_t *docker = json_object_get(state, "Config");
    const json_t *labels =
        docker ? json_object_get(docker, "Labels") : json_object_get(state, "annotations");
    fill(&container->name, text_at(labels, "io.kubernetes.cri.container-name"));
    fill(&container->pod, text_at(labels, "io.kubernetes.cri.sandbox-name"));
    fill(&container->namespace, text_at(labels, "io.kubernetes.cri.sandbox-namespace"));
    fill(&container->name, text_at(labels, "io.kubernetes.container.name"));
    fill(&container->pod, text_at(labels, "io.kubernetes.pod.name"));
    fill(&container->namespace, text_at(labels, "io.kubernetes.pod.namespace"));
    container->is_kubernetes |= container->name != NULL;
    const char *name = text_at(state, "Name");
    if (name && !container->is_kubernetes)
        fill(&container->name, name + (*name == '/'));
}

/* Finds the entry of `folder` whose name ends in `suffix`, and splits the rest at each "_". */
static GStrv find_entry(const char *folder, const char *suffix)
{
    for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *path = g_strconcat(roots[i], folder, NULL);
        g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            if (!g_str_has_suffix(name, suffix))
                continue;
            g_autofree char *rest = g_strndup(name, strlen(name) - strlen(suffix));
            return g_strsplit(rest, "_", 0);
        }
    }
    return NULL;
}

/* /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log */
static void read_container_log(EsContainer *container, const char *id)
{
    g_autofree char *suffix = g_strconcat("-", id, ".log", NULL);
    g_auto(GStrv) names = find_entry("/var/log/containers", suffix);
    if (!names || g_strv_length(names) != 3)
        return;
    fill(&container->pod, names[0]);
    fill(&container->namespace, names[1]);
    fill(&container->name, names[2]);
    container->is_kubernetes = TRUE;
}

/* /var/log/pods/NAMESPACE_POD_UID */
static void read_pod_log(EsContainer *container, const char *uid)
{
    g_autofree char *suffix = g_strdelimit(g_strconcat("_", uid, NULL), "_", '-');
    suffix[0] = '_';
    g_auto(GStrv) names = find_entry("/var/log/pods", suffix);
    if (!names || g_strv_length(names) != 2)
        return;
    fill(&container->namespace, names[0]);
    fill(&container->pod, names[1]);
}

static void read_mounts(EsContainer *container, guint pid, char **uid)
{
    g_autoptr(GString) mounts = es_proc_read(pid, "mountinfo");
    g_autoptr(GRegex) regex = g_regex_new(MOUNT_PATTERN, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, mounts->str, 0, &match))
        return;
    g_autofree char *pod_uid = g_match_info_fetch(match, 1), *name = g_match_info_fetch(match, 2);
    fill(uid, pod_uid);
    fill(&container->name, name);
    container->is_kubernetes = TRUE;
}

EsContainer es_container_of(guint pid, const char *cgroups)
{
    g_autofree char *id = find_last(ID_PATTERN, cgroups), *uid = find_last(UID_PATTERN, cgroups);
    EsContainer container = {.is_kubernetes = uid != NULL};
    for (gsize r = 0; id && r < G_N_ELEMENTS(roots); r++) {
        for (gsize i = 0; i < G_N_ELEMENTS(state_files) && !is_complete(&container); i++) {
            g_autofree char *path = g_strdup_printf("%s%s/%s/%s", roots[r], state_files[i].folder,
                                                    id, state_files[i].file);
            read_state(&container, path);
        }
    }
    if (id && !is_complete(&container))
        read_container_log(&container, id);
    /* Seen from inside a container, its own cgroup is the root. */
    if (!container.name && (id || uid || strstr(cgroups, "0::/\n")))
        read_mounts(&container, pid, &uid);
    if (uid && !container.pod)
        read_pod_log(&container, uid);
    return container;
}

void es_container_clear(EsContainer *container)
{
    g_free(container->name);
    g_free(container->pod);
    g_free(container->namespace);
}

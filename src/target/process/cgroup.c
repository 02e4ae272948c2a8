#include "target/process/cgroup.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/error.h"

char *es_cgroup_find(const char *path, GError **error)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    gboolean is_old = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *folder = g_build_filename(roots[i], path, NULL);
        struct statfs system;
        struct stat found;
        if (statfs(folder, &system) != 0 || stat(folder, &found) != 0 || !S_ISDIR(found.st_mode))
            continue;
        is_old |= system.f_type == CGROUP_SUPER_MAGIC;
        if (system.f_type == CGROUP2_SUPER_MAGIC)
            return g_steal_pointer(&folder);
    }
    es_set_error(error, ES_ERROR_FAILED,
                 "give what follows 0:: in /proc/PID/cgroup, or that folder under /sys/fs/cgroup",
                 is_old ? "%s is a cgroup of version 1, and only version 2 can be followed"
                        : "%s is not a cgroup",
                 path);
    return NULL;
}

static void add_own_members(const char *folder, GArray *pids)
{
    g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    for (char *at = text; g_ascii_isdigit(*at); at += *at == '\n') {
        guint pid = strtoul(at, &at, 10);
        if (pid) /* 0 stands for a process outside this PID namespace */
            g_array_append_val(pids, pid);
    }
}

GArray *es_cgroup_members(const char *folder)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(folder));
    for (guint i = 0; i < folders->len; i++) {
        add_own_members(folders->pdata[i], pids);
        g_autoptr(GDir) entries = g_dir_open(folders->pdata[i], 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *below = g_build_filename(folders->pdata[i], name, NULL);
            if (g_file_test(below, G_FILE_TEST_IS_DIR))
                g_ptr_array_add(folders, g_steal_pointer(&below));
        }
    }
    return pids;
}
